"""A continuous recording, preprocessed block by block, so that memory does not grow with it."""

import math
from itertools import pairwise

import numpy as np

from gdm.signals.cues import unusable_spans
from gdm.signals.filtering import Filter
from gdm.signals.mixing import Mixing
from gdm.signals.recording import Recording

_VALUES_A_READ = 2**21


class Stream:
    """Output samples on demand, NaN where the recording has a gap or a BAD span.

    Blocks lie on a fixed grid, so a sample's value does not depend on which others are read.
    """

    def __init__(
        self, recording: Recording, filter: Filter, mixing: Mixing, gap_seconds: float
    ) -> None:
        assert recording.raw is not None
        self._raw, self._filter, self._mixing = recording.raw, filter, mixing
        bad, self._breaks = unusable_spans(recording)
        self._bad = np.reshape(bad, (-1, 2)).astype(np.int64)
        # In sensors' arrays, or in one channel alone, a constant stretch can be real.
        checked = gap_seconds and not recording.is_array and len(mixing.picks) > 1
        self._frozen = max(8, math.ceil(gap_seconds * recording.sfreq)) if checked else 0
        self._size = filter.to_output(_block_length(len(mixing.picks), filter.margin))
        self._blocks: dict[int, np.ndarray] = {}
        self.n_times = filter.to_output(int(self._raw.n_times))
        self.breaks = sorted(filter.to_output(sample) for sample in self._breaks)

    def read(self, start: int, stop: int) -> np.ndarray:
        """Return (channels, stop - start) samples. Reading forwards computes each block once."""
        needed = range(start // self._size, (stop - 1) // self._size + 1)
        self._blocks = {i: block for i, block in self._blocks.items() if i in needed}
        parts = []
        for index in needed:
            if index not in self._blocks:
                self._blocks[index] = self._compute(index * self._size)
            offset = index * self._size
            parts.append(self._blocks[index][:, max(start - offset, 0) : stop - offset])
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)

    def _compute(self, start: int) -> np.ndarray:
        stop = min(start + self._size, self.n_times)
        first, last = self._filter.reach(start, stop)
        first, last = max(first - self._frozen, 0), min(last + self._frozen, self._raw.n_times)
        data = self._load(first, last)
        block = np.full((len(data), stop - start), np.nan, np.float32)
        for begin, end in self._clean_pieces(data, first):
            low = max(self._filter.to_output(first + begin), start)
            high = min(self._filter.to_output(first + end), stop)
            if low < high:
                piece = self._filter.apply(data[:, begin:end], first + begin, low, high)
                block[:, low - start : high - start] = piece
        return self._mixing.apply(block)

    def _load(self, first: int, last: int) -> np.ndarray:
        picks = self._mixing.picks
        data = np.empty((len(picks), last - first), np.float32)
        step = max(1, _VALUES_A_READ // len(picks))
        for start in range(first, last, step):
            stop = min(start + step, last)
            data[:, start - first : stop - first] = self._raw.get_data(picks, start, stop)
        return data

    def _clean_pieces(self, data: np.ndarray, first: int) -> list[tuple[int, int]]:
        clean = np.isfinite(data.sum(axis=0))
        bad = self._bad - first
        for start, stop in bad[(bad[:, 1] > 0) & (bad[:, 0] < len(clean))]:
            clean[max(start, 0) : stop] = False
        for start, stop in _frozen_runs(data, self._frozen) if self._frozen else ():
            clean[start:stop] = False
        return split_runs(clean, [sample - first for sample in self._breaks])


def _block_length(n_channels: int, margin: int) -> int:
    """Long enough that margins and calls cost little, as far as memory allows."""
    for_margins = max(2 * margin, min(6 * margin, 2**26 // n_channels))
    return max(2**14, 2**17 // n_channels, for_margins)


def split_runs(mask: np.ndarray, breaks: list[int]) -> list[tuple[int, int]]:
    """Return the stretches in which the mask holds, cut also at each break."""
    if not breaks and len(mask) and mask.all():
        return [(0, len(mask))]
    edges = {0, len(mask), *(np.flatnonzero(np.diff(mask)) + 1).tolist()}
    edges |= {sample for sample in breaks if 0 < sample < len(mask)}
    return [(start, stop) for start, stop in pairwise(sorted(edges)) if mask[start]]


def _frozen_runs(data: np.ndarray, length: int) -> list[tuple[int, int]]:
    """Return the stretches of at least `length` samples in which no channel changes."""
    same = np.ones(data.shape[1] - 1, bool)
    for row in data:
        same &= row[1:] == row[:-1]
        if np.count_nonzero(same) < length - 1:
            return []
    return [(start, stop + 1) for start, stop in split_runs(same, []) if stop + 1 - start >= length]
