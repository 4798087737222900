"""Flatten a session's background activity over channels, frequency and time.

Atoms follow energy, so on raw EEG they learn the background's strongest rhythm and its artefacts.
The filters act on a segment's cosine transform: they have zero phase, and nothing wraps around.
"""

from dataclasses import dataclass

import numpy as np
from scipy import fft, ndimage

from gdm.errors import InputError

Band = tuple[float | None, float | None] | None

# Directions weaker than this share of the strongest are rounding noise, as after re-referencing.
RANK_TOLERANCE = 1e-8
# Stretches of about this long are turned down to at most this multiple of the median power.
BURST_SECONDS = 0.5
BURST_POWER = 1.5
BURST_ROUNDS = 4
# The background's spatial covariance is estimated at frequencies this far apart.
COVARIANCE_HZ = 8.0
# Its level is a running median over this width, which narrower peaks do not raise.
MEDIAN_HZ = 3.0
GRID_HZ = 0.25
# Outside the band, the gain falls to zero over this width.
EDGE_HZ = 1.0
# Neither a stop band nor a silent stretch counts as weaker than this share of the rest.
LEAST_POWER = 1e-6
MARGIN_SECONDS = 2.0


@dataclass(frozen=True)
class Whitener:
    """A fitted whitening; see `fit_whitener`. Sources are uncorrelated mixtures of the channels."""

    sfreq: float
    to_sources: np.ndarray
    to_channels: np.ndarray
    unwhiten: np.ndarray
    """(n_channels, n_channels): turns a whitened scalp map back into one on the electrodes.

    It undoes the decorrelation that all frequencies share, not the corrections at each one.
    """
    burst_limit: float
    corrections: dict[float, np.ndarray]
    """By frequency, the matrix that whitens the sources there."""
    gains: tuple[np.ndarray, np.ndarray]
    """Frequencies, and the gain at each."""

    @property
    def margin(self) -> int:
        """The samples on either side that noticeably affect a whitened sample."""
        return round(MARGIN_SECONDS * self.sfreq)

    def apply(self, segment: np.ndarray) -> np.ndarray:
        """Return one (n_channels, n_times) segment whitened, as float32."""
        sources = self.to_sources @ _centre(segment)
        spectra = _spectra(sources, self.sfreq, self.burst_limit)
        frequencies = _frequencies(segment.shape[1], self.sfreq)
        spectra *= np.interp(frequencies, *self.gains, left=0, right=0) * (frequencies > 0)
        spectra = self.to_channels @ _correct(spectra, frequencies, self.corrections)
        return fft.idct(spectra, norm="ortho").astype(np.float32)


def fit_whitener(segments: list[np.ndarray], sfreq: float, band: Band) -> Whitener:
    """Fit a whitening to one session's (n_channels, n_times) segments, without labels.

    It decorrelates the channels, turns loud stretches down and, within `band` (Hz), makes the
    background equally strong at every frequency and in every direction. Narrow spectral peaks
    survive, and what lies outside the band is removed. Whitened data has about unit mean power,
    keeps the rank of the input and does not depend on any channel's unit.

    Raises `InputError` if the segments are flat, or too short to hold a frequency in the band.
    """
    segments = [segment for segment in segments if np.ptp(segment, axis=1).any()]
    if not segments:
        raise InputError("Every channel is flat, so there is nothing to whiten.")
    # A large artefact inflates the covariance that it is measured by, so both are found in turn.
    excesses = [np.ones(1)] * len(segments)
    for _ in range(BURST_ROUNDS):
        to_sources, to_channels, unwhiten = _decorrelation(segments, excesses)
        sources = [to_sources @ _centre(segment) for segment in segments]
        power = np.concatenate([_running_power(x, sfreq) for x in sources])
        limit = BURST_POWER * np.median(power[power > LEAST_POWER * power.mean()])
        excesses = [_excess(x, sfreq, limit) for x in sources]

    frequencies = np.concatenate([_frequencies(x.shape[1], sfreq) for x in sources])
    inside = _in_band(frequencies, band)
    spectra = np.concatenate([_spectra(x, sfreq, limit) for x in sources], axis=1)[:, inside]
    frequencies = frequencies[inside]
    level = np.interp(frequencies, *_background(spectra, frequencies))
    corrections = _fit_corrections(spectra / level, frequencies)
    grid, level = _background(_correct(spectra, frequencies, corrections), frequencies)

    scale = np.sqrt(len(to_channels) * len(power) / len(frequencies))
    grid = np.concatenate([[grid[0] - EDGE_HZ], grid, [grid[-1] + EDGE_HZ]])
    gains = grid, np.pad(scale / level, 1)
    return Whitener(sfreq, to_sources, to_channels, unwhiten, limit, corrections, gains)


