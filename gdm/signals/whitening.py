"""Flatten a session's background activity, over channels and over frequency."""

import numpy as np
from scipy import fft, ndimage

SMOOTHING_HZ = 1.5


def whiten(
    segments: list[np.ndarray], sfreq: float, band: tuple[float | None, float | None] | None
) -> tuple[list[np.ndarray], np.ndarray]:
    """Return the whitened segments, and the matrix that takes their channels back."""
    data = np.concatenate(segments, axis=1).astype(np.float64)
    values, vectors = np.linalg.eigh(data @ data.T / data.shape[1])
    kept = values > 1e-10 * values[-1]
    values, vectors = values[kept], vectors[:, kept]
    spectrum = fft.rfft((vectors / np.sqrt(values)) @ vectors.T @ data)
    frequencies = fft.rfftfreq(data.shape[1], 1 / sfreq)
    power = np.mean(np.abs(spectrum) ** 2, axis=0)
    power = ndimage.uniform_filter1d(power, max(1, round(SMOOTHING_HZ / frequencies[1])))
    low, high = band or (None, None)
    inside = (frequencies >= (low or 0)) & (frequencies <= (high or np.inf))
    data = fft.irfft(spectrum * inside / np.sqrt(np.maximum(power, 1e-12)), data.shape[1])
    edges = np.cumsum([segment.shape[1] for segment in segments])[:-1]
    return np.split(data, edges, axis=1), (vectors * np.sqrt(values)) @ vectors.T
