"""Atoms of one shape, what is derived from them, and how two such stacks are cut into tiles."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from gdm.coding.lanes import WIDTH
from gdm.compiled import FAST_MATH, kernel
from gdm.errors import InputError

# Values in one temporary array: enough to hide Python's overhead, few enough to stay in cache.
WORKSPACE = 2**19
# Atoms that are prepared together have about this many values.
BATCH = WORKSPACE // 8


@dataclass(slots=True)
class Rules:
    """How two atoms are compared, whatever the ground. `gdm.atom_distances` explains each."""

    rank: int | None = None
    pad: bool = False
    shifts: bool = False

    def __post_init__(self) -> None:
        if (rank := self.rank) is None:
            return
        if isinstance(rank, bool) or not isinstance(rank, Integral) or rank < 1:
            raise InputError(f"rank must be a positive integer or None, not {rank!r}.")


class Stack:
    """Unit atoms, or orthonormal bases, of one (n, n_rows, n_times) `shape`, in float64.

    Item i is `raw[i] * scales[i]`. Grounds that can scale afterwards, or ignore scale, use `raw`
    and save a copy.
    """

    def __init__(self, raw: np.ndarray, scales: np.ndarray | None = None) -> None:
        self.raw, self.scales, self.shape = raw, scales, raw.shape
        self._values = raw if scales is None else None
        self._derived: dict[tuple, np.ndarray] = {}

    @property
    def values(self) -> np.ndarray:
        if self._values is None:
            assert self.scales is not None
            self._values = self.raw * self.scales[:, None, None]
        return self._values

    def derived(self, function: Callable[..., np.ndarray], *arguments: Any) -> np.ndarray:
        """Return `function(raw, *arguments)`, which has a row for each atom. Computed once."""
        key = (function, *arguments)
        if key not in self._derived:
            self._derived[key] = in_batches(function, self.raw, *arguments)
        return self._derived[key]


def unit_stack(atoms: np.ndarray) -> Stack:
    """Return non-zero atoms at Frobenius norm 1. Even `raw` has norms from 1e-30 to 1e30."""
    atoms, scales = atoms.astype(np.float64, copy=False), np.empty(len(atoms))
    if _invert_norms(atoms.reshape(len(atoms), -1), scales):
        return Stack(atoms, scales)
    return unit_stack(atoms / np.abs(atoms).max(axis=(1, 2), keepdims=True))


@kernel(fastmath=FAST_MATH)
def _invert_norms(rows: np.ndarray, scales: np.ndarray) -> bool:
    moderate = True
    for row in range(len(rows)):
        energy = 0.0
        for column in range(rows.shape[1]):
            energy += rows[row, column] ** 2
        scales[row] = 1 / np.sqrt(energy)
        moderate &= 1e-60 < energy < 1e60
    return moderate


def spans(count: int, size: int) -> Iterator[slice]:
    """Cut `range(count)` into the fewest near-equal slices of at most `size`."""
    parts = -(-count // max(size, 1))
    return (slice(part * count // parts, (part + 1) * count // parts) for part in range(parts))


def batches(count: int, item_size: int) -> Iterator[slice]:
    """Cut `range(count)` into batches to prepare together, which fill whole groups of lanes."""
    fitting = BATCH // item_size
    step = max(fitting - fitting % WIDTH, WIDTH if WIDTH * item_size <= WORKSPACE else 1)
    return (slice(start, start + step) for start in range(0, count, step))


def in_batches(
    function: Callable[..., np.ndarray], values: np.ndarray, *arguments: Any
) -> np.ndarray:
    """Return `function(values, *arguments)` for a function that treats each row alone."""
    if values.size <= BATCH:
        return function(values, *arguments)
    first, *others = batches(len(values), values[0].size)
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
    (n_x, x_rows, n_times), (n_y, y_rows, _) = x.shape, y.shape
    return (x.reshape(-1, n_times) @ y.reshape(-1, n_times).T).reshape(n_x, x_rows, n_y, y_rows)
