"""Singular values of many small matrices, 16 at a time in vector registers.

LAPACK spends most of its time on a small matrix waiting for one division or square root after
another. Here the same method, Golub and Kahan's, runs on 16 matrices in lockstep.
"""

from typing import Any

import numpy as np

from gdm.coding.lanes import WIDTH, if_above, load, spread64, sqrt, store
from gdm.compiled import kernel

# LAPACK is quicker for matrices of more values than this.
LARGEST = 200**2
# The matrices have norms of at most 1, so these are absolute: the error allowed in a singular
# value, and the least diagonal entry through which a QR sweep still carries its shift.
TOLERANCE = 4e-15
FLOOR = 1e-30
MAX_SWEEPS = 40


def singular_values(products: np.ndarray) -> np.ndarray:
    """Return (k, n, m) descending singular values of (n, k, m, l) `cross_products`, for k ≤ l.

    The matrices' norms must be at most 1. Values are right to about 1e-14.
    """
    n, low, m, high = products.shape
    if low == 1:
        return np.sqrt(np.einsum("akbl,akbl->kab", products, products))
    values = np.full((low, n * m), np.nan)
    if low * high <= LARGEST and n * m >= WIDTH // 4:
        _solve_all(products, _aligned(low, high), _aligned(2, high), values)
    rows, columns = np.divmod(unsolved := np.flatnonzero(np.isnan(values[0])), m)
    if len(unsolved):
        values[:, unsolved] = np.linalg.svd(products[rows, :, columns], compute_uv=False).T
    return values.reshape(low, n, m)


def _aligned(n_rows: int, n_columns: int) -> np.ndarray:
    """Return zeroed lanes that start on a cache line, so that no load straddles two."""
    size = n_rows * n_columns * WIDTH
    memory = np.zeros(size + 8)
    return memory[-memory.ctypes.data % 64 // 8 :][:size].reshape(n_rows, n_columns, WIDTH)


@kernel
def _solve_all(
    products: np.ndarray, matrix: np.ndarray, band: np.ndarray, values: np.ndarray
) -> None:
    """Fill `values` (k, n m), except for a group of matrices that does not converge."""
    _, low, m, high = products.shape
    for first in range(0, values.shape[1], WIDTH):
        count = min(WIDTH, values.shape[1] - first)
        for row in range(low):
            for lane in range(WIDTH):
                i, j = divmod(np.uintp(first + min(lane, count - 1)), np.uintp(m))
                for column in range(high):
                    matrix[row, column, lane] = products[i, row, j, column]
        _bidiagonalise(matrix, band)
        if _diagonalise(band, low):
            _sort(band, low)
            for row in range(low):
                for lane in range(count):
                    values[row, first + lane] = band[0, row, lane]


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
        norm, head, scale = _reflector(load(matrix, k, k), energy)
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
    norm, head, scale = _reflector(first, load(band, 1, k))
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
def _reflector(first: Any, energy: Any) -> Any:
    """For a vector x, return ‖x‖, v[0] and s such that I − s v vᵀ clears x[1:] = v[1:]."""
    zero, norm = spread64(0), sqrt(energy)
    head = if_above(first, zero, first + norm, first - norm)
    scale = if_above(norm, spread64(FLOOR), spread64(1) / (norm * _magnitude(head)), zero)
    return norm, head, scale


@kernel
def _diagonalise(band: np.ndarray, size: int) -> bool:
    """Leave the singular values, with any signs, in band[0]. Return whether they converged."""
    for last in range(size - 1, 0, -1):
        for sweep in range(MAX_SWEEPS + 1):
            unconverged = False
            for lane in range(WIDTH):
                unconverged |= not abs(band[1, last - 1, lane]) < TOLERANCE
            if not unconverged:
                break
            if sweep == MAX_SWEEPS:
                return False
            _sweep(band, last)
    return True


@kernel
def _sweep(band: np.ndarray, last: int) -> None:
    """Take one implicit QR step on band[:, :last + 1], chasing the bulge from top to bottom."""
    zero, shift = spread64(0), _shift(band, last)
    diagonal, upper = _floored(load(band, 0, 0)), _flushed(load(band, 1, 0))
    keep = bulge = link = zero
    for k in range(last):
        # A zero above the diagonal splits the matrix, and a new bulge starts below it.
        keep = if_above(link, zero, keep, diagonal * diagonal - shift)
        bulge = if_above(link, zero, bulge, diagonal * upper)
        cosine, sine, length = _rotation(keep, bulge)
        if k:
            store(if_above(link, zero, length, zero), band, 1, k - 1)
        link, below = _magnitude(_flushed(load(band, 1, k))), _floored(load(band, 0, k + 1))
        keep, upper = cosine * diagonal + sine * upper, cosine * upper - sine * diagonal
        bulge, below = sine * below, cosine * below
        cosine, sine, length = _rotation(keep, bulge)
        store(length, band, 0, k)
        keep, diagonal = cosine * upper + sine * below, cosine * below - sine * upper
        upper = _flushed(load(band, 1, k + 1)) if k + 1 < last else zero
        bulge, upper = sine * upper, cosine * upper
    store(keep, band, 1, last - 1)
    store(diagonal, band, 0, last)


@kernel
def _shift(band: np.ndarray, last: int) -> Any:
    """Return Wilkinson's shift, from the last two rows of B Bᵀ."""
    above, corner, upper = load(band, 0, last - 1), load(band, 0, last), load(band, 1, last - 1)
    zero, coupling = spread64(0), upper * corner * upper * corner
    gap = (above * above + upper * upper - corner * corner) * spread64(0.5)
    root = sqrt(gap * gap + coupling) + spread64(FLOOR**4)
    return corner * corner - coupling / if_above(gap, zero, gap + root, gap - root)


@kernel
def _rotation(keep: Any, clear: Any) -> Any:
    keep = keep + spread64(FLOOR**5)  # Two zeros give the identity.
    length = sqrt(keep * keep + clear * clear)
    inverse = spread64(1) / length
    return keep * inverse, clear * inverse, length


@kernel
def _sort(band: np.ndarray, size: int) -> None:
    """Replace band[0] by its magnitudes in descending order."""
    for k in range(size):
        value = _magnitude(load(band, 0, k))
        for earlier in range(k):
            other = load(band, 0, earlier)
            store(if_above(value, other, value, other), band, 0, earlier)
            value = if_above(value, other, other, value)
        store(value, band, 0, k)


@kernel
def _magnitude(x: Any) -> Any:
    negated = spread64(0) - x
    return if_above(x, negated, x, negated)


@kernel
def _floored(x: Any) -> Any:
    return if_above(x * x, spread64(FLOOR**2), x, spread64(FLOOR))


@kernel
def _flushed(x: Any) -> Any:
    return if_above(x * x, spread64(TOLERANCE**2 / 4), x, spread64(0))
