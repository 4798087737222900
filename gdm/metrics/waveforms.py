"""Grounds on the atoms themselves: the Frobenius distance, after a sign, a lag or a rotation."""

import functools

import numpy as np

from gdm.metrics.euclidean import from_inner_products, inner_products
from gdm.metrics.singular import singular_values
from gdm.metrics.stacks import Rules, Stack, cross_products, in_tiles


def frobenius(a: Stack, b: Stack, rules: Rules) -> np.ndarray:
    """‖U − W‖, from 0 to 2."""
    x, y = a.values, b.values
    return from_inner_products(inner_products(x, y), x, y, np.subtract)


def unsigned(a: Stack, b: Stack, rules: Rules) -> np.ndarray:
    """The lesser of ‖U − W‖ and ‖U + W‖, which is √(2 − 2 |⟨U, W⟩|)."""
    x, y = a.values, b.values
    products = inner_products(x, y)
    return from_inner_products(np.abs(products, out=products), x, y, _unsigned_differences)


def aligned(a: Stack, b: Stack, rules: Rules) -> np.ndarray:
    """The least `unsigned` distance over all lags, the atoms being zero outside their samples."""
    from scipy.fft import next_fast_len

    x, y = a.values, b.values
    size = next_fast_len(x.shape[2] + y.shape[2] - 1, real=True)
    peaks = functools.partial(_correlation_peaks, size=size)
    products = in_tiles(peaks, a.derived(_spectra, size), b.derived(_spectra, size), 2 * size)
    return from_inner_products(products, x, y, functools.partial(_aligned_differences, size=size))


def procrustes(a: Stack, b: Stack, rules: Rules) -> np.ndarray:
    """The least ‖U − WR‖ over orthogonal R, which is √(2 − 2 ‖UᵀW‖_*)."""
    x, y = a.values, b.values
    if x.shape[1] > x.shape[2]:
        x, y = a.derived(_rotated_to_square), b.derived(_rotated_to_square)
    products = in_tiles(_nuclear_norms, x, y, x.shape[1] ** 2)
    return from_inner_products(products, x, y, _registered_differences)


def _unsigned_differences(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return x - np.sign(np.einsum("act,act->a", x, y))[:, None, None] * y


def _spectra(atoms: np.ndarray, size: int) -> np.ndarray:
    return np.fft.rfft(atoms, size).mT


def _correlation_peaks(x: np.ndarray, y: np.ndarray, size: int) -> np.ndarray:
    """Return the largest absolute cross-correlation from (n, frequency, channel) spectra."""
    left, right = (np.ascontiguousarray(side.swapaxes(0, 1)) for side in (x, y.conj()))
    correlations = np.fft.irfft(left @ right.mT, size, axis=0)
    return np.maximum(correlations.max(axis=0), -correlations.min(axis=0))


def _aligned_differences(x: np.ndarray, y: np.ndarray, size: int) -> np.ndarray:
    cross = np.sum(_spectra(x, size) * _spectra(y, size).conj(), axis=2)
    lags = np.abs(np.fft.irfft(cross, size)).argmax(axis=1)
    x, y = (np.pad(side, [(0, 0), (0, 0), (0, size - side.shape[2])]) for side in (x, y))
    delayed = np.take_along_axis(y, np.arange(size) - lags[:, None, None], axis=2)
    return _unsigned_differences(x, delayed)


def _rotated_to_square(atoms: np.ndarray) -> np.ndarray:
    """Rotate atoms with more channels than samples so that the surplus channels vanish."""
    return np.linalg.qr(atoms, mode="r")


def _nuclear_norms(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return singular_values(cross_products(x, y)).sum(axis=0)


def _registered_differences(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    left, _, right = np.linalg.svd(x @ y.mT)
    return x - (left @ right) @ y
