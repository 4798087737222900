"""Coherence, and how small it can be. NumPy only, as every stored dictionary passes through."""

import math

import numpy as np
from numpy.typing import ArrayLike

_BLOCK = 1024


def coherence(atoms: ArrayLike) -> float:
    """Return the largest |⟨u, w⟩| / (‖u‖‖w‖) between two different atoms (eq. 7)."""
    unit = np.asarray(atoms, dtype=float)
    unit = unit.reshape(len(unit), -1)
    unit = unit / np.linalg.norm(unit, axis=1, keepdims=True)
    largest = 0.0
    for start in range(0, len(unit), _BLOCK):
        gram = unit[start : start + _BLOCK] @ unit[start:].T
        np.fill_diagonal(gram, 0)
        largest = max(largest, np.abs(gram).max())
    return min(float(largest), 1.0)


def welch_bound(count: int, dim: int) -> float:
    """Return the least coherence that `count` lines in `dim` dimensions can have (eq. 8)."""
    return math.sqrt((count - dim) / (dim * (count - 1))) if count > dim else 0.0
