"""The least distance over all lags, for grounds whose square is linear in a cross-correlation."""

from collections.abc import Callable

import numpy as np

from gdm.metrics.euclidean import Differences, from_inner_products
from gdm.metrics.stacks import in_tiles, lengthened


def least_over_lags(
    x: np.ndarray,
    y: np.ndarray,
    differences: Differences,
    *,
    signed: bool,
    series: Callable[[np.ndarray], np.ndarray] = np.asarray,
    square: float = 1.0,
) -> np.ndarray:
    """Return √(2 square − 2 c) for all pairs, where c is the peak of their cross-correlation.

    x and y are (n, n_rows, n_times), and zero outside their samples. `series` maps either to the
    rows that are correlated. Unless `signed`, a trough counts as a peak. Near 0, the distance is
    the norm of the `differences` at the best lag.
    """
    from scipy.fft import next_fast_len

    size = next_fast_len(x.shape[2] + y.shape[2], real=True)

    def spectra(items: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(np.fft.rfft(series(items), size).transpose(2, 0, 1))

    def correlations(cross_spectra: np.ndarray) -> np.ndarray:
        values = np.fft.irfft(cross_spectra, size, axis=0)
        return values if signed else np.abs(values, out=values)

    def peaks(left: np.ndarray, right: np.ndarray) -> np.ndarray:
        return correlations(spectra(left) @ spectra(right).conj().mT).max(axis=0)

    def best_differences(left: np.ndarray, right: np.ndarray) -> np.ndarray:
        lags = correlations(np.vecdot(spectra(right), spectra(left))).argmax(axis=0)
        delayed = np.arange(size) - lags[:, None, None]
        left, right = lengthened(left, size), lengthened(right, size)
        return differences(left, np.take_along_axis(right, delayed, axis=2))

    # Each tile transforms its own atoms, so tiles are larger than the cache would like.
    products = in_tiles(peaks, x, y, size // 4 + 1)
    return from_inner_products(products, x, y, best_differences, square, square)
