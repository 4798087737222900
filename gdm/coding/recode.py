"""Coding again on atoms that have moved a little, without searching where the choice is clear."""

import numpy as np

from gdm.coding.code import UNUSED, Code
from gdm.coding.pursuit import PlainCoder
from gdm.coding.thresholding import least_squares
from gdm.compiled import FAST_MATH, kernel

# An atom with a neighbour this close is easily mistaken for it, so its signals are searched again.
CLOSE = 0.5
# With this margin learning takes no more passes than with a full search in each.
MARGIN = 25
# Below this many atoms for each term, a full search costs little more than a refit.
ATOMS_PER_TERM = 16


def recode(coder: PlainCoder, atoms: np.ndarray, code: Code) -> tuple[Code, np.ndarray]:
    """Return what `coder.encode` does, by refitting `code` wherever its terms stand out.

    An atom that was picked in place of another explains about μ² of what is left, where μ is its
    largest correlation with any other atom. A term stands out if it explains many times that.
    """
    sparsity, rows = code.atom.shape[1], atoms.reshape(len(atoms), -1)
    if len(atoms) < ATOMS_PER_TERM * sparsity:
        return coder.encode(atoms, sparsity)
    gram, atom = rows @ rows.T, code.atom.copy()
    responses = np.empty(atom.shape, coder.dtype)
    _respond(coder.rows, rows, atom, responses)
    coefficient, explained = least_squares(gram, atom, responses)
    np.fill_diagonal(gram, 0)
    nearest = np.abs(gram, out=gram).max(axis=0)
    margins = np.where(nearest < CLOSE, MARGIN * nearest**2, np.inf)
    unclear = np.flatnonzero(_is_unclear(atom, coefficient, coder.energy - explained, margins))
    if len(unclear) > 0.8 * len(atom):
        return coder.encode(atoms, sparsity)
    if len(unclear):
        fresh, explained[unclear] = PlainCoder(coder.rows[unclear, None]).encode(atoms, sparsity)
        atom[unclear], coefficient[unclear] = fresh.atom, fresh.coefficient
    return Code(atom, code.shift, coefficient, code.lengths), explained


@kernel(fastmath=FAST_MATH, _nrt=False)
def _respond(rows: np.ndarray, atoms: np.ndarray, atom: np.ndarray, responses: np.ndarray) -> None:
    for i in range(len(rows)):
        for j in range(atom.shape[1]):
            signal, chosen, total = rows[i], atoms[atom[i, j]], rows.dtype.type(0)
            for t in range(len(signal)):
                total += signal[t] * chosen[t]
            responses[i, j] = total


@kernel
def _is_unclear(
    atom: np.ndarray, coefficient: np.ndarray, errors: np.ndarray, margins: np.ndarray
) -> np.ndarray:
    unclear = np.empty(len(atom), np.bool_)
    for i in range(len(atom)):
        unclear[i] = False
        for j in range(atom.shape[1]):
            clear = coefficient[i, j] ** 2 > margins[atom[i, j]] * abs(errors[i])
            unclear[i] |= atom[i, j] == UNUSED or not clear
    return unclear
