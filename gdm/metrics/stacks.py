"""Atoms of one shape, what is derived from them, and how two such stacks are cut into tiles."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from gdm.errors import InputError

# Values in one temporary array: enough to hide Python's overhead, few enough to stay in cache.
WORKSPACE = 2**19


@dataclass(frozen=True)
class Rules:
    """How two atoms are compared, whatever the ground. `gdm.atom_distances` explains each."""

    rank: int | None = None
    pad: bool = False
    shifts: bool = False

    def __post_init__(self) -> None:
        whole = isinstance(self.rank, Integral) and not isinstance(self.rank, bool)
        if self.rank is not None and not (whole and self.rank >= 1):
            raise InputError(f"rank must be a positive integer or None, not {self.rank!r}.")


class Stack:
    """Unit atoms, or orthonormal bases, as one (n, n_rows, n_times) float64 array."""

    def __init__(self, values: np.ndarray) -> None:
        self.values = values
        self._derived: dict[tuple, np.ndarray] = {}

    def derived(self, function: Callable[..., np.ndarray], *arguments: Any) -> np.ndarray:
        """Return `function(values, *arguments)`, which has a row for each atom. Computed once."""
        key = (function, *arguments)
        if key not in self._derived:
            self._derived[key] = in_batches(function, self.values, *arguments)
        return self._derived[key]


def spans(count: int, size: int) -> Iterator[slice]:
    """Cut `range(count)` into the fewest near-equal slices of at most `size`."""
    parts = -(-count // max(size, 1))
    return (slice(part * count // parts, (part + 1) * count // parts) for part in range(parts))


def in_batches(
    function: Callable[..., np.ndarray], values: np.ndarray, *arguments: Any
) -> np.ndarray:
    """Return `function(values, *arguments)` for a function that treats each row alone."""
    first, *others = spans(len(values), WORKSPACE // 8 // values[0].size)
    head = function(values[first], *arguments)
    if not others:
        return head
    result = np.empty((len(values), *head.shape[1:]), head.dtype)
    result[first] = head
    for batch in others:
        result[batch] = function(values[batch], *arguments)
    return result


def in_tiles(
    measure: Callable[[np.ndarray, np.ndarray], np.ndarray],
    x: np.ndarray,
    y: np.ndarray,
    pair_size: int,
) -> np.ndarray:
    """Return `measure(x, y)`, (..., len(x), len(y)), which needs `pair_size` values a pair.

    If `x is y`, only the upper tiles are measured, and a diagonal one gets the same object twice.
    """
    n_pairs = max(WORKSPACE // pair_size, 16)
    if len(x) * len(y) <= n_pairs:
        return measure(x, y)
    height = min(max(int(n_pairs**0.5), n_pairs // len(y)), len(x))
    width = height if x is y else n_pairs // height
    result = None
    for rows in spans(len(x), height):
        left = x[rows]
        for columns in spans(len(y), width):
            if x is y and columns.start < rows.start:
                continue
            tile = measure(left, left if x is y and rows == columns else y[columns])
            if result is None:
                result = np.empty((*tile.shape[:-2], len(x), len(y)))
            result[..., rows, columns] = tile
            if x is y:
                result[..., columns, rows] = tile.swapaxes(-1, -2)
    assert result is not None
    return result


def marked_pairs(
    marks: np.ndarray, x: np.ndarray, y: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the row and column indices of true `marks`, few enough at a time to gather x and y."""
    rows, columns = np.divmod(np.flatnonzero(marks), marks.shape[1])
    for batch in spans(len(rows), WORKSPACE // (x[0].size + y[0].size)):
        yield rows[batch], columns[batch]


def lengthened(values: np.ndarray, n_times: int) -> np.ndarray:
    """Return (n, n_rows, n_times) `values` with zeros appended."""
    padded = np.zeros((*values.shape[:2], n_times))
    padded[:, :, : values.shape[2]] = values
    return padded


def cross_products(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return x[i] @ y[j].T for all pairs by one GEMM, as (len(x), x_rows, len(y), y_rows)."""
    products = x.reshape(-1, x.shape[2]) @ y.reshape(-1, y.shape[2]).T
    return products.reshape(*x.shape[:2], *y.shape[:2])
