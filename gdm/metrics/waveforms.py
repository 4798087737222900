"""Grounds on the atoms themselves: the Frobenius distance, after a sign, a lag or a rotation."""

import numpy as np

from gdm.metrics.euclidean import from_inner_products, inner_products
from gdm.metrics.lags import least_over_lags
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
    return least_over_lags(a.values, b.values, _unsigned_differences, signed=False)


def lagged_frobenius(a: Stack, b: Stack, rules: Rules) -> np.ndarray:
    """The least `frobenius` distance over all lags."""
    return least_over_lags(a.values, b.values, np.subtract, signed=True)


def procrustes(a: Stack, b: Stack, rules: Rules) -> np.ndarray:
    """The least ‖U − WR‖ over orthogonal R, which is √(2 − 2 ‖UᵀW‖_*)."""
    x, y = a.values, b.values
    if x.shape[1] > x.shape[2]:
        x, y = a.derived(_rotated_to_square), b.derived(_rotated_to_square)
    products = in_tiles(_nuclear_norms, x, y, x.shape[1] ** 2)
    return from_inner_products(products, x, y, _registered_differences)


def _unsigned_differences(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return x - np.sign(np.einsum("act,act->a", x, y))[:, None, None] * y


def _rotated_to_square(atoms: np.ndarray) -> np.ndarray:
    """Rotate atoms with more channels than samples so that the surplus channels vanish."""
    return np.asarray(np.linalg.qr(atoms, mode="r"))


def _nuclear_norms(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return singular_values(cross_products(x, y)).sum(axis=0)


def _registered_differences(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    left, _, right = np.linalg.svd(x @ y.mT)
    return x - (left @ right) @ y
