"""Atoms as points in Euclidean space, for the `spatial` and `frequency` grounds.

Both ignore an atom's scale, its sign and any circular shift in time, and need no sampling rate.
"""

import numpy as np

# Relative to the mean eigenvalue. Weaker directions all count as absent.
RIDGE = 1e-4
# Samples with less than this share of the mean leverage are not raised to the others' level.
QUIET_LEVERAGE = 0.3
# The slow and the fast view multiply the spectrum by these powers of frequency, between these
# multiples of the atom's mean frequency.
TILTS = (-1.5, 0.5)
TILT_RANGE = (0.5, 2.5)

# A peak counts as half present at this multiple of the atom's typical amplitude.
PEAK_HEIGHT = 1.5
PEAK_STEEPNESS = 8


def spatial(atoms: np.ndarray, rank: int | None = None) -> np.ndarray:
    """Describe how each of (n_atoms, n_channels, n_times) atoms is spread over the channels.

    An atom's samples are weighted to count about equally. Two filters then give a slow and a fast
    view U, and distances between the results are those between their matrices log(U Uᵀ), with U Uᵀ
    at determinant 1. Eigenvalues after the first `rank` are raised to the last of those, so that
    atoms of lower rank do not stand out.

    Returns (n_atoms, n_channels (n_channels + 1)). With one channel, every row is zero.
    """
    spectra = np.fft.rfft(_level_samples(np.asarray(atoms, dtype=np.float64)))
    power = np.vecdot(spectra.mT, spectra.mT).real
    bins = np.arange(power.shape[1])
    mean_bin = np.maximum(power @ bins / power.sum(axis=1), 1)
    relative = np.clip(bins / mean_bin[:, None, None], *TILT_RANGE)
    views = [np.ascontiguousarray(spectra * relative**tilt).view(np.float64) for tilt in TILTS]
    return np.concatenate([_log_gram(view, rank) for view in views], axis=1)


def frequency(atoms: np.ndarray) -> np.ndarray:
    """Describe the spectrum of each of (n_atoms, n_channels, n_times) atoms, and its peaks.

    The first half is the amplitude spectrum a, pooled over channels. The second is
    1 / (1 + (1.5 g / a)⁸), where g is the geometric mean of a, weighted by a: it hides the noise
    floor, and counts a clear peak the same whatever its height. Each half has unit norm.

    Returns (n_atoms, 2 (n_times // 2 + 1)).
    """
    amplitude = np.linalg.norm(np.fft.rfft(np.asarray(atoms, dtype=np.float64)), axis=1)
    logs = np.log(np.maximum(amplitude, np.finfo(np.float64).tiny))
    typical = np.exp(np.average(logs, axis=1, weights=amplitude, keepdims=True))
    odds = (amplitude / (PEAK_HEIGHT * typical)) ** PEAK_STEEPNESS
    halves = np.stack([amplitude, odds / (1 + odds)], axis=1)
    return (halves / np.linalg.norm(halves, axis=2, keepdims=True)).reshape(len(atoms), -1)


def packed_matrices(values: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Return the symmetric matrices with these eigenpairs as rows of the same Frobenius norm."""
    rows, columns = np.triu_indices(values.shape[1])
    matrices = vectors * values[:, None] @ vectors.mT
    return matrices[:, rows, columns] * np.where(rows == columns, 1, np.sqrt(2))


def _level_samples(atoms: np.ndarray) -> np.ndarray:
    """Divide each sample by the root of its leverage, so that no brief artefact sets the map."""
    gram = atoms @ atoms.mT
    mean_value = np.trace(gram, axis1=1, axis2=2)[:, None, None] / atoms.shape[1]
    inverse = np.linalg.inv(gram + RIDGE * mean_value * np.eye(atoms.shape[1]))
    leverage = np.sum(atoms * (inverse @ atoms), axis=1, keepdims=True)
    return atoms / np.sqrt(leverage + QUIET_LEVERAGE * leverage.mean(axis=2, keepdims=True))


def _log_gram(atoms: np.ndarray, rank: int | None) -> np.ndarray:
    n_channels = atoms.shape[1]
    values, vectors = np.linalg.eigh(atoms @ atoms.mT)
    values /= values.mean(axis=1, keepdims=True)
    # The floor stays below the mean, or a rank of 1 would leave nothing to compare.
    floor = np.minimum(values[:, -min(rank or n_channels, n_channels), None], 1)
    logs = np.log(np.maximum(values, floor) + RIDGE)
    logs -= logs.mean(axis=1, keepdims=True)
    return packed_matrices(logs, vectors)
