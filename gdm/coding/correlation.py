"""Correlations of signals with atoms, and of atoms with each other, at every shift, by FFT."""

import math
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from scipy import fft

from gdm.arrays import Items
from gdm.coding.code import starts_of
from gdm.coding.coder import signal_lengths

# Correlations are made for this many samples × atoms at a time, so that they stay in the cache.
BATCH_VALUES = 2**18


class Correlator:
    """The spectra of signals, cut into overlapping blocks of one size (overlap-save).

    Blocks keep the cost linear in the number of samples, for one long signal or unequal ones.
    """

    def __init__(self, signals: Items, atom_length: int) -> None:
        self.n_shifts = signal_lengths(signals) - atom_length + 1
        self.size = _block_size(Counter(self.n_shifts.tolist()), atom_length)
        self.hop = self.size - atom_length + 1
        self.first_block = starts_of((self.n_shifts + self.hop - 1) // self.hop, 1)
        self.spectra = _spectra(self._blocks(signals), self.size)

    def batches(self, atoms: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
        """Yield runs of signals, each with its (n_blocks, n_atoms, size) correlations.

        The first `hop` values of each block follow on from those of the block before.
        """
        conjugates = _spectra(atoms, self.size).conj()
        step, start = max(1, BATCH_VALUES // (len(atoms) * self.size)), 0
        while start < len(self.n_shifts):
            stop = int(self.first_block[:-1].searchsorted(self.first_block[start] + step))
            spectra = self.spectra[:, self.first_block[start] : self.first_block[stop]]
            yield slice(start, stop), _correlate(spectra, conjugates, self.size)
            start = stop

    def _blocks(self, signals: Items) -> np.ndarray:
        if isinstance(signals, np.ndarray) and signals.shape[2] <= self.size:
            return signals
        blocks = np.zeros((self.first_block[-1], len(signals[0]), self.size), signals[0].dtype)
        for signal, run in zip(signals, pairwise(self.first_block.tolist()), strict=True):
            for index, block in enumerate(blocks[slice(*run)]):
                part = signal[:, index * self.hop : index * self.hop + self.size]
                block[:, : part.shape[1]] = part
        return blocks


class Overlaps:
    """⟨atom at s, other at s + lag⟩ for atoms of one length, at index lag + n_times − 1."""

    def __init__(self, atoms: np.ndarray) -> None:
        self.n_times = atoms.shape[2]
        self.size = fft.next_fast_len(2 * self.n_times - 1, real=True)
        self.spectra = _spectra(atoms, self.size)
        self.conjugates = self.spectra.conj()

    def rows(self, atoms: slice = slice(None)) -> np.ndarray:
        """Return (n_chosen, n_atoms, 2 × n_times − 1)."""
        circular = _correlate(self.spectra[:, atoms], self.conjugates, self.size)
        earlier = circular[:, :, self.size - self.n_times + 1 :]
        return np.concatenate([earlier, circular[:, :, : self.n_times]], axis=2)

    def peaks(self) -> np.ndarray:
        """Return the (n_atoms, n_atoms) largest absolute values over the lags."""
        n_atoms = self.spectra.shape[1]
        parts = _runs(n_atoms, n_atoms * self.size)
        return np.concatenate([np.abs(self.rows(part)).max(axis=2) for part in parts])


def _runs(count: int, values_each: int) -> list[slice]:
    step = max(1, BATCH_VALUES // values_each)
    return [slice(start, start + step) for start in range(0, count, step)]


def _spectra(items: np.ndarray, size: int) -> np.ndarray:
    """Return (n_frequencies, n_items, n_channels), so that each frequency is a matrix."""
    return np.ascontiguousarray(fft.rfft(items.transpose(2, 0, 1), size, axis=0))


def _correlate(spectra: np.ndarray, conjugates: np.ndarray, size: int) -> np.ndarray:
    """Return (n_items, n_atoms, size) circular correlations, summed over the channels."""
    n_items, n_atoms = spectra.shape[1], conjugates.shape[1]
    correlations = np.empty((n_items, n_atoms, size), spectra.real.dtype)
    for run in _runs(n_items, n_atoms * size):
        if spectra.shape[2] == 1:
            products = spectra[:, run].T[0].copy()[:, None] * conjugates.T[0].copy()
        else:
            products = (spectra[:, run] @ conjugates.mT).transpose(1, 2, 0)
        np.fft.irfft(products, size, out=correlations[run])
    return correlations


def _block_size(counts: Counter[int], atom_length: int) -> int:
    """Choose between whole signals and powers of two, by the work of their transforms.

    `counts` says how many signals have each number of shifts.
    """

    def work(size: int) -> float:
        n_blocks = sum(-(-n // (size - atom_length + 1)) * count for n, count in counts.items())
        copied = size < whole or len(counts) > 1
        # About 8 atoms are transformed too. A transform's time is mostly in moving its values.
        return (n_blocks + 8) * size * (math.log2(size) + 12) * (1.4 if copied else 1)

    whole = fft.next_fast_len(max(counts) + atom_length - 1, real=True)
    powers = range(max(6, atom_length.bit_length()), whole.bit_length())
    return min([*(2**power for power in powers), whole], key=work)
