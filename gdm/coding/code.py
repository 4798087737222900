"""Sparse codes, and the signals that they stand for."""

from dataclasses import dataclass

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
    _check_terms(code, len(atoms), atoms.shape[2])
    n_channels, dtype = atoms.shape[1], np.result_type(code.coefficient, np.float32)
    atoms, starts = np.array(atoms, dtype), starts_of(code.lengths, n_channels)
    samples = np.zeros(starts[-1], dtype)
    if code.rotation is None and code.coefficient.ndim == 2:
        _add_terms(samples, starts, atoms, code.atom, code.shift, code.coefficient.astype(dtype))
    else:
        own = np.arange(len(code.atom))[:, None]
        for slot in range(code.atom.shape[1]):
            terms = atoms[code.atom[:, slot]]
            terms = terms if code.rotation is None else code.rotation[:, slot] @ terms
            terms = (terms * code.coefficient[:, slot].reshape(len(own), -1, 1)).astype(dtype)
            shift = code.shift[:, slot, None].copy()
            _add_terms(samples, starts, terms, own, shift, np.ones(own.shape, dtype))
    shape = (-1,) if code.univariate else (n_channels, -1)
    if (code.lengths == code.lengths[0]).all():
        return samples.reshape(len(code.lengths), *shape)
    return [signal.reshape(shape) for signal in np.split(samples, starts[1:-1])]


def starts_of(lengths: np.ndarray, n_channels: int) -> np.ndarray:
    """Return where each signal starts, and the last ends, once all are flattened and joined."""
    starts = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths * n_channels, out=starts[1:])
    return starts


def _check_terms(code: Code, n_atoms: int, atom_length: int) -> None:
    # Compiled loops do not check their indices, and a code may come from another dictionary.
    if not code.atom.shape == code.shift.shape == (len(code.lengths), code.coefficient.shape[1]):
        raise InputError("The code's atom, shift, coefficient and lengths differ in shape.")
    outside = (code.shift < 0) | (code.shift + atom_length > code.lengths[:, None])
    wrong = (code.atom >= n_atoms) | (code.atom < UNUSED) | outside
    if wrong.any():
        raise InputError(
            f"The code of signal {wrong.any(axis=1).argmax()} does not fit "
            f"{n_atoms} atoms of {atom_length} samples."
        )


@kernel(fastmath=FAST_MATH)
def _add_terms(
    samples: np.ndarray,
    starts: np.ndarray,
    atoms: np.ndarray,
    atom: np.ndarray,
    shift: np.ndarray,
    coefficient: np.ndarray,
) -> None:
    n_channels = atoms.shape[1]
    for i in range(len(atom)):
        n_times = (starts[i + 1] - starts[i]) // n_channels
        for slot in range(atom.shape[1]):
            for channel in range(n_channels):
                first = starts[i] + channel * n_times + shift[i, slot]
                add_scaled(samples[first:], atoms[atom[i, slot], channel], coefficient[i, slot])