def _centre(segment: np.ndarray) -> np.ndarray:
    return segment - segment.mean(axis=1, keepdims=True, dtype=np.float64)


def _decorrelation(
    segments: list[np.ndarray], excesses: list[np.ndarray]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return maps from channels to sources, on to whitened channels, and from those back.

    Of all whitenings, this one leaves each channel most like the electrode it came from.
    """
    covariance = np.zeros((len(segments[0]),) * 2)
    for segment, excess in zip(segments, excesses, strict=True):
        limited = _centre(segment) / excess
        covariance += limited @ limited.T
    covariance /= sum(segment.shape[1] for segment in segments)
    scales = np.sqrt(np.diag(covariance))
    scales[scales == 0] = scales.max()
    values, vectors = np.linalg.eigh(covariance / np.outer(scales, scales))
    kept = values > RANK_TOLERANCE * values[-1]
    roots, vectors = np.sqrt(values[kept]), vectors[:, kept]
    return (vectors / roots).T / scales, vectors, scales[:, None] * (vectors * roots) @ vectors.T


def _running_power(sources: np.ndarray, sfreq: float) -> np.ndarray:
    width = max(1, round(BURST_SECONDS * sfreq))
    return ndimage.uniform_filter1d(np.vecdot(sources.mT, sources.mT), width)


def _excess(sources: np.ndarray, sfreq: float, burst_limit: float) -> np.ndarray:
    """Return the factor by which each sample is to be turned down."""
    return np.sqrt(np.maximum(_running_power(sources, sfreq) / burst_limit, 1))


def _spectra(sources: np.ndarray, sfreq: float, burst_limit: float) -> np.ndarray:
    return fft.dct(sources / _excess(sources, sfreq, burst_limit), norm="ortho")


def _frequencies(n_times: int, sfreq: float) -> np.ndarray:
    return np.arange(n_times) * sfreq / (2 * n_times)


def _in_band(frequencies: np.ndarray, band: Band) -> np.ndarray:
    """Return the indices of the frequencies within the band, lowest frequency first."""
    low, high = band or (None, None)
    inside = (frequencies > 0) & (frequencies >= (low or 0)) & (frequencies <= (high or np.inf))
    if not inside.any():
        raise InputError(f"The data is too short to whiten: it holds no frequency in {band} Hz.")
    return np.flatnonzero(inside)[np.argsort(frequencies[inside], kind="stable")]


def _background(spectra: np.ndarray, frequencies: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a grid of frequencies and the background's amplitude there, pooled over sources."""
    cells, first, counts = np.unique(frequencies // GRID_HZ, return_index=True, return_counts=True)
    power = np.add.reduceat(np.vecdot(spectra.mT, spectra.mT), first) / counts
    width = round(MEDIAN_HZ / GRID_HZ * len(cells) / (np.ptp(cells) + 1)) | 1
    power = ndimage.median_filter(power, width, mode="nearest")
    amplitude = np.sqrt(np.maximum(power, LEAST_POWER * power.max()))
    return np.add.reduceat(frequencies, first) / counts, amplitude


def _fit_corrections(spectra: np.ndarray, frequencies: np.ndarray) -> dict[float, np.ndarray]:
    corrections = {}
    for centre in np.arange(frequencies[0], frequencies[-1] + COVARIANCE_HZ, COVARIANCE_HZ):
        near, weights = _around(centre, frequencies)
        values, vectors = np.linalg.eigh(spectra[:, near] * weights @ spectra[:, near].T)
        # One made-up white observation for each source steadies bands that hold few real ones.
        values = (values + 1) / (weights.sum() + len(values))
        corrections[centre] = vectors / np.sqrt(values) @ vectors.T
    return corrections


def _correct(
    spectra: np.ndarray, frequencies: np.ndarray, corrections: dict[float, np.ndarray]
) -> np.ndarray:
    """Apply each matrix around its own frequency, fading from one to the next."""
    result = np.zeros_like(spectra)
    for centre, matrix in corrections.items():
        near, weights = _around(centre, frequencies)
        result[:, near] += matrix @ spectra[:, near] * weights
    return result


def _around(centre: float, frequencies: np.ndarray) -> tuple[slice, np.ndarray]:
    near = slice(*np.searchsorted(frequencies, [centre - COVARIANCE_HZ, centre + COVARIANCE_HZ]))
    return near, 1 - np.abs(frequencies[near] - centre) / COVARIANCE_HZ
