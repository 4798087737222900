"""Grounds on the atoms themselves: the Frobenius distance, after a sign, a lag or a rotation."""

import numpy as np

from gdm.coding.products import inner_products
from gdm.metrics.euclidean import from_correlations
from gdm.metrics.lags import least_over_lags
from gdm.metrics.singular import singular_values
from gdm.metrics.stacks import Rules, Stack, cross_products, in_tiles, unit_stack


def frobenius(a: Stack, b: Stack, rules: Rules) -> np.ndarray:
    """‖U − W‖, from 0 to 2."""
    return from_correlations(_products(a, b), a, b, np.subtract)


def unsigned(a: Stack, b: Stack, rules: Rules) -> np.ndarray:
    """The lesser of ‖U − W‖ and ‖U + W‖, which is √(2 − 2 |⟨U, W⟩|)."""
    products = _products(a, b)
    return from_correlations(products, a, b, _unsigned_differences, signed=False)


def aligned(a: Stack, b: Stack, rules: Rules) -> np.ndarray:
    """The least `unsigned` distance over all lags, the atoms being zero outside their samples."""
    return least_over_lags(a, b, _unsigned_differences, signed=False)


def lagged_frobenius(a: Stack, b: Stack, rules: Rules) -> np.ndarray:
    """The least `frobenius` distance over all lags."""
    return least_over_lags(a, b, np.subtract, signed=True)


def procrustes(a: Stack, b: Stack, rules: Rules) -> np.ndarray:
    """The least ‖U − WR‖ over orthogonal R, which is √(2 − 2 ‖UᵀW‖_*)."""
    if a.shape[1] > a.shape[2]:
        x, y = a.derived(_rotated_to_square), b.derived(_rotated_to_square)
    else:
        x, y = a.values, b.values
    products = in_tiles(_nuclear_norms, x, y, x.shape[1] ** 2)
    left = Stack(x)
    return from_correlations(products, left, left if a is b else Stack(y), _registered_differences)


def _products(a: Stack, b: Stack) -> np.ndarray:
    n, m = a.shape[0], b.shape[0]
    inner_products(a.raw.reshape(n, 1, -1), b.raw.reshape(m, 1, -1), out := np.empty((n, 1, m)))
    return out.reshape(n, m)


def _unsigned_differences(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return x - np.sign(np.einsum("act,act->a", x, y))[:, None, None] * y


def _rotated_to_square(atoms: np.ndarray) -> np.ndarray:
    """Rotate atoms with more channels than samples so that the surplus channels vanish."""
    return np.asarray(np.linalg.qr(unit_stack(atoms).values, mode="r"))


def _nuclear_norms(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return singular_values(cross_products(x, y)).sum(axis=0)


def _registered_differences(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    left, _, right = np.linalg.svd(x @ y.mT)
    return x - (left @ right) @ y
