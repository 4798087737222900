"""Making an atom's rows orthonormal by the inverse Cholesky factor of their Gram matrix."""

import numpy as np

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
            np.dot(atom, atom.T, gram)
            trace, total, largest = _invert_cholesky(gram, inverse)
            # The inverse's squared norm bounds the least eigenvalue's reciprocal. NaN fails too.
            if not (1e-200 < trace < 1e200 and total * trace < 1 / GRAM_GAP):
                ranks[index] = 0
                n_declined += 1
                break
            np.dot(inverse, atom, white)
            for row in range(n_rows):
                for time in range(n_times):
                    atom[row, time] = white[row, time]
            if largest * trace < MILD_GAIN * n_rows:
                break
    return n_declined


def ridged_whiteners(grams: np.ndarray, ridge: float) -> np.ndarray:
    """Return each inverse Cholesky factor, after adding `ridge` times the mean eigenvalue."""
    ridged, whiteners = grams.copy(), np.empty(grams.shape)
    diagonals = ridged.reshape(len(grams), -1)[:, :: grams.shape[1] + 1]
    diagonals += ridge * diagonals.mean(axis=1, keepdims=True)
    _invert_all(ridged, whiteners)
    return whiteners


@kernel
def _invert_all(grams: np.ndarray, inverses: np.ndarray) -> None:
    for index in range(len(grams)):
        _invert_cholesky(grams[index], inverses[index])


@kernel(fastmath=FAST_MATH, forceinline=True)
def _invert_cholesky(gram: np.ndarray, inverse: np.ndarray) -> tuple[float, float, float]:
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
