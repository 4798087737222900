"""Distances that follow from inner products, so that all pairs cost one matrix product."""

from collections.abc import Callable

import numpy as np

from gdm.compiled import kernel
from gdm.metrics.stacks import marked_pairs

# A squared distance under this share of the squared norms has lost half its digits.
CANCELLED = 1e-8

Differences = Callable[[np.ndarray, np.ndarray], np.ndarray]


def euclidean(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return ‖x[i] − y[j]‖ for all pairs of items, which may be matrices."""
    squares = [np.einsum("ad,ad->a", flat, flat) for flat in (_flat(x), _flat(y))]
    return from_inner_products(inner_products(x, y), x, y, np.subtract, *squares)


def inner_products(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return ⟨x[i], y[j]⟩ for all pairs. NumPy does half the work if `x is y`."""
    return _flat(x) @ _flat(y).T


def from_inner_products(
    products: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    differences: Differences,
    x_squares: np.ndarray | float = 1.0,
    y_squares: np.ndarray | float = 1.0,
) -> np.ndarray:
    """Overwrite `products` with √(x_squares + y_squares − 2 products), and return it.

    That formula cancels near 0, so there the distance is the norm of `differences(x[i], y[j])`.
    """
    n_cancelled = _take_roots(products, np.full(len(x), x_squares), np.full(len(y), y_squares))
    if x is y:
        n_cancelled -= np.count_nonzero(products.diagonal() < 0)
        np.fill_diagonal(products, 0)
    if n_cancelled:
        for rows, columns in marked_pairs(products < 0, x, y):
            gaps = _flat(differences(x[rows], y[columns]))
            products[rows, columns] = np.sqrt(np.einsum("ad,ad->a", gaps, gaps))
    return products


def _flat(items: np.ndarray) -> np.ndarray:
    return items.reshape(len(items), -1)


@kernel
def _take_roots(products: np.ndarray, x_squares: np.ndarray, y_squares: np.ndarray) -> int:
    """Overwrite products with distances, or with −1 where those cancel. Return how many do."""
    count = 0
    for row in range(products.shape[0]):
        x_square = x_squares[row]
        for column in range(products.shape[1]):
            total = x_square + y_squares[column]
            square = total - 2 * products[row, column]
            cancelled = square < CANCELLED * total
            count += cancelled
            root = np.sqrt(abs(square))
            products[row, column] = -1.0 if cancelled else root
    return count
