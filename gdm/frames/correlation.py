"""Correlations between atoms. NumPy only, as every stored dictionary passes through."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from gdm.arrays import as_atoms, as_signals
from gdm.errors import InputError

_BLOCK = 192


def coherence(atoms: Any) -> float:
    """Return the largest |⟨u, w⟩| / (‖u‖‖w‖) between two different atoms (eq. 7).

    `atoms` is (n_atoms, n_channels, n_times) or (n_atoms, dim). One atom gives 0. NaN, a zero atom
    and atoms of unequal lengths raise `InputError`.
    """
    largest = max((block.max() for block in _correlations(atoms)), default=0.0)
    return min(float(largest), 1.0)


def is_equiangular(atoms: Any, tol: float = 1e-6) -> bool:
    """Return whether every two atoms have the same absolute correlation, within `tol`."""
    ranges = [(block.min(), block.max()) for block in _correlations(atoms)]
    return not ranges or bool(max(map(max, ranges)) - min(map(min, ranges)) <= tol)


def _correlations(atoms: Any) -> Iterator[np.ndarray]:
    """Yield the absolute correlations of all pairs, in blocks of bounded size."""
    rows = unit_rows(atoms)
    for start in range(0, len(rows) - 1, _BLOCK):
        block = rows[start : start + _BLOCK] @ rows[start:].T
        np.fill_diagonal(block, block[0, 1])  # No atom is paired with itself.
        yield np.abs(block, out=block)


def unit_rows(atoms: Any) -> np.ndarray:
    """Return checked atoms as (n_atoms, dim) rows of unit norm."""
    rows = as_rows(atoms)
    energy = np.einsum("ij,ij->i", rows, rows)
    if 1e-200 < energy.min() <= energy.max() < 1e200:
        return rows * energy[:, None] ** -0.5
    return unit_rows(as_rows(as_atoms(rows)) / np.abs(rows).max(axis=1, keepdims=True))


def as_rows(atoms: Any) -> np.ndarray:
    """Return checked atoms, of which some may be zero, as (n_atoms, dim) rows in float64."""
    checked = as_signals(atoms, "atom")
    if isinstance(checked, list):
        raise InputError("The atoms differ in length, so they are not vectors of one space.")
    return checked.reshape(len(checked), -1).astype(np.float64, copy=False)
