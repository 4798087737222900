"""The chordal distance at the speed of a matrix product."""

import numpy as np

from gdm.compiled import kernel
from gdm.metrics.angles import residuals
from gdm.metrics.euclidean import from_correlations, inner_products, packed_triangles
from gdm.metrics.lags import least_over_lags, least_over_row_lags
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
    distances = from_correlations(overlaps, a, b, residuals, most=float(low), gain=1.0)
    return _padded(distances, high - low, rules)


def lagged_chordal(a: Stack, b: Stack, rules: Rules) -> np.ndarray:
    """The least chordal distance over all lags.

    A lag moves a projector along its diagonals, so ‖UᵀW‖² is their cross-correlation. Long, thin
    bases are correlated row by row instead.
    """
    x, y = sorted((a, b), key=lambda bases: bases.shape[1])
    low, (shortest, longest) = x.shape[1], sorted((x.shape[2], y.shape[2]))

    def diagonals(bases: np.ndarray) -> np.ndarray:
        return in_batches(_diagonals, bases, shortest)

    if projector_size(longest) > KEPT_SIZE * low * longest:
        least = least_over_row_lags(x, y, residuals)
    else:
        least = least_over_lags(x, y, residuals, signed=True, series=diagonals, most=low / 2)
    return _padded(least if x is a else least.T, y.shape[1] - low, rules)


def projector_size(n_times: int) -> int:
    """Return the number of values in a projector's upper triangle."""
    return n_times * (n_times + 1) // 2


def _padded(distances: np.ndarray, n_right_angles: int, rules: Rules) -> np.ndarray:
    return np.sqrt(distances**2 + n_right_angles) if rules.pad and n_right_angles else distances


def _diagonals(bases: np.ndarray, count: int) -> np.ndarray:
    """Return each projector's first diagonals as rows, weighted to halve inner products."""
    n_times = bases.shape[2]
    # Read in rows one longer, a projector padded with zeros has its diagonals as columns.
    padded = np.zeros((len(bases), n_times + 1, n_times + count))
    padded[:, :-1, :n_times] = bases.mT @ bases
    skewed = padded.reshape(len(bases), -1)[:, : n_times * (n_times + count + 1)]
    diagonals = skewed.reshape(len(bases), n_times, -1)[:, :, :count].mT.copy()
    diagonals[:, 0] *= 0.5**0.5
    return diagonals


def _squared_cross_products(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    sums = np.zeros((len(x), len(y)))
    _add_squares(cross_products(x, y).reshape(len(x), x.shape[1], -1), sums)
    return sums


@kernel
def _add_squares(products: np.ndarray, sums: np.ndarray) -> None:
    """Add to `sums` the squares in each block of (n, k, m l) `products`, which it overwrites."""
    n, low, width = products.shape
    high = width // sums.shape[1]
    for i in range(n):
        for row in range(low):
            for column in range(width):
                earlier = products[i, 0, column] if row else 0.0
                products[i, 0, column] = earlier + products[i, row, column] ** 2
        for column in range(high):
            for j in range(sums.shape[1]):
                sums[i, j] += products[i, 0, np.uintp(j * high + column)]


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
    return packed_triangles(np.ascontiguousarray(bases[:, :, start:stop].mT) @ bases[:, :, start:])
