"""What a learner needs to know about the way atoms are placed in signals."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from gdm.arrays import Items
from gdm.coding.code import Code
from gdm.compiled import FAST_MATH, kernel


class Patches(NamedTuple):
    """Residuals as the atoms see them: cut out at a term's shift, with its rotation undone.

    Without shifts or rotations all terms of a signal share one row; otherwise each has its own.
    """

    residual: np.ndarray
    """(n_rows, n_channels × atom_length)"""
    atom: np.ndarray
    """(n_rows, terms a row)"""
    coefficient: np.ndarray
    """(n_rows, terms a row)"""


class Coder(ABC):
    """Signals, prepared once to be coded on many dictionaries of unit atoms of their own dtype."""

    def __init__(self, signals: Items, atom_length: int) -> None:
        self.signals = signals
        self.dtype = signals[0].dtype
        self.atom_shape = (len(signals[0]), atom_length)
        self.lengths = signal_lengths(signals)

    @cached_property
    def energy(self) -> np.ndarray:
        """The (n_signals,) squared norms."""
        if isinstance(self.signals, list):
            return np.array([np.vecdot(s, s).sum(dtype=np.float64) for s in self.signals])
        rows = self.signals.reshape(len(self.signals), -1)
        return np.vecdot(rows, rows).astype(np.float64)

    @cached_property
    def total_energy(self) -> float:
        return float(self.energy.sum())

    @abstractmethod
    def encode(self, atoms: np.ndarray, sparsity: int) -> tuple[Code, np.ndarray]:
        """Return the code, and the (n_signals,) energy that it explains."""

    @abstractmethod
    def patches(self, atoms: np.ndarray, code: Code, chosen: np.ndarray) -> Patches:
        """Return what `code` leaves of the signals at indices `chosen`, to make new atoms from."""

    def similarity(self, atoms: np.ndarray) -> np.ndarray:
        """Return the (n_atoms, n_atoms) absolute correlations, each at its best placement."""
        rows = atoms.reshape(len(atoms), -1)
        return np.abs(rows @ rows.T)

    def pull(self, code: Code, n_atoms: int) -> Callable[[np.ndarray], np.ndarray]:
        """Return the map from atoms to Σ coefficient × residual over each atom's terms.

        It is minus half the gradient of the squared error at a fixed code, and so is affine.
        """
        raise NotImplementedError

    def recentring(self, atoms: np.ndarray, code: Code) -> dict[int, np.ndarray]:
        """Return, by index, a better placed version of each atom that has slid off its pattern."""
        return {}


def signal_lengths(signals: Items) -> np.ndarray:
    """Return the (n_signals,) numbers of samples."""
    if isinstance(signals, list):
        return np.array([signal.shape[1] for signal in signals], np.int64)
    return np.array(signals.shape[2], np.int64).repeat(len(signals))


def stacked(items: Items) -> np.ndarray:
    """Return the items as one array, in which zeros follow the shorter ones."""
    if not isinstance(items, list):
        return items
    stack = np.zeros((len(items), len(items[0]), signal_lengths(items).max()), items[0].dtype)
    for row, item in zip(stack, items, strict=True):
        row[:, : item.shape[1]] = item
    return stack


def unit_atoms(atoms: np.ndarray, fallback: np.ndarray | None = None) -> np.ndarray:
    """Scale each atom to unit Frobenius norm. A zero one stays, or becomes that of `fallback`."""
    rows = atoms.reshape(len(atoms), -1)
    norms = np.sqrt(np.vecdot(rows, rows))
    if np.count_nonzero(norms) == len(norms):
        return (rows / norms[:, None]).reshape(atoms.shape)
    zero = norms == 0
    scaled = (rows / (norms + zero)[:, None]).reshape(atoms.shape)
    if fallback is not None:
        scaled[zero] = fallback[zero]
    return scaled


def split_norms(items: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a user's items at unit norm, whatever their scale, and the norms that they had.

    One that is zero stays so.
    """
    units, norms = np.empty(items.shape, items.dtype), np.empty(len(items), items.dtype)
    rows = np.ascontiguousarray(items).reshape(len(items), -1)
    _split_norms(rows, units.reshape(rows.shape), norms)
    return units, norms


@kernel(fastmath=FAST_MATH - {"arcp"})  # The reciprocal of a tiny norm would overflow.
def _split_norms(rows: np.ndarray, units: np.ndarray, norms: np.ndarray) -> None:
    real = rows.dtype.type
    for i in range(len(rows)):
        total = real(0)
        for t in range(rows.shape[1]):
            total += rows[i, t] ** 2
        norms[i] = np.sqrt(total)
        if not 1e-15 < norms[i] < np.inf:  # The squares left the range of the dtype.
            length = 0.0
            for t in range(rows.shape[1]):
                length = np.hypot(length, np.float64(rows[i, t]))
            norms[i] = length
        norm = norms[i] if norms[i] else real(1)
        for t in range(rows.shape[1]):
            units[i, t] = rows[i, t] / norm


@cache
def rounding(dtype: np.dtype) -> float:
    """Return the relative size below which a correlation or a pivot is only rounding error."""
    return 32 * float(np.finfo(dtype).eps)
