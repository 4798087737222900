"""Rhythms that outlast an atom, found as lines in the signals' cross-spectrum.

Such a rhythm can be far too weak to show in any one window. Learning from windows alone then fits
noise, although over several atom lengths the rhythm stands clear of the neighbouring frequencies.
"""

import numpy as np
from scipy import fft, ndimage

from gdm.arrays import Items

# The spectrum is taken over pieces of this many atom lengths, and over at most this many pieces.
SHORTEST_PIECE, LONGEST_PIECE = 2, 4
MAX_PIECES = 16
# A line's weight rises from 0 to 1 between these heights, in standard deviations.
HEIGHTS = (2.0, 4.0)
# Frequencies with less than this share of the mean power belong to a filter's stop band.
STOP_BAND = 0.05
# The median absolute value of a standard normal variable.
NORMAL_MEDIAN = 0.6745


def rhythm_windows(signals: Items, count: int, length: int) -> np.ndarray:
    """Return (count, n_channels, length) windows that hold only the signals' spectral lines.

    Lines are amplified by the root of a window's degrees of freedom, which is what they need to
    stand out from it. The windows are zero where there is no line or no long signal.
    """
    pieces = _pieces(signals, length)
    if len(pieces) < 2 or not count:
        return np.zeros((count, len(signals[0]), length), signals[0].dtype)
    n_times = pieces.shape[2]
    n_fft = 2 * fft.next_fast_len(n_times, real=True)
    spectra = np.ascontiguousarray(fft.rfft(pieces, n_fft).T)
    power, freedom = _cross_spectrum(spectra)
    weights = _line_weights(power, width=2 * n_fft // length | 1)
    lines = np.flatnonzero(weights)
    maps = np.linalg.svd(spectra[lines], full_matrices=False)[0][:, :, :1]
    drawn = np.arange(count) * len(pieces) // count
    kept = np.zeros((count, *spectra.shape[1::-1]), spectra.dtype)
    projected = maps @ (maps.conj().mT @ spectra[lines][:, :, drawn])
    kept[:, :, lines] = projected.T * weights[lines] * np.sqrt(freedom * length / n_fft)
    waves = fft.irfft(kept, n_fft)
    starts = (2 * np.arange(count) + 1) * (n_times - length) // (2 * count)
    return np.array([wave[:, t : t + length] for wave, t in zip(waves, starts, strict=True)])


def _pieces(signals: Items, length: int) -> np.ndarray:
    """Cut equal pieces, spread evenly over the signals that are long enough."""
    lengths = np.array([signal.shape[1] for signal in signals])
    size = int(np.clip(np.median(lengths), SHORTEST_PIECE * length, LONGEST_PIECE * length))
    ends = np.cumsum(lengths // size)
    count = min(ends[-1], MAX_PIECES)
    numbers = np.arange(count) * ends[-1] // max(count, 1)
    owners = np.searchsorted(ends, numbers, side="right")
    stops = (ends[owners] - numbers) * size
    return np.array([signals[i][:, t - size : t] for i, t in zip(owners, stops, strict=True)])


def _cross_spectrum(spectra: np.ndarray) -> tuple[np.ndarray, float]:
    """Summarise the eigenvalues λ of (n_frequencies, n_channels, n_pieces) spectra's covariances.

    Returns each frequency's (Σ λ⁴)^¼, a quick stand-in for its largest, and the degrees of
    freedom over all frequencies, 2 (Σ λ)² / Σ λ², leaving out each piece's product with itself.
    """
    spectra = spectra / (np.abs(spectra).max() or 1)
    wide = spectra if spectra.shape[1] <= spectra.shape[2] else spectra.mT
    cross = wide @ wide.conj().mT
    own = np.vecdot(spectra.mT, spectra.mT).real.astype(np.float64)
    shared = np.vdot(cross, cross).real - np.vdot(own, own)
    freedom = 2 * (own.sum() ** 2 - np.sum(own.sum(axis=0) ** 2)) / shared if shared > 0 else 0
    squared = (cross @ cross).reshape(len(cross), -1)
    return np.vecdot(squared, squared).real ** 0.25, max(freedom, 0)


def _line_weights(power: np.ndarray, width: int) -> np.ndarray:
    """Weigh each frequency by how far it stands above the `width` bins on either side of it.

    Both sides count, so that neither a slope nor the edge of a pass band looks like a line.
    """
    passed = power > STOP_BAND * power.mean()
    if not passed.any():
        return np.zeros_like(power)
    level = np.log(np.maximum(power, STOP_BAND**2 * power.mean()))
    medians = np.pad(ndimage.median_filter(level, width, mode="mirror"), width // 2 + 2, "reflect")
    below, above = medians[: len(level)], medians[-len(level) :]
    spread = np.median(np.abs(level - (below + above) / 2)[passed]) / NORMAL_MEDIAN
    heights = (level - np.maximum(below, above)) / max(spread, 1e-3)
    return passed * np.interp(heights, HEIGHTS, (0, 1))
