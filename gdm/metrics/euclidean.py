"""Distances that follow from inner products, so that all pairs cost one matrix product."""

import functools
from collections.abc import Callable

import numpy as np

from gdm.compiled import kernel
from gdm.metrics.stacks import Stack, marked_pairs

# A squared distance under this share of the squared norms has lost half its digits.
CANCELLED = 1e-8

Differences = Callable[[np.ndarray, np.ndarray], np.ndarray]


def euclidean(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return ‖x[i] − y[j]‖ for all pairs of rows."""
    distances = x @ y.T
    n_cancelled = _take_roots(distances, np.vecdot(x, x), np.vecdot(y, y))
    if n_cancelled:
        a = Stack(x)
        _recompute(distances, n_cancelled, a, a if x is y else Stack(y), np.subtract)
    return distances


def inner_products(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return ⟨x[i], y[j]⟩ for all pairs of items. NumPy does half the work if `x is y`."""
    return x.reshape(len(x), -1) @ y.reshape(len(y), -1).T


def packed_triangles(rows: np.ndarray) -> np.ndarray:
    """Flatten the first rows of symmetric matrices' upper triangles, keeping inner products."""
    upper, weights = _triangle(*rows.shape[1:])
    packed = rows.reshape(len(rows), -1).take(upper, axis=1)
    packed *= weights
    return packed


def from_correlations(
    products: np.ndarray,
    a: Stack,
    b: Stack,
    differences: Differences,
    *,
    signed: bool = True,
    most: float = 1.0,
    gain: float = 2.0,
) -> np.ndarray:
    """Overwrite `products` with √(gain (most − c)), and return it.

    c is a product of `raw` items times their `scales` or, unless `signed`, its magnitude. The
    formula cancels near 0, so there the distance is the norm of the items' `differences`.
    """
    if n_cancelled := _take_chords(products, a.scales, b.scales, signed, most, gain):
        _recompute(products, n_cancelled, a, b, differences)
    return products


@functools.lru_cache(maxsize=4)
def _triangle(height: int, width: int) -> tuple[np.ndarray, np.ndarray]:
    rows, columns = np.triu_indices(height, m=width)
    return rows * width + columns, np.where(rows == columns, 1, np.sqrt(2))


def _recompute(
    distances: np.ndarray, n_cancelled: int, a: Stack, b: Stack, differences: Differences
) -> None:
    if a is b:
        n_cancelled -= int(np.count_nonzero(distances.diagonal() < 0))
        np.fill_diagonal(distances, 0)
    if n_cancelled:
        for rows, columns in marked_pairs(distances < 0, a.raw, b.raw):
            gaps = differences(a.values[rows], b.values[columns]).reshape(len(rows), -1)
            distances[rows, columns] = np.sqrt(np.vecdot(gaps, gaps))


# These overwrite products with distances, or with −1 where those cancel, and return how many do.
@kernel
def _take_roots(products: np.ndarray, x_squares: np.ndarray, y_squares: np.ndarray) -> int:
    count = 0
    for row in range(products.shape[0]):
        x_square = x_squares[row]
        for column in range(products.shape[1]):
            total = x_square + y_squares[column]
            products[row, column] = root = _root(total - 2 * products[row, column], total)
            count += root < 0
    return count


@kernel
def _take_chords(
    products: np.ndarray,
    x_scales: np.ndarray | None,
    y_scales: np.ndarray | None,
    signed: bool,
    most: float,
    gain: float,
) -> int:
    count = 0
    for row in range(products.shape[0]):
        x_scale = 1.0 if x_scales is None else x_scales[row]
        for column in range(products.shape[1]):
            value = products[row, column] * x_scale
            value *= 1.0 if y_scales is None else y_scales[column]
            square = gain * (most - (value if signed else abs(value)))
            products[row, column] = root = _root(square, gain * most)
            count += root < 0
    return count


@kernel(inline="always")
def _root(square: float, total: float) -> float:
    root = np.sqrt(abs(square))
    return -1.0 if square < CANCELLED * total else root
