"""What there is to see of a dictionary's atoms, for the figure and the page alike."""

from dataclasses import dataclass

import numpy as np
import xarray as xr

MOST_ATOMS = 10
MOST_CHANNELS = 32
VIEWED = ("atoms", "usage", "latency", "unwhiten")

_SPECTRUM_POINTS = 96


@dataclass(frozen=True)
class AtomViews:
    """A dictionary's most used atoms, in order of use, with any whitening of channels undone.

    `waveforms` (atoms, channels, times) keeps the strongest `channels`. `maps` (atoms, all
    channels) is each atom's leading spatial pattern. These and `spectra` peak at 1.
    """

    numbers: np.ndarray
    usage: np.ndarray
    latency: np.ndarray | None
    channels: np.ndarray
    waveforms: np.ndarray
    maps: np.ndarray
    frequencies: np.ndarray
    spectra: np.ndarray

    @property
    def peaks(self) -> np.ndarray:
        return self.frequencies[self.spectra.argmax(axis=1)]


def view_atoms(dataset: xr.Dataset, row: int) -> AtomViews:
    """Describe one dictionary of a small dataset. Without a sampling rate, time is in samples."""
    own = {name: dataset.variables[name].values[row] for name in VIEWED if name in dataset}
    real = np.flatnonzero(np.isfinite(own["atoms"]).any(axis=(1, 2)))
    numbers = real[np.argsort(-own["usage"][real], kind="stable")][:MOST_ATOMS]
    atoms = own["atoms"][numbers].astype(float)
    atoms[np.isnan(atoms)] = 0
    if "unwhiten" in own:
        atoms = own["unwhiten"] @ atoms
    atoms = _peak_at_one(atoms)
    patterns = _leading_patterns(atoms)
    largest = np.take_along_axis(patterns, np.abs(patterns).argmax(axis=1)[:, None], axis=1)
    channels = np.sort(np.argsort(-np.square(atoms).sum(axis=(0, 2)))[:MOST_CHANNELS])
    frequencies, spectra = _spectra(atoms, dataset.attrs.get("sfreq") or 1.0)
    return AtomViews(
        numbers=numbers,
        usage=own["usage"][numbers],
        latency=own["latency"][numbers] if "latency" in own else None,
        channels=channels,
        waveforms=atoms[:, channels],
        maps=patterns / np.where(largest, largest, 1),
        frequencies=frequencies,
        spectra=spectra,
    )


def _leading_patterns(atoms: np.ndarray) -> np.ndarray:
    """Return each atom's first left singular vector, at any scale, from its smaller Gram matrix."""
    if atoms.shape[1] <= atoms.shape[2]:
        return np.linalg.eigh(atoms @ atoms.mT).eigenvectors[:, :, -1]
    return (atoms @ np.linalg.eigh(atoms.mT @ atoms).eigenvectors[:, :, -1:])[:, :, 0]


def _spectra(atoms: np.ndarray, sfreq: float) -> tuple[np.ndarray, np.ndarray]:
    """Return amplitude spectra, pooled over channels, up to where the atoms' energy ends."""
    length = max(atoms.shape[-1], 4 * min(atoms.shape[-1], 2 * _SPECTRUM_POINTS))
    power = np.square(np.abs(np.fft.rfft(atoms, length))).sum(axis=1)
    frequencies = np.fft.rfftfreq(length, 1 / sfreq)
    cumulative = np.cumsum(_peak_at_one(power).sum(axis=0))
    end = frequencies[np.searchsorted(cumulative, 0.99 * cumulative[-1])]
    step = 10 ** np.floor(np.log10(max(end, frequencies[1])))
    shown = frequencies <= step * np.ceil(1.1 * end / step + 1e-9)
    return frequencies[shown], _peak_at_one(np.sqrt(power[:, shown]))


def _peak_at_one(arrays: np.ndarray) -> np.ndarray:
    peaks = np.abs(arrays).max(axis=tuple(range(1, arrays.ndim)), keepdims=True)
    return arrays / np.where(peaks > 0, peaks, 1)
