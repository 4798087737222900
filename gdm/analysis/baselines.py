"""The usual summaries of a set of trials, which distances between dictionaries have to beat.

Each is a vector, and the baseline distance is the Euclidean distance between two vectors.
"""

import numpy as np
from scipy import fft

from gdm.metrics.embeddings import packed_matrices

# Relative to the mean eigenvalue. It keeps the logarithm finite on rank-deficient data.
RIDGE = 1e-4
WELCH_SECONDS = 1.0
# Slow signals, and arrays without a rate, have too few samples in a second for a spectrum.
WELCH_SAMPLES = 64


def covariance_features(trials: np.ndarray) -> np.ndarray:
    """Return the log-Euclidean mean covariance of (n_trials, n_channels, n_times) trials.

    That is the mean of log C over the trials, with each channel covariance C scaled to a mean
    eigenvalue of 1 so that a file's units do not matter. Distances between the results are
    Frobenius distances. The length is n_channels (n_channels + 1) / 2.
    """
    n_channels = trials.shape[1]
    total, count = np.zeros(n_channels * (n_channels + 1) // 2), 0
    for trial in map(_centre, trials):
        if trial.any():
            values, vectors = np.linalg.eigh(trial @ trial.T)
            total += _packed(_logs(values), vectors)
            count += 1
    return total / max(count, 1)


def covariance_within(features: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """Return one vector of `covariance_features` as seen along some orthonormal rows alone."""
    logarithm = np.zeros((directions.shape[1],) * 2)
    logarithm[np.triu_indices(len(logarithm))] = features
    logarithm += np.triu(logarithm, 1) * (0.5**0.5 - 1)
    logs, vectors = np.linalg.eigh(logarithm, "U")
    seen = directions @ vectors
    values, vectors = np.linalg.eigh(seen * np.exp(logs) @ seen.T)
    missing = (0, len(logs) - len(values))
    return _packed(
        np.pad(_logs(values), missing), np.pad(directions.T @ vectors, [(0, 0), missing])
    )


def spectrum_features(
    trials: np.ndarray, sfreq: float, band: tuple[float | None, float | None] | None = None
) -> np.ndarray:
    """Return the Welch amplitude spectrum of (n_trials, n_channels, n_times) trials.

    Power is pooled over trials, channels and half-overlapping Hann windows of 1 s and at least 64
    samples, or of the whole trial if that is shorter. The amplitudes within `band` (Hz) are scaled
    to unit norm.
    """
    length = min(max(round(WELCH_SECONDS * sfreq), WELCH_SAMPLES), trials.shape[-1])
    windows = np.lib.stride_tricks.sliding_window_view(trials, length, axis=-1)
    taper, power = np.hanning(length + 1)[:-1], np.zeros(length // 2 + 1)
    # Trial by trial, since all the windows and their spectra would be ten times the trials.
    for own in windows[:, :, :: length - length // 2]:
        spectra = fft.rfft(_centre(own) * taper)
        power += np.sum(spectra.real**2 + spectra.imag**2, axis=(0, 1))
    amplitude = np.sqrt(power)
    low, high = band or (None, None)
    frequencies = fft.rfftfreq(length, 1 / sfreq)
    amplitude = amplitude[(frequencies >= (low or 0)) & (frequencies <= (high or np.inf))]
    return amplitude / (np.linalg.norm(amplitude) or 1)


def _logs(values: np.ndarray) -> np.ndarray:
    return np.log(values / values.mean() + RIDGE)


def _packed(values: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return packed_matrices(values[None], vectors[None])[0]


def _centre(signals: np.ndarray) -> np.ndarray:
    return signals - signals.mean(axis=-1, keepdims=True, dtype=np.float64)
