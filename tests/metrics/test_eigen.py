import numpy as np
import pytest
from numpy.testing import assert_allclose

from gdm.metrics.eigen import eigenpairs

SPECTRA = {
    "spread": lambda rng, shape: rng.random(shape),
    "zeros and ones": lambda rng, shape: 1.0 * rng.integers(0, 2, shape),
    "equal": lambda rng, shape: np.ones(shape),
    "one": lambda rng, shape: np.zeros(shape),
    "graded": lambda rng, shape: 10 ** rng.uniform(-40, 0, shape),
    "clustered": lambda rng, shape: rng.integers(0, 3, shape) / 3 + 1e-13 * rng.random(shape),
}


@pytest.mark.parametrize("spectrum", SPECTRA)
@pytest.mark.parametrize("size", [9, 10, 22, 64])
@pytest.mark.parametrize("rotated", [False, True])
def test_the_batched_solver_finds_planted_eigenpairs(spectrum, size, rotated, monkeypatch):
    rng = np.random.default_rng(0)
    planted = SPECTRA[spectrum](rng, (19, size))
    planted[:, size // 2] = 1
    planted /= planted.sum(axis=1, keepdims=True)
    axes = np.linalg.qr(rng.normal(size=(19, size, size)))[0] if rotated else np.eye(size)
    grams = axes * planted[:, None] @ axes.mT
    monkeypatch.setattr(np.linalg, "eigh", lambda *_: pytest.fail("It fell back on LAPACK."))
    values, vectors = eigenpairs(grams * np.geomspace(1e-60, 1e60, 19)[:, None, None])
    assert_allclose(values, -np.sort(-planted), rtol=0, atol=1e-14)
    assert_allclose(vectors.mT * values[:, None] @ vectors, grams, rtol=0, atol=1e-14)
    assert np.abs(vectors @ vectors.mT - np.eye(size)).max() < 3e-14
