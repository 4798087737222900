"""The least distance over all lags, for grounds that follow from cross-correlations."""

import functools
from collections.abc import Callable

import numpy as np

from gdm.coding.lanes import WIDTH, aligned_zeros, if_above, load, magnitude, spread64, store
from gdm.coding.vectors import larger
from gdm.compiled import kernel
from gdm.metrics.euclidean import Differences, from_correlations
from gdm.metrics.stacks import Stack, batches, in_tiles, lengthened

# Up to this many values in the shorter series, summing at each lag is quicker than transforms.
FEW_VALUES = 64


def least_over_lags(
    a: Stack,
    b: Stack,
    differences: Differences,
    *,
    signed: bool,
    series: Callable[[np.ndarray], np.ndarray] = np.asarray,
    most: float = 1.0,
) -> np.ndarray:
    """Return √(2 most − 2 c) for all pairs, where c is the peak of their cross-correlation.

    Items are zero outside their samples, and `series` maps them to the rows that are correlated.
    Unless `signed`, a trough counts as a peak. Near 0, the distance is the norm of the
    `differences` at the best lag.
    """
    x = series(a.raw)
    peaks = _peaks(x, x if a is b else series(b.raw), signed)

    def best_differences(x: np.ndarray, y: np.ndarray) -> np.ndarray:
        size = _fast_size(x.shape[2] + y.shape[2])
        cross = np.vecdot(_spectra(series(y), size), _spectra(series(x), size))
        values = np.fft.irfft(cross, size)
        return differences(*_at_peaks(x, y, values if signed else np.abs(values)))

    return from_correlations(peaks, a, b, best_differences, most=most)


def least_over_row_lags(a: Stack, b: Stack, differences: Differences) -> np.ndarray:
    """Return √(k − c), where c is the peak of the summed squares of all rows' cross-correlations.

    `a` has k rows an item. Near 0, the distance is the norm of the `differences` at the best lag.
    """
    size = _fast_size(a.shape[2] + b.shape[2])

    def spectra(items: np.ndarray) -> np.ndarray:
        return np.fft.rfft(lengthened(items, size))

    def squares(left: np.ndarray, right: np.ndarray) -> np.ndarray:
        total, right = 0, right.conj()
        for row in range(left.shape[-2]):
            values = np.fft.irfft(left[..., row, None, :] * right, size)
            total += np.einsum("...lt,...lt->...t", values, values)
        return np.asarray(total)

    def peaks(left: np.ndarray, right: np.ndarray) -> np.ndarray:
        return squares(left[:, None], right).max(axis=2)

    def best_differences(x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return differences(*_at_peaks(x, y, squares(spectra(x), spectra(y))))

    left = spectra(a.raw)
    found = in_tiles(peaks, left, left if a is b else spectra(b.raw), 8 * size * b.shape[1])
    return from_correlations(found, a, b, best_differences, most=float(a.shape[1]), gain=1.0)


def _at_peaks(x: np.ndarray, y: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return x and y on a ring as long as `scores`, each y delayed by its best lag."""
    size = scores.shape[1]
    delayed = np.arange(size) - scores.argmax(axis=1)[:, None, None]
    return lengthened(x, size), np.take_along_axis(lengthened(y, size), delayed, 2)


def _peaks(x: np.ndarray, y: np.ndarray, signed: bool) -> np.ndarray:
    _, n_rows, n_times = y.shape
    if n_rows * min(x.shape[2], n_times) <= FEW_VALUES:
        peaks = np.empty((len(x), len(y)))
        _sum_peaks(x, y, signed, aligned_zeros((n_rows + 1, n_times, WIDTH), np.float64), peaks)
        return peaks
    size = _fast_size(x.shape[2] + n_times)
    left = _spectra(x, size)
    measure = functools.partial(_spectral_peaks, size=size, signed=signed)
    return in_tiles(measure, left, left if x is y else _spectra(y, size), 2 * size)


@functools.cache
def _fast_size(least: int) -> int:
    from scipy.fft import next_fast_len

    return int(next_fast_len(least, real=True))


def _spectra(series: np.ndarray, size: int) -> np.ndarray:
    """Return (n, frequency, row), so that each frequency's products are one GEMM."""
    count, n_rows, _ = series.shape
    spectra = np.empty((count, size // 2 + 1, n_rows), complex)
    for batch in batches(count, n_rows * size):
        # NumPy's transform vectorises only over rows that it need not pad.
        np.fft.rfft(lengthened(series[batch], size), out=spectra[batch].mT)
    return spectra


def _spectral_peaks(left: np.ndarray, right: np.ndarray, size: int, signed: bool) -> np.ndarray:
    peaks, n_bins = np.empty((len(left), len(right))), left.shape[1]
    # As one block, this memory is reused from tile to tile rather than asked of the system anew.
    cross, spare = np.empty((2, n_bins, *peaks.shape), complex)
    np.matmul(left.swapaxes(0, 1), right.conj().transpose(1, 2, 0), out=cross)
    values = spare.view(np.float64).ravel()[: peaks.size * size].reshape(-1, size)
    np.fft.irfft(cross.reshape(n_bins, -1).T, size, out=values)
    _row_peaks(values, signed, peaks.ravel())
    return peaks


@kernel
def _row_peaks(values: np.ndarray, signed: bool, peaks: np.ndarray) -> None:
    for row in range(len(values)):
        peak = 0.0
        for column in range(values.shape[1]):
            peak = larger(peak, values[row, column] if signed else abs(values[row, column]))
        peaks[row] = peak


@kernel
def _sum_peaks(
    x: np.ndarray, y: np.ndarray, signed: bool, lanes: np.ndarray, peaks: np.ndarray
) -> None:
    """Correlate each of x with 16 of y at a time. `lanes` has a row to spare, for the result."""
    n_rows, x_times, y_times = x.shape[1], x.shape[2], y.shape[2]
    for first in range(0, len(y), WIDTH):
        count = min(WIDTH, len(y) - first)
        for lane in range(count):
            for row in range(n_rows):
                for time in range(y_times):
                    lanes[row, time, lane] = y[first + lane, row, time]
        for i in range(len(x)):
            peak = spread64(0)
            for lag in range(1 - y_times, x_times):
                total = spread64(0)
                for row in range(n_rows):
                    for time in range(max(lag, 0), min(lag + y_times, x_times)):
                        total += spread64(x[i, row, np.uintp(time)]) * load(lanes, row, time - lag)
                total = total if signed else magnitude(total)
                peak = if_above(total, peak, total, peak)
            store(peak, lanes, n_rows, 0)
            for lane in range(count):
                peaks[i, first + lane] = lanes[n_rows, 0, lane]
