"""Gram matrices of atoms' rows, and the inverse Cholesky factors that whiten those rows."""

import numpy as np

from gdm.compiled import FAST_MATH, kernel

# A Gram matrix of trace 1 gives a basis to 1e-9 if its eigenvalues drop this much after the last
# one kept.
GRAM_GAP = 1e-7
# A step that magnifies rounding more than this, against orthogonal rows, is followed by another.
MILD_GAIN = 16


def orthonormalised(atoms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return bases of the atoms' rows, and ranks: full, or 0 if ill conditioned or extreme."""
    bases, gains = whitened(atoms)
    if max(gains.tolist()) < MILD_GAIN:
        return bases, np.array([atoms.shape[1]] * len(atoms))
    if (rough := (gains >= MILD_GAIN) & (gains < np.inf)).any():
        bases[rough] = whitened(bases[rough])[0]
    return bases, (gains < np.inf) * atoms.shape[1]


def whitened(atoms: np.ndarray, ridge: float = 0.0) -> tuple[np.ndarray, np.ndarray]:
    """Whiten the rows of each atom, with `ridge` times the mean eigenvalue added to all of them.

    Also return by how much that magnifies rounding, or infinity if it could spoil a basis.
    """
    atoms = np.ascontiguousarray(atoms, np.float64)
    count, size, _ = atoms.shape
    whiteners, gains = np.empty((count, size, size)), np.empty(count)
    _fill_whiteners(atoms, ridge, np.empty((size, size)), whiteners, gains)
    return whiteners @ atoms, gains


@kernel(fastmath=FAST_MATH)
def _fill_whiteners(
    atoms: np.ndarray, ridge: float, gram: np.ndarray, whiteners: np.ndarray, gains: np.ndarray
) -> None:
    size = len(gram)
    for atom in range(len(atoms)):
        fill_gram(atoms[atom], gram)
        trace = 0.0
        for row in range(size):
            trace += gram[row, row]
        total, largest = _invert_cholesky(gram, ridge * trace / size, whiteners[atom])
        # The inverse's squared norm bounds the least eigenvalue's reciprocal. NaN fails both tests.
        usable = 1e-200 < trace < 1e200 and total * trace < 1e30
        gains[atom] = largest * trace / size if usable and total * trace < 1 / GRAM_GAP else np.inf
        for row in range(0 if usable else size):
            for column in range(size):
                whiteners[atom, row, column] = 0.0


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


@kernel(inline="always")
def _invert_cholesky(gram: np.ndarray, shift: float, inverse: np.ndarray) -> tuple[float, float]:
    """Fill `inverse` with lower-triangular W such that W (G + shift I) Wᵀ = I, by Gram-Schmidt.

    Return the sum and the largest of the squared norms of W's rows.
    """
    total = largest = 0.0
    for row in range(len(gram)):
        energy = gram[row, row] + shift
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
        total, largest = total + square, max(largest, square)
    return total, largest
