"""Eigenpairs of many small Gram matrices, 16 at a time in vector registers.

As in `singular`, the textbook method runs in lockstep: Householder's reduction, then QR sweeps.
"""

import numpy as np

from gdm.coding.lanes import WIDTH, aligned_zeros, if_above, load, spread64, store
from gdm.compiled import kernel
from gdm.metrics.lockstep import (
    MAX_SWEEPS,
    converged,
    flushed,
    reflector,
    rotation,
    wilkinson_shift,
)

# With fewer rows, LAPACK takes a few microseconds, which would not repay the seconds of compiling
# this. With more, it is the quicker.
SMALLEST, LARGEST = 9, 96
# The error allowed in an eigenvalue, at trace 1.
TOLERANCE = 1e-16
# The rows of `band`: the tridiagonal form, each reflector's scale, and room for one vector.
DIAGONAL, BESIDE, SCALE, SPARE = range(4)


def eigenpairs(grams: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return Gram matrices' eigenvalues, descending and scaled to sum to 1, and vectors as rows.

    Only the lower triangles are read.
    """
    count, size, _ = grams.shape
    if SMALLEST <= size <= LARGEST and count >= max(WIDTH // 4, size // 8):
        values, vectors = np.empty((count, size)), np.empty(grams.shape)
        work = aligned_zeros((size + 4, size, WIDTH), np.float64)
        if _solve_all(grams, work[:size], work[size:], values, vectors):
            return values, vectors
    values, vectors = np.linalg.eigh(grams)
    return values[:, ::-1] / values.sum(axis=1, keepdims=True), vectors.mT[:, ::-1].copy()


@kernel
def _solve_all(
    grams: np.ndarray, matrix: np.ndarray, band: np.ndarray, values: np.ndarray, vectors: np.ndarray
) -> bool:
    """Fill `values` and `vectors`, and return whether all converged."""
    size = len(matrix)
    for first in range(0, len(grams), WIDTH):
        count = min(WIDTH, len(grams) - first)
        for lane in range(WIDTH):
            gram, trace = grams[first + min(lane, count - 1)], 0.0
            for row in range(size):
                trace += gram[row, row]
            for row in range(size):
                for column in range(row + 1):
                    matrix[column, row, lane] = gram[row, column] * (1 / trace)
        _tridiagonalise(matrix, band)
        _multiply_reflectors(matrix, band)
        for last in range(size - 1, 0, -1):
            sweeps = 0
            while not converged(band, last, TOLERANCE):
                if (sweeps := sweeps + 1) > MAX_SWEEPS:
                    return False
                _sweep(matrix, band, last)
        for lane in range(count):
            _copy_in_order(matrix, band, lane, values[first + lane], vectors[first + lane])
    return True


@kernel
def _tridiagonalise(matrix: np.ndarray, band: np.ndarray) -> None:
    """Reduce the upper triangle to `band`, leaving reflector k to the right of the diagonal."""
    size, zero = len(matrix), spread64(0)
    for k in range(size - 1):
        energy = zero
        for column in range(k + 1, size):
            energy += load(matrix, k, column) * load(matrix, k, column)
            store(zero, band, SPARE, column)
        norm, head, scale = reflector(load(matrix, k, k + 1), energy)
        store(if_above(head, zero, zero - norm, norm), band, BESIDE, k)
        store(scale, band, SCALE, k)
        store(head, matrix, k, k + 1)
        _reflect_both_sides(matrix, band, k)
    for k in range(size):
        store(load(matrix, k, k), band, DIAGONAL, k)


@kernel(inline="always")
def _reflect_both_sides(matrix: np.ndarray, band: np.ndarray, k: int) -> None:
    """With p = s A v and w = p − (s vᵀp / 2) v, the reflected A is A − v wᵀ − w vᵀ."""
    size, scale, overlap = len(matrix), load(band, SCALE, k), spread64(0)
    for row in range(k + 1, size):
        v = load(matrix, k, row)
        p = load(band, SPARE, row) + load(matrix, row, row) * v
        for column in range(row + 1, size):
            p += load(matrix, row, column) * load(matrix, k, column)
            store(load(band, SPARE, column) + load(matrix, row, column) * v, band, SPARE, column)
        store(p * scale, band, SPARE, row)
        overlap += p * scale * v
    overlap = overlap * scale * spread64(0.5)
    for row in range(size - 1, k, -1):
        v = load(matrix, k, row)
        w = load(band, SPARE, row) - overlap * v
        store(w, band, SPARE, row)
        for column in range(row, size):
            entry = load(matrix, row, column) - v * load(band, SPARE, column)
            store(entry - w * load(matrix, k, column), matrix, row, column)


@kernel
def _multiply_reflectors(matrix: np.ndarray, band: np.ndarray) -> None:
    """Replace the reflectors by their product, whose rows are the tridiagonal form's basis."""
    size, zero = len(matrix), spread64(0)
    for k in range(size - 1, -1, -1):
        for row in range(k + 1, size):
            overlap = zero
            for column in range(k + 1, size):
                overlap += load(matrix, row, column) * load(matrix, k, column)
            overlap = overlap * load(band, SCALE, k)
            for column in range(k + 1, size):
                entry = load(matrix, row, column) - overlap * load(matrix, k, column)
                store(entry, matrix, row, column)
        for other in range(k + 1, size):
            store(zero, matrix, k, other)
            store(zero, matrix, other, k)
        store(spread64(1), matrix, k, k)


@kernel
def _sweep(matrix: np.ndarray, band: np.ndarray, last: int) -> None:
    """Take one QR step on band[:, :last + 1], and rotate the basis with it.

    The shift is explicit, so it reaches past any zero that splits some lane's matrix.
    """
    above, corner = load(band, DIAGONAL, last - 1), load(band, DIAGONAL, last)
    shift = wilkinson_shift(above, corner, flushed(load(band, BESIDE, last - 1), TOLERANCE))
    pivot, cosine, sine = load(band, DIAGONAL, 0) - shift, spread64(1), spread64(0)
    for k in range(last):
        beside, below = flushed(load(band, BESIDE, k), TOLERANCE), load(band, DIAGONAL, k + 1)
        upper, kept, earlier_sine = cosine * beside, cosine * pivot, sine
        cosine, sine, length = rotation(pivot, beside)
        if k:
            store(earlier_sine * length, band, BESIDE, k - 1)
        store(kept + sine * (cosine * upper + sine * (below - shift)) + shift, band, DIAGONAL, k)
        pivot = cosine * (below - shift) - sine * upper
        for column in range(len(matrix)):
            x, y = load(matrix, k, column), load(matrix, k + 1, column)
            store(cosine * x + sine * y, matrix, k, column)
            store(cosine * y - sine * x, matrix, k + 1, column)
    store(sine * pivot, band, BESIDE, last - 1)
    store(cosine * pivot + shift, band, DIAGONAL, last)


@kernel(inline="always")
def _copy_in_order(
    matrix: np.ndarray, band: np.ndarray, lane: int, values: np.ndarray, vectors: np.ndarray
) -> None:
    for k in range(len(values)):
        value, place = band[DIAGONAL, k, lane], 0
        for other in range(len(values)):
            rival = band[DIAGONAL, other, lane]
            place += (rival > value) | (rival == value) & (other < k)
        values[place] = value
        for column in range(len(values)):
            vectors[place, column] = matrix[k, column, lane]
