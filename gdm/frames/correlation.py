"""Correlations between atoms. NumPy only, as every stored dictionary passes through."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from gdm.arrays import as_atoms, as_signals
from gdm.errors import InputError

_BLOCK = 512


def coherence(atoms: Any) -> float:
    """Return the largest |⟨u, w⟩| / (‖u‖‖w‖) between two different atoms (eq. 7).

    `atoms` is (n_atoms, n_channels, n_times) or (n_atoms, dim). One atom gives 0. NaN, a zero atom
    and atoms of unequal lengths raise `InputError`.
    """
    largest = max((block.max(initial=0) for block in _correlations(atoms)), default=0.0)
    return min(float(largest), 1.0)


def is_equiangular(atoms: Any, tol: float = 1e-6) -> bool:
    """Return whether every two atoms have the same absolute correlation, within `tol`."""
    ranges = [(block.min(), block.max()) for block in _correlations(atoms) if block.size]
    return not ranges or bool(np.ptp(ranges) <= tol)


def _correlations(atoms: Any) -> Iterator[np.ndarray]:
    """Yield the absolute correlations of all pairs, in blocks of bounded size."""
    rows = unit_rows(atoms)
    for start in range(0, len(rows), _BLOCK):
        block = rows[start : start + _BLOCK]
        yield np.abs(block @ block.T)[np.tri(len(block), k=-1, dtype=bool)]
        yield np.abs(block @ rows[start + _BLOCK :].T)


def unit_rows(atoms: Any) -> np.ndarray:
    """Return checked atoms as (n_atoms, dim) rows of unit norm."""
    rows = as_rows(as_atoms(atoms))
    rows = rows / np.abs(rows).max(axis=1, keepdims=True)
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def as_rows(atoms: Any) -> np.ndarray:
    """Return checked atoms, of which some may be zero, as (n_atoms, dim) rows in float64."""
    checked = as_signals(atoms, "atom")
    if isinstance(checked, list):
        raise InputError("The atoms differ in length, so they are not vectors of one space.")
    return checked.reshape(len(checked), -1).astype(np.float64, copy=False)
