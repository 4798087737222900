"""The chordal distance at the speed of a matrix product."""

import functools

import numpy as np

from gdm.metrics.angles import residuals
from gdm.metrics.euclidean import from_inner_products, inner_products
from gdm.metrics.stacks import Rules, Stack, cross_products, in_batches, in_tiles, spans

# Projectors are kept if at most this many times the size of their bases; larger ones are built
# and used in bands of about BAND_VALUES values.
KEPT_SIZE = 4
BAND_VALUES = 2**22


def chordal(a: Stack, b: Stack, rules: Rules) -> np.ndarray:
    """‖sin θ‖₂ = √(k − ‖UᵀW‖²), between bases of ranks k ≤ l."""
    x, y = a.values, b.values
    (n_x, low, n_times), (n_y, high, _) = x.shape, y.shape
    # Building a projector costs about as much as using it 3 k times.
    building = 3 * (n_x * low + n_y * high) / (n_x * n_y)
    if projector_size(n_times) * (1 + building) < low * high * n_times:
        overlaps = _projector_products(a, b)
    else:
        overlaps = in_tiles(_squared_cross_products, x, y, low * high)
    overlaps *= 0.5
    distances = from_inner_products(overlaps, x, y, residuals, low / 2, low / 2)
    return np.sqrt(distances**2 + (high - low)) if rules.pad and high > low else distances


def projector_size(n_times: int) -> int:
    """Return the number of values in a projector's upper triangle."""
    return n_times * (n_times + 1) // 2


def _squared_cross_products(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    products = cross_products(x, y)
    squares = np.einsum("akj,akj->aj", *[products.reshape(*x.shape[:2], -1)] * 2)
    return (squares.reshape(-1, y.shape[1]) @ np.ones(y.shape[1])).reshape(len(x), len(y))


def _projector_products(a: Stack, b: Stack) -> np.ndarray:
    """Return ‖UᵀW‖² as the inner product of the projectors UUᵀ and WWᵀ."""
    n_times = a.values.shape[2]
    if projector_size(n_times) <= KEPT_SIZE * a.values[0].size:
        return inner_products(a.derived(_band, 0, n_times), b.derived(_band, 0, n_times))
    total = np.zeros((len(a.values), len(b.values)))
    for rows in spans(n_times, max(BAND_VALUES // (max(total.shape) * n_times), 16)):
        x = in_batches(_band, a.values, rows.start, rows.stop)
        y = x if a is b else in_batches(_band, b.values, rows.start, rows.stop)
        total += inner_products(x, y)
    return total


def _band(bases: np.ndarray, start: int, stop: int) -> np.ndarray:
    """Return some rows of each projector's upper triangle, weighted to keep inner products."""
    rows = np.ascontiguousarray(bases[:, :, start:stop].mT) @ bases[:, :, start:]
    upper, weights = _triangle(*rows.shape[1:])
    packed = rows.reshape(len(bases), -1).take(upper, axis=1)
    packed *= weights
    return packed


@functools.lru_cache(maxsize=4)
def _triangle(height: int, width: int) -> tuple[np.ndarray, np.ndarray]:
    rows, columns = np.triu_indices(height, m=width)
    return rows * width + columns, np.where(rows == columns, 1, np.sqrt(2))
