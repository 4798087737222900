"""Sparse codes, and the signals that they stand for."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from gdm.arrays import Items
from gdm.coding.vectors import add_scaled
from gdm.compiled import FAST_MATH, kernel
from gdm.errors import InputError

UNUSED = -1


@dataclass(frozen=True, eq=False)
class Code:
    """Each signal as a sum of terms: coefficient × rotation @ atom, from sample `shift` on.

    A signal that needs fewer terms than the sparsity has atom −1 and coefficient 0 in the rest.
    """

    atom: np.ndarray
    """(n_signals, sparsity) indices into the dictionary."""
    shift: np.ndarray
    """(n_signals, sparsity) sample at which each atom starts; 0 without shifts."""
    coefficient: np.ndarray
    """(n_signals, sparsity), with a last axis of channels in a multicomponent code."""
    lengths: np.ndarray
    """(n_signals,) number of samples in each signal."""
    rotation: np.ndarray | None = None
    """(n_signals, sparsity, n_channels, n_channels), or None without rotations."""
    univariate: bool = False
    """Whether the signals came without an axis of channels, and so are decoded without one."""

    @classmethod
    def empty(cls, lengths: np.ndarray, sparsity: int, dtype: np.dtype) -> "Code":
        """Return a code with no terms, for a coder to fill."""
        shape = (len(lengths), sparsity)
        atom, shift = np.full(shape, UNUSED, np.int64), np.zeros(shape, np.int64)
        return cls(atom, shift, np.zeros(shape, dtype), lengths)

    def term_energy(self) -> np.ndarray:
        """Return the (n_signals, sparsity) squared coefficients, summed over any channels."""
        squares = np.square(self.coefficient, dtype=np.float64)
        return squares if squares.ndim == 2 else squares.sum(axis=2)

    def atom_energy(self, n_atoms: int) -> np.ndarray:
        """Return the (n_atoms,) sums of each atom's squared coefficients."""
        return np.bincount(self.atom.ravel() + 1, self.term_energy().ravel(), n_atoms + 1)[1:]

    def by_atom(self, values: np.ndarray, n_atoms: int) -> np.ndarray:
        """Sum (n_signals, sparsity) `values` into an (n_signals, n_atoms) table."""
        n_signals = len(self.atom)
        cells = np.maximum(self.atom, 0) + n_atoms * np.arange(n_signals)[:, None]
        sums = np.bincount(cells.ravel(), values.ravel(), n_signals * n_atoms)
        return sums.reshape(n_signals, n_atoms)


def synthesise(atoms: np.ndarray, code: Code) -> Items:
    """Return the signals that `code` makes of (n_atoms, n_channels, n_times) `atoms`."""
    shortest, longest = _check_terms(code, atoms)
    n_channels, dtype = atoms.shape[1], np.promote_types(code.coefficient.dtype, np.float32)
    atoms, starts = np.ascontiguousarray(atoms, dtype), starts_of(code.lengths, n_channels)
    gains = np.ascontiguousarray(code.coefficient, dtype).reshape(*code.atom.shape, -1)
    samples = np.zeros(starts[-1], dtype)
    # Without shifts, channels that share a coefficient are one long row.
    rows = (gains.shape[2], -1) if longest == atoms.shape[2] else atoms.shape[1:]
    if code.rotation is None:
        _add_terms(samples, starts, atoms.reshape(len(atoms), *rows), code.atom, code.shift, gains)
    else:
        own = np.arange(len(code.atom))[:, None]
        for slot in range(code.atom.shape[1]):
            turned = np.matmul(code.rotation[:, slot], atoms[code.atom[:, slot]], dtype=dtype)
            term = code.shift[:, slot, None].copy(), gains[:, slot, None].copy()
            _add_terms(samples, starts, turned.reshape(len(own), *rows), own, *term)
    shape = (-1,) if code.univariate else (n_channels, -1)
    if shortest == longest:
        return samples.reshape(len(code.lengths), *shape)
    return [samples[start:stop].reshape(shape) for start, stop in pairwise(starts.tolist())]


def starts_of(lengths: np.ndarray, n_channels: int) -> np.ndarray:
    """Return where each signal starts, and the last ends, once all are flattened and joined."""
    starts = np.zeros(len(lengths) + 1, np.int64)
    np.add.accumulate(lengths * n_channels, out=starts[1:])
    return starts


def _check_terms(code: Code, atoms: np.ndarray) -> tuple[int, int]:
    """Refuse a code that does not fit the atoms. Return the least and greatest of its lengths."""
    # Compiled loops do not check their indices, and a code may come from another dictionary.
    (n_atoms, n_channels, length), shape = atoms.shape, code.coefficient.shape
    if not code.atom.shape == code.shift.shape == shape[:2] or len(code.lengths) != shape[0]:
        raise InputError("The code's atom, shift, coefficient and lengths differ in shape.")
    own_channels = shape[2:] if code.rotation is None else code.rotation.shape[3:]
    if own_channels not in ((), (n_channels,)):
        raise InputError(f"The code has {own_channels[0]} channels, the atoms {n_channels}.")
    misfit, shortest, longest = _survey(code.atom, code.shift, code.lengths, n_atoms, length)
    if misfit >= 0:
        raise InputError(
            f"The code of signal {misfit} does not fit {n_atoms} atoms of {length} samples."
        )
    return shortest, longest


@kernel
def _survey(
    atom: np.ndarray, shift: np.ndarray, lengths: np.ndarray, n_atoms: int, atom_length: int
) -> tuple[int, int, int]:
    """Return the first signal with a term out of range, or −1, and the range of the lengths."""
    shortest, longest = np.iinfo(np.int64).max, 0
    for i in range(len(atom)):
        shortest, longest = min(shortest, lengths[i]), max(longest, lengths[i])
        for j in range(atom.shape[1]):
            if not (
                UNUSED <= atom[i, j] < n_atoms and 0 <= shift[i, j] <= lengths[i] - atom_length
            ):
                return i, shortest, longest
    return -1, shortest, longest


@kernel(fastmath=FAST_MATH, _nrt=False)  # Views then cost no atomic reference counts.
def _add_terms(
    samples: np.ndarray,
    starts: np.ndarray,
    atoms: np.ndarray,
    atom: np.ndarray,
    shift: np.ndarray,
    gains: np.ndarray,
) -> None:
    """`gains` is (n_signals, sparsity, 1 or n_rows), for (n_atoms, n_rows, n_values) `atoms`."""
    n_rows = atoms.shape[1]
    for i in range(len(atom)):
        n_values = (starts[i + 1] - starts[i]) // n_rows
        for row in range(n_rows):
            first, column = starts[i] + row * n_values, min(row, gains.shape[2] - 1)
            for j in range(atom.shape[1]):
                add_scaled(
                    samples[first + shift[i, j] :], atoms[atom[i, j], row], gains[i, j, column]
                )
