"""The usual summaries of a set of trials, which distances between dictionaries have to beat.

Each is a vector, and the baseline distance is the Euclidean distance between two vectors.
"""

import numpy as np
from scipy import fft

# Relative to the mean eigenvalue. It keeps the logarithm finite on rank-deficient data.
RIDGE = 1e-6
WELCH_SECONDS = 1.0


def covariance_features(trials: np.ndarray) -> np.ndarray:
    """Embed the channel covariance C of (n_trials, n_channels, n_times) trials.

    Distances between the results are log-Euclidean, ‖log C₁ − log C₂‖_F, with each C scaled to
    unit trace so that a file's units do not matter. The length is n_channels (n_channels + 1) / 2.
    """
    centred = _centre(trials)
    covariance = np.sum(centred @ centred.transpose(0, 2, 1), axis=0)
    values, vectors = np.linalg.eigh(covariance / (np.trace(covariance) or 1))
    logarithm = (vectors * np.log(values + RIDGE / len(values))) @ vectors.T
    rows, columns = np.triu_indices(len(values))
    return logarithm[rows, columns] * np.where(rows == columns, 1, np.sqrt(2))


def spectrum_features(
    trials: np.ndarray, sfreq: float, band: tuple[float | None, float | None] | None = None
) -> np.ndarray:
    """Return the Welch amplitude spectrum of (n_trials, n_channels, n_times) trials.

    Power is pooled over trials, channels and half-overlapping Hann windows of 1 s, or of the whole
    trial if that is shorter. The amplitudes within `band` (Hz) are scaled to unit norm.
    """
    length = min(round(WELCH_SECONDS * sfreq), trials.shape[-1])
    windows = np.lib.stride_tricks.sliding_window_view(trials, length, axis=-1)
    windows = _centre(windows[:, :, :: length - length // 2])
    spectra = fft.rfft(windows * np.hanning(length + 1)[:-1])
    amplitude = np.sqrt(np.sum(spectra.real**2 + spectra.imag**2, axis=(0, 1, 2)))
    low, high = band or (None, None)
    frequencies = fft.rfftfreq(length, 1 / sfreq)
    amplitude = amplitude[(frequencies >= (low or 0)) & (frequencies <= (high or np.inf))]
    return amplitude / (np.linalg.norm(amplitude) or 1)


def _centre(signals: np.ndarray) -> np.ndarray:
    return signals - signals.mean(axis=-1, keepdims=True, dtype=np.float64)
