"""The least distance over all lags, for grounds whose square is linear in a cross-correlation."""

from collections.abc import Callable

import numpy as np

from gdm.metrics.euclidean import Differences, from_correlations
from gdm.metrics.stacks import Stack, in_batches, in_tiles, lengthened


def least_over_lags(
    a: Stack,
    b: Stack,
    differences: Differences,
    *,
    signed: bool,
    series: Callable[[np.ndarray], np.ndarray] = np.asarray,
    most: float = 1.0,
) -> np.ndarray:
    """Return √(2 square − 2 c) for all pairs, where c is the peak of their cross-correlation.

    x and y are (n, n_rows, n_times), and zero outside their samples. `series` maps either to the
    rows that are correlated. Unless `signed`, a trough counts as a peak. Near 0, the distance is
    the norm of the `differences` at the best lag.
    """
    from scipy import fft

    x, y = a.raw, b.raw
    size = fft.next_fast_len(x.shape[2] + y.shape[2], real=True)

    def spectra(items: np.ndarray) -> np.ndarray:
        """(n, frequency, row), so that each frequency's products are one GEMM."""
        return np.ascontiguousarray(fft.rfft(series(items), size).mT)

    def correlations(cross_spectra: np.ndarray) -> np.ndarray:
        values = fft.irfft(cross_spectra, size, axis=0)
        return values if signed else np.abs(values, out=values)

    def peaks(left: np.ndarray, right: np.ndarray) -> np.ndarray:
        cross = left.swapaxes(0, 1) @ right.conj().transpose(1, 2, 0)
        return correlations(cross).max(axis=0)

    def best_differences(left: np.ndarray, right: np.ndarray) -> np.ndarray:
        lags = correlations(np.vecdot(spectra(right), spectra(left)).T).argmax(axis=0)
        delayed = np.arange(size) - lags[:, None, None]
        left, right = lengthened(left, size), lengthened(right, size)
        return differences(left, np.take_along_axis(right, delayed, axis=2))

    x_spectra = in_batches(spectra, x)
    products = in_tiles(peaks, x_spectra, x_spectra if x is y else in_batches(spectra, y), 2 * size)
    return from_correlations(products, a, b, best_differences, most=most)
