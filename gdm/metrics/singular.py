"""Singular values of many small matrices."""

import numpy as np


def singular_values(products: np.ndarray) -> np.ndarray:
    """Return (min(k, l), n, m) descending singular values of (n, k, m, l) `cross_products`."""
    return np.moveaxis(np.linalg.svd(products.swapaxes(1, 2), compute_uv=False), 2, 0)
