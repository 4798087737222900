"""Atoms that may stand at any sample of longer signals."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from gdm.arrays import Items
from gdm.coding.code import UNUSED, Code, starts_of
from gdm.coding.coder import Coder, Patches, rounding, unit_atoms
from gdm.coding.correlation import Correlator, Overlaps
from gdm.coding.shift_pursuit import MAX_CHAIN, pursue, scratch
from gdm.coding.vectors import add_scaled, copy
from gdm.compiled import FAST_MATH, kernel

# The table of overlaps is made whole if it is this small, and never past that size.
SMALL_TABLE_BYTES = 2**18
TABLE_BYTES = 2**27

# When an atom is recentred, energy at its ends counts this much less than in its middle.
EDGE_DISCOUNT = 0.05
# The share of its energy that it must gain by the move.
RECENTRING_GAIN = 0.003
# What it drops must have less than this share of its mean power, or a rhythm would drift for ever.
QUIET = 0.25


class ShiftCoder(Coder):
    """Codes signals of any lengths on shorter atoms, each of which lies wholly inside a signal."""

    def __init__(self, signals: Items, atom_length: int, orthogonal: bool = True) -> None:
        super().__init__(signals, atom_length)
        self.orthogonal = orthogonal
        self.longest = int(self.lengths.max())
        self.starts = starts_of(self.lengths, self.atom_shape[0])

    @cached_property
    def correlator(self) -> Correlator:
        return Correlator(self.signals, self.atom_shape[1])

    @cached_property
    def samples(self) -> np.ndarray:
        if isinstance(self.signals, list):
            return np.concatenate([signal.ravel() for signal in self.signals])
        return self.signals.ravel()

    def encode(
        self, atoms: np.ndarray, sparsity: int, forbidden: np.ndarray | None = None
    ) -> tuple[Code, np.ndarray]:
        """Atom k may not take the last `forbidden[k]` shifts of a signal."""
        forbidden = np.zeros(len(atoms), np.int64) if forbidden is None else forbidden
        table, correlator = _OverlapTable(atoms, len(self.lengths), sparsity), self.correlator
        max_chain = min(sparsity, MAX_CHAIN) if self.orthogonal else 1
        most_shifts = self.longest - atoms.shape[2] + 1
        state = scratch(len(atoms), most_shifts, sparsity, max_chain, self.dtype)
        rules = correlator.hop, forbidden, table.rows, table.row_of, rounding(self.dtype)
        code = Code.empty(self.lengths, sparsity, self.dtype)
        explained = np.zeros(len(self.lengths))
        for run, blocks in correlator.batches(atoms):
            first_block = correlator.first_block[run] - correlator.first_block[run.start]
            batch, picks = (blocks, first_block, correlator.n_shifts[run]), code.atom[run]
            outputs = picks, code.shift[run], code.coefficient[run], explained[run]
            signal = step = 0
            while signal < len(picks):
                signal, step = pursue(signal, step, *batch, *rules, state, *outputs)
                if step:
                    table.add(picks[signal, step - 1], keep=picks[signal])
        return code, explained

    def similarity(self, atoms: np.ndarray) -> np.ndarray:
        return Overlaps(atoms).peaks()

    def patches(self, atoms: np.ndarray, code: Code, chosen: np.ndarray) -> Patches:
        atom, coefficient = code.atom[chosen].reshape(-1, 1), code.coefficient[chosen]
        own = np.arange(atom.size).reshape(coefficient.shape)
        windows = self._sum_windows(atoms, code, chosen, own, np.ones_like(coefficient), atom.size)
        return Patches(windows.reshape(atom.size, -1), atom, coefficient.reshape(-1, 1))

    def pull(self, code: Code, n_atoms: int, margin: int = 0) -> Callable[[np.ndarray], np.ndarray]:
        """With a margin, the result reaches that many samples past each end of the atoms."""
        chosen = np.arange(len(self.lengths))
        return lambda atoms: self._sum_windows(
            atoms, code, chosen, code.atom, code.coefficient, n_atoms, margin
        )

    def recentring(self, atoms: np.ndarray, code: Code) -> dict[int, np.ndarray]:
        """Estimate each atom on a wider window, and keep the part that holds the most energy."""
        length = atoms.shape[2]
        margin, weights = length // 2, code.atom_energy(len(atoms))
        wide = self.pull(code, len(atoms), margin)(atoms)
        wide[:, :, margin : margin + length] += weights[:, None, None] * atoms
        power = np.square(wide, dtype=np.float64).sum(axis=1)
        starts = [_best_window(row, margin, length) for row in power]
        return {
            k: unit_atoms(wide[k, None, :, start : start + length])[0]
            for k, start in enumerate(starts)
            if start != margin
        }

    def _sum_windows(
        self,
        atoms: np.ndarray,
        code: Code,
        chosen: np.ndarray,
        target: np.ndarray,
        weight: np.ndarray,
        n_sums: int,
        margin: int = 0,
    ) -> np.ndarray:
        sums = np.zeros((n_sums, atoms.shape[1], atoms.shape[2] + 2 * margin), self.dtype)
        terms = code.atom, code.shift, code.coefficient
        residual = np.empty(self.longest, self.dtype)
        _sum_windows(
            self.samples, self.starts, atoms, *terms, chosen, target, weight, residual, sums
        )
        return sums


class _OverlapTable:
    """The atoms' overlaps: all of them or, for few picks or little memory, rows as wanted."""

    def __init__(self, atoms: np.ndarray, n_signals: int, sparsity: int) -> None:
        n_atoms, width = len(atoms), 2 * atoms.shape[2] - 1
        row_bytes, n_wanted = n_atoms * width * atoms.itemsize, n_signals * (sparsity - 1)
        room = min(max(n_wanted, SMALL_TABLE_BYTES // row_bytes), TABLE_BYTES // row_bytes)
        capacity = max(sparsity, room)
        self.row_of = np.arange(n_atoms)
        if sparsity == 1:
            self.rows = atoms[:0]
        elif capacity >= n_atoms:
            self.rows = Overlaps(atoms).rows()
        else:
            self.overlaps = Overlaps(atoms)
            self.rows = np.empty((capacity, n_atoms, width), atoms.dtype)
            self.row_of[:], self.free = -1, list(range(capacity))

    def add(self, atom: int, keep: np.ndarray) -> None:
        """Provide one atom's row. When the table is full, drop all but those of `keep`."""
        if not self.free:
            dropped = np.setdiff1d(np.flatnonzero(self.row_of >= 0), keep)
            self.free, self.row_of[dropped] = self.row_of[dropped].tolist(), -1
        self.row_of[atom] = self.free.pop()
        self.rows[self.row_of[atom]] = self.overlaps.rows(slice(atom, atom + 1))[0]


def _best_window(power: np.ndarray, start: int, length: int) -> int:
    """Return where the window now at `start` should be. It leaves only a quiet stretch behind."""
    held = np.correlate(power, 1 - EDGE_DISCOUNT * np.linspace(-1, 1, length) ** 2)
    best, now = int(held.argmax()), power[start : start + length]
    if held[best] <= (1 + RECENTRING_GAIN) * held[start]:
        return start
    dropped = now[: best - start] if best > start else now[best - start :]
    return best if dropped.mean() < QUIET * now.mean() else start


@kernel(fastmath=FAST_MATH, _nrt=False)
def _sum_windows(
    samples: np.ndarray,
    starts: np.ndarray,
    atoms: np.ndarray,
    atom: np.ndarray,
    shift: np.ndarray,
    coefficient: np.ndarray,
    chosen: np.ndarray,
    target: np.ndarray,
    weight: np.ndarray,
    residual: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Add weight × the residual around each term of the chosen signals to its target in `sums`.

    A channel's `residual` is formed only where it is read, which for sparse codes is a small part.
    """
    n_channels, width = sums.shape[1:]
    margin = (width - atoms.shape[2]) // 2
    for row, i in enumerate(chosen):
        n_times = (starts[i + 1] - starts[i]) // n_channels
        for channel in range(n_channels):
            signal = samples[starts[i] + channel * n_times :][:n_times]
            if atom.shape[1] * width >= n_times:
                copy(residual, signal)
            else:
                for j in range(atom.shape[1]):
                    first = max(0, shift[i, j] - margin)
                    copy(residual[first:], signal[first : shift[i, j] - margin + width])
            for j in range(atom.shape[1]):
                add_scaled(residual[shift[i, j] :], atoms[atom[i, j], channel], -coefficient[i, j])
            for j in range(atom.shape[1]):
                if atom[i, j] != UNUSED:
                    origin = shift[i, j] - margin
                    first = max(0, origin)
                    window = residual[first : min(n_times, origin + width)]
                    total = sums[target[row, j], channel, first - origin :]
                    add_scaled(total, window, weight[row, j])
