"""Compiled steps for the learners that update one unit atom at a time."""

import numpy as np

from gdm.compiled import FAST_MATH, kernel


@kernel(fastmath=FAST_MATH, forceinline=True)
def inner(a: np.ndarray, b: np.ndarray) -> float:
    total = a.dtype.type(0)
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@kernel(fastmath=FAST_MATH, forceinline=True)
def normalise_into(atom: np.ndarray, direction: np.ndarray) -> float:
    """Set `atom` to the unit vector along `direction`, if any; return its squared move."""
    energy, move = 0.0, atom.dtype.type(0)
    for i in range(len(atom)):
        energy += np.float64(direction[i]) * np.float64(direction[i])
    factor = 1 / np.sqrt(energy)
    for i in range(len(atom) if energy > 0 else 0):
        new = atom.dtype.type(factor * direction[i])
        move += (new - atom[i]) * (new - atom[i])
        atom[i] = new
    return move
