"""Atoms as points in Euclidean space, for the `spatial` and `frequency` grounds.

Both ignore an atom's scale, its sign and any circular shift in time, and need no sampling rate.
"""

import numpy as np

from gdm.compiled import kernel
from gdm.metrics.eigen import eigenpairs
from gdm.metrics.euclidean import packed_triangles
from gdm.metrics.whitening import ridged_whiteners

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
    spectra = _spectra(_level_samples(np.asarray(atoms, dtype=np.float64)))
    views = spectra[:, None] * _filters(np.einsum("acf,acf->af", spectra, spectra))[:, :, None]
    views = views.reshape(-1, *spectra.shape[1:])
    return _log_grams(views @ views.mT, rank).reshape(len(atoms), -1)


def frequency(atoms: np.ndarray) -> np.ndarray:
    """Describe the spectrum of each of (n_atoms, n_channels, n_times) atoms, and its peaks.

    The first half is the amplitude spectrum a, pooled over channels. The second is
    1 / (1 + (1.5 g / a)⁸), where g is the geometric mean of a, weighted by a: it hides the noise
    floor, and counts a clear peak the same whatever its height. Each half has unit norm.

    Returns (n_atoms, 2 (n_times // 2 + 1)).
    """
    spectra = _spectra(np.asarray(atoms, dtype=np.float64))
    halves = np.empty((len(spectra), 2, spectra.shape[2] // 2))
    _describe_spectra(spectra, np.empty(spectra.shape[2]), halves)
    return halves.reshape(len(spectra), -1)


def packed_matrices(values: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Return the symmetric matrices with these eigenpairs as rows of the same Frobenius norm."""
    return packed_triangles(vectors * values[:, None] @ vectors.mT)


def _spectra(atoms: np.ndarray) -> np.ndarray:
    """Return each row's spectrum, with real and imaginary parts side by side."""
    n_atoms, n_channels, n_times = atoms.shape
    spectra = np.empty((n_atoms, n_channels, n_times // 2 + 1), complex)
    return np.fft.rfft(atoms, out=spectra).view(np.float64)


def _level_samples(atoms: np.ndarray) -> np.ndarray:
    """Divide each sample by the root of its leverage, so that no brief artefact sets the map."""
    white = ridged_whiteners(atoms @ atoms.mT, RIDGE) @ atoms
    leverage = np.einsum("act,act->at", white, white)
    leverage += QUIET_LEVERAGE * leverage.mean(axis=1, keepdims=True)
    return np.multiply(atoms, 1 / np.sqrt(leverage[:, None]), out=white)


def _filters(power: np.ndarray) -> np.ndarray:
    """Return the (n_atoms, 2, n_parts) gains of the two views, each up to a factor."""
    bins = np.arange(power.shape[1]) // 2
    mean_bin = np.maximum(power @ bins / power.sum(axis=1), 1)
    # Powers keep or reverse order, so they can be taken before clipping: once for all atoms.
    tilts = np.array(TILTS)[:, None]
    limits = np.sort((mean_bin[:, None, None] * TILT_RANGE) ** tilts)
    return np.clip(np.maximum(bins, TILT_RANGE[0]) ** tilts, limits[..., :1], limits[..., 1:])


def _log_grams(grams: np.ndarray, rank: int | None) -> np.ndarray:
    n_channels = grams.shape[1]
    values, vectors = eigenpairs(grams)
    values *= n_channels
    # The floor stays below the mean, or a rank of 1 would leave nothing to compare.
    floor = np.minimum(values[:, min(rank or n_channels, n_channels) - 1, None], 1)
    logs = np.log(np.maximum(values, floor) + RIDGE)
    logs -= logs.mean(axis=1, keepdims=True)
    return packed_matrices(logs, vectors.mT)


@kernel
def _describe_spectra(spectra: np.ndarray, squares: np.ndarray, halves: np.ndarray) -> None:
    for atom in range(len(spectra)):
        for part in range(len(squares)):
            squares[part] = 0.0
        for channel in range(spectra.shape[1]):
            for part in range(len(squares)):
                squares[part] += spectra[atom, channel, part] ** 2
        amplitude, peaks = halves[atom, 0], halves[atom, 1]
        total = weighted_logs = 0.0
        for k in range(len(amplitude)):
            amplitude[k] = np.sqrt(squares[2 * k] + squares[2 * k + 1])
            total += amplitude[k]
            weighted_logs += amplitude[k] * np.log(amplitude[k]) if amplitude[k] else 0.0
        height = PEAK_HEIGHT * np.exp(weighted_logs / total)
        for k in range(len(amplitude)):
            odds = (amplitude[k] / height) ** PEAK_STEEPNESS
            peaks[k] = odds / (1 + odds)
        _normalise(amplitude)
        _normalise(peaks)


@kernel
def _normalise(values: np.ndarray) -> None:
    energy = 0.0
    for k in range(len(values)):
        energy += values[k] ** 2
    for k in range(len(values)):
        values[k] *= 1 / np.sqrt(energy)
