"""Singular values of many small matrices, 16 at a time in vector registers.

LAPACK spends most of its time on a small matrix waiting for one division or square root after
another. Here the same method, Golub and Kahan's, runs on 16 matrices in lockstep.
"""

from typing import Any

import numpy as np

from gdm.coding.lanes import WIDTH, aligned_zeros, if_above, load, magnitude, spread64, store
from gdm.compiled import kernel
from gdm.metrics.lockstep import (
    FLOOR,
    MAX_SWEEPS,
    converged,
    flushed,
    reflector,
    rotation,
    wilkinson_shift,
)

# LAPACK is quicker for matrices of more values than this.
LARGEST = 200**2
# The error allowed in a singular value.
TOLERANCE = 4e-15


def singular_values(products: np.ndarray) -> np.ndarray:
    """Return (k, n, m) descending singular values of (n, k, m, l) `cross_products`, for k ≤ l.

    The matrices' norms must be at most 1. Values are right to about 1e-14.
    """
    n, low, m, high = products.shape
    if low == 1:
        return np.sqrt(np.einsum("akbl,akbl->kab", products, products))
    values = np.empty((low, n, m))
    if low * high <= LARGEST and n * m >= WIDTH // 4:
        work = aligned_zeros((low + 2, high, WIDTH), np.float64)
        if _solve_all(products, work[:low], work[low:], values.reshape(low, -1)):
            return values
    return np.linalg.svd(products.swapaxes(1, 2), compute_uv=False).transpose(2, 0, 1).copy()


@kernel
def _solve_all(
    products: np.ndarray, matrix: np.ndarray, band: np.ndarray, values: np.ndarray
) -> bool:
    """Fill `values` (k, n m), and return whether all converged."""
    _, low, m, high = products.shape
    for first in range(0, values.shape[1], WIDTH):
        count = min(WIDTH, values.shape[1] - first)
        for row in range(low):
            for lane in range(WIDTH):
                i, j = divmod(np.uintp(first + min(lane, count - 1)), np.uintp(m))
                for column in range(high):
                    matrix[row, column, lane] = products[i, row, j, column]
        _bidiagonalise(matrix, band)
        if not _diagonalise(band, low):
            return False
        _sort(band, low)
        for row in range(low):
            for lane in range(count):
                values[row, first + lane] = band[0, row, lane]
    return True


@kernel
def _bidiagonalise(matrix: np.ndarray, band: np.ndarray) -> None:
    """Destroy a wide `matrix`. band[0] gets the diagonal of a bidiagonal form, band[1] the rest."""
    n_rows, n_columns, _ = matrix.shape
    zero = spread64(0)
    for k in range(n_rows):
        # Reflect from the right to clear row k beyond the diagonal. On the way, sum each column's
        # overlap with column k into band[1], whose places after k are still free.
        energy = zero
        for column in range(k, n_columns):
            energy += load(matrix, k, column) * load(matrix, k, column)
            store(zero, band, 1, column)
        norm, head, scale = reflector(load(matrix, k, k), energy)
        store(norm, band, 0, k)
        store(head, matrix, k, k)
        for row in range(k + 1, n_rows):
            overlap = zero
            for column in range(k, n_columns):
                overlap += load(matrix, row, column) * load(matrix, k, column)
            overlap = overlap * scale
            leading = load(matrix, row, k) - overlap * head
            for column in range(k, n_columns):
                entry = load(matrix, row, column) - overlap * load(matrix, k, column)
                store(entry, matrix, row, column)
                store(load(band, 1, column) + entry * leading, band, 1, column)
        if k + 1 < n_rows:
            _clear_column(matrix, band, k)


@kernel
def _clear_column(matrix: np.ndarray, band: np.ndarray, k: int) -> None:
    """Reflect from the left to clear column k below the subdiagonal, given its overlaps."""
    n_rows, n_columns, _ = matrix.shape
    first = load(matrix, k + 1, k)
    norm, head, scale = reflector(first, load(band, 1, k))
    store(norm, band, 1, k)
    store(head, matrix, k + 1, k)
    for column in range(k + 1, n_columns):
        overlap = load(band, 1, column) + (head - first) * load(matrix, k + 1, column)
        store(overlap * scale, band, 1, column)
    for row in range(n_rows - 1, k, -1):
        leading = load(matrix, row, k)
        for column in range(k + 1, n_columns):
            store(load(matrix, row, column) - leading * load(band, 1, column), matrix, row, column)


@kernel
def _diagonalise(band: np.ndarray, size: int) -> bool:
    """Leave the singular values, with any signs, in band[0]. Return whether they converged."""
    for last in range(size - 1, 0, -1):
        sweeps = 0
        while not converged(band, last, TOLERANCE):
            if (sweeps := sweeps + 1) > MAX_SWEEPS:
                return False
            _sweep(band, last)
    return True


@kernel
def _sweep(band: np.ndarray, last: int) -> None:
    """Take one implicit QR step on band[:, :last + 1], chasing the bulge from top to bottom."""
    above, corner, upper = load(band, 0, last - 1), load(band, 0, last), load(band, 1, last - 1)
    shift = wilkinson_shift(above * above + upper * upper, corner * corner, upper * corner)
    zero = spread64(0)
    diagonal, upper = _floored(load(band, 0, 0)), flushed(load(band, 1, 0), TOLERANCE)
    keep = bulge = link = zero
    for k in range(last):
        # A zero above the diagonal splits the matrix, and a new bulge starts below it.
        keep = if_above(link, zero, keep, diagonal * diagonal - shift)
        bulge = if_above(link, zero, bulge, diagonal * upper)
        cosine, sine, length = rotation(keep, bulge)
        if k:
            store(if_above(link, zero, length, zero), band, 1, k - 1)
        link = magnitude(flushed(load(band, 1, k), TOLERANCE))
        below = _floored(load(band, 0, k + 1))
        keep, upper = cosine * diagonal + sine * upper, cosine * upper - sine * diagonal
        bulge, below = sine * below, cosine * below
        cosine, sine, length = rotation(keep, bulge)
        store(length, band, 0, k)
        keep, diagonal = cosine * upper + sine * below, cosine * below - sine * upper
        upper = flushed(load(band, 1, k + 1), TOLERANCE) if k + 1 < last else zero
        bulge, upper = sine * upper, cosine * upper
    store(keep, band, 1, last - 1)
    store(diagonal, band, 0, last)


@kernel
def _sort(band: np.ndarray, size: int) -> None:
    """Replace band[0] by its magnitudes in descending order."""
    for k in range(size):
        value = magnitude(load(band, 0, k))
        for earlier in range(k):
            other = load(band, 0, earlier)
            store(if_above(value, other, value, other), band, 0, earlier)
            value = if_above(value, other, other, value)
        store(value, band, 0, k)


@kernel
def _floored(x: Any) -> Any:
    """A QR sweep would lose its shift at a diagonal entry of zero."""
    return if_above(x * x, spread64(FLOOR**2), x, spread64(FLOOR))
