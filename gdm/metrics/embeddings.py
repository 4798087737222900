"""Atoms as points in Euclidean space, for the `spatial` and `frequency` grounds.

Both ignore an atom's scale, its sign and any circular shift in time, and need no sampling rate.
"""

import functools

import numpy as np

from gdm.compiled import FAST_MATH, kernel
from gdm.metrics.eigen import eigenpairs
from gdm.metrics.euclidean import packed_triangles
from gdm.metrics.whitening import fill_gram, whitened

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
    n_atoms, n_channels, n_times = atoms.shape
    atoms = np.ascontiguousarray(atoms, np.float64)
    _level_samples(atoms, np.empty(n_times), levelled := whitened(atoms, RIDGE)[0])
    grams = np.zeros((n_atoms, len(TILTS), n_channels, n_channels))
    spectra = _spectra(levelled)
    _fill_view_grams(
        spectra,
        _tilted_bins(spectra.shape[2]),
        np.empty(spectra.shape[1:]),
        np.empty(spectra.shape[2]),
        grams,
    )
    shares, vectors = eigenpairs(grams.reshape(-1, n_channels, n_channels))
    logs = _centred_logs(n_channels * shares, min(rank or n_channels, n_channels))
    return packed_matrices(logs, vectors.mT).reshape(n_atoms, -1)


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


@kernel(fastmath=FAST_MATH)
def _level_samples(atoms: np.ndarray, leverage: np.ndarray, white: np.ndarray) -> None:
    """Overwrite `white` with the atoms' samples over the roots of their leverage.

    No brief artefact can then set the map.
    """
    for atom in range(len(atoms)):
        quiet = QUIET_LEVERAGE * _column_squares(white[atom], leverage) / len(leverage)
        for time in range(len(leverage)):
            leverage[time] = 1 / np.sqrt(leverage[time] + quiet)
        _scale_columns(atoms[atom], leverage, white[atom])


@functools.lru_cache(maxsize=4)
def _tilted_bins(n_parts: int) -> np.ndarray:
    """Return each tilt's power of the bin of each real and imaginary part."""
    return np.maximum(np.arange(n_parts) // 2, TILT_RANGE[0]) ** np.array(TILTS)[:, None]


@kernel(fastmath=FAST_MATH)
def _fill_view_grams(
    spectra: np.ndarray,
    tilted_bins: np.ndarray,
    view: np.ndarray,
    gains: np.ndarray,
    grams: np.ndarray,
) -> None:
    """Fill each view's Gram matrix, up to a factor."""
    n_parts = len(gains)
    for atom in range(len(spectra)):
        total, moment = _column_squares(spectra[atom], gains), 0.0  # For now, the power.
        for part in range(n_parts):
            moment += gains[part] * np.int32(part >> 1)
        mean_bin = max(moment / total, 1.0)
        for index, tilt in enumerate(TILTS):
            # A power keeps or reverses order, so it can come before the clipping.
            one, other = (TILT_RANGE[0] * mean_bin) ** tilt, (TILT_RANGE[1] * mean_bin) ** tilt
            for part in range(n_parts):
                gains[part] = min(max(tilted_bins[index, part], min(one, other)), max(one, other))
            _scale_columns(spectra[atom], gains, view)
            fill_gram(view, grams[atom, index])


def _centred_logs(values: np.ndarray, rank: int) -> np.ndarray:
    """Take rows of descending eigenvalues with a mean of 1."""
    # The floor stays below the mean, or a rank of 1 would leave nothing to compare.
    logs = np.log(np.maximum(values, np.minimum(values[:, rank - 1, None], 1.0)) + RIDGE)
    return logs - logs.sum(axis=1, keepdims=True) / logs.shape[1]


@kernel(fastmath=FAST_MATH)
def _describe_spectra(spectra: np.ndarray, squares: np.ndarray, halves: np.ndarray) -> None:
    for atom in range(len(spectra)):
        _column_squares(spectra[atom], squares)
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


@kernel(fastmath=FAST_MATH, forceinline=True)
def _column_squares(rows: np.ndarray, sums: np.ndarray) -> float:
    """Fill `sums` with each column's sum of squares, and return their total."""
    total = 0.0
    for column in range(len(sums)):
        sums[column] = 0.0
    for row in range(len(rows)):
        for column in range(len(sums)):
            sums[column] += rows[row, column] ** 2
    for column in range(len(sums)):
        total += sums[column]
    return total


@kernel(forceinline=True)
def _scale_columns(rows: np.ndarray, factors: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(rows)):
        for column in range(len(factors)):
            out[row, column] = rows[row, column] * factors[column]


@kernel(fastmath=FAST_MATH, forceinline=True)
def _normalise(values: np.ndarray) -> None:
    energy = 0.0
    for k in range(len(values)):
        energy += values[k] ** 2
    for k in range(len(values)):
        values[k] *= 1 / np.sqrt(energy)
