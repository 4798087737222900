"""Gram matrices of atoms' rows, and the inverse Cholesky factors that whiten those rows."""

import numpy as np

from gdm.coding.vectors import copy
from gdm.compiled import FAST_MATH, kernel

# A Gram matrix of trace 1 gives a basis to 1e-9 if its eigenvalues drop this much after the last
# one kept.
GRAM_GAP = 1e-7
# A step that magnifies rounding more than this, against orthogonal rows, is followed by another.
MILD_GAIN = 16


@kernel
def orthonormalise(atoms: np.ndarray, ranks: np.ndarray) -> int:
    """Overwrite atoms with bases of their rows, and fill in their full ranks.

    One that is ill conditioned, or of extreme scale, gets rank 0. Return how many do.
    """
    n_atoms, n_rows, n_times = atoms.shape
    gram, inverse = np.empty((n_rows, n_rows)), np.empty((n_rows, n_rows))
    white, n_declined = np.empty((n_rows, n_times)), 0
    for index in range(n_atoms):
        atom, ranks[index] = atoms[index], n_rows
        for _ in range(2):
            fill_gram(atom, gram)
            trace, total, largest = invert_cholesky(gram, inverse)
            # The inverse's squared norm bounds the least eigenvalue's reciprocal. NaN fails too.
            if not (1e-200 < trace < 1e200 and total * trace < 1 / GRAM_GAP):
                ranks[index] = 0
                n_declined += 1
                break
            np.dot(inverse, atom, white)
            for row in range(n_rows):
                copy(atom[row], white[row])
            if largest * trace < MILD_GAIN * n_rows:
                break
    return n_declined


@kernel(fastmath=FAST_MATH, forceinline=True)
def fill_gram(x: np.ndarray, gram: np.ndarray) -> None:
    """Set the lower triangle of `gram` to that of x xᵀ. On few rows, BLAS is far slower."""
    # Three rows by three at a time fill the registers. The last row stands in for missing ones.
    last = len(x) - 1
    for i in range(0, len(x), 3):
        j, k = min(i + 1, last), min(i + 2, last)
        for p in range(0, i + 1, 3):
            q, r = min(p + 1, last), min(p + 2, last)
            ip = iq = ir = jp = jq = jr = kp = kq = kr = 0.0
            for t in range(x.shape[1]):
                a, b, c, u, v, w = x[i, t], x[j, t], x[k, t], x[p, t], x[q, t], x[r, t]
                ip, iq, ir = ip + a * u, iq + a * v, ir + a * w
                jp, jq, jr = jp + b * u, jq + b * v, jr + b * w
                kp, kq, kr = kp + c * u, kq + c * v, kr + c * w
            gram[i, p], gram[i, q], gram[i, r] = ip, iq, ir
            gram[j, p], gram[j, q], gram[j, r] = jp, jq, jr
            gram[k, p], gram[k, q], gram[k, r] = kp, kq, kr


@kernel(fastmath=FAST_MATH, forceinline=True)
def invert_cholesky(gram: np.ndarray, inverse: np.ndarray) -> tuple[float, float, float]:
    """Fill `inverse` with lower-triangular W such that W G Wᵀ = I, by Gram-Schmidt.

    Return G's trace, and the sum and the largest of the squared norms of W's rows.
    """
    trace = total = largest = 0.0
    for row in range(len(gram)):
        energy = gram[row, row]
        for column in range(len(gram)):
            inverse[row, column] = column == row
        for earlier in range(row):
            overlap = 0.0
            for column in range(earlier + 1):
                overlap += inverse[earlier, column] * gram[row, column]
            for column in range(earlier + 1):
                inverse[row, column] -= overlap * inverse[earlier, column]
            energy -= overlap * overlap
        scale, square = 1 / np.sqrt(energy), 0.0
        for column in range(row + 1):
            inverse[row, column] *= scale
            square += inverse[row, column] ** 2
        trace, total, largest = trace + gram[row, row], total + square, max(largest, square)
    return trace, total, largest
