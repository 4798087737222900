"""Thresholding and the lasso, against plain NumPy and optimality conditions."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from planted import unit

from gdm.coding.code import Code
from gdm.coding.lasso import solve_lasso
from gdm.coding.thresholding import ThresholdCoder

SEEDS = st.integers(0, 999)


def draw(seed, n_atoms, shape, n_signals):
    rng = np.random.default_rng(seed)
    return rng.standard_normal((n_signals, *shape)), unit(rng.standard_normal((n_atoms, *shape)))


@given(SEEDS, st.integers(5, 300), st.integers(1, 5))
def test_thresholding_projects_on_the_largest_responses(seed, n_atoms, sparsity):
    signals, atoms = draw(seed, n_atoms, (1, 12), 70)
    code, explained = ThresholdCoder(signals).encode(atoms, sparsity)
    for i, signal in enumerate(signals[:, 0]):
        chosen = np.argsort(-np.abs(atoms[:, 0] @ signal))[:sparsity]
        expected = np.linalg.lstsq(atoms[chosen, 0].T, signal)[0]
        np.testing.assert_array_equal(code.atom[i], chosen)
        np.testing.assert_allclose(code.coefficient[i], expected, atol=1e-8)
        assert explained[i] == pytest.approx(np.sum((expected @ atoms[chosen, 0]) ** 2))


def test_thresholding_skips_a_duplicate_and_a_silent_atom():
    atoms, signals = np.eye(3)[[0, 0, 1], None], np.array([[[2.0, 0, 1]], [[0, 0, 0]]])
    code, explained = ThresholdCoder(signals).encode(atoms, 3)
    np.testing.assert_array_equal(code.atom, [[0, 1, -1], [-1, -1, -1]])
    np.testing.assert_array_equal(code.coefficient, [[2, 0, 0], [0, 0, 0]])
    np.testing.assert_array_equal(explained, [4, 0])


@given(SEEDS, st.sampled_from([1e-3, 0.1, 1.0]))
def test_the_lasso_is_optimal_from_nothing_and_from_a_wrong_guess(seed, penalty):
    code = Code.empty(np.full(10, 6), 7, np.float64)
    for turn in range(2):
        signals, atoms = (each[:, 0] for each in draw(seed + turn, 15, (1, 6), 10))
        atoms[1] = atoms[0]
        guess = code.atom, code.coefficient
        explained = solve_lasso(signals @ atoms.T, atoms @ atoms.T, penalty, *guess)
        dense = code.by_atom(code.coefficient, 15)
        residual = signals - dense @ atoms
        pull, used = residual @ atoms.T / penalty, np.abs(dense) > 1e-9
        assert np.abs(pull).max() <= 1 + 1e-6
        np.testing.assert_allclose(pull[used], np.sign(dense[used]), atol=1e-6)
        np.testing.assert_allclose(explained, np.sum(signals**2 - residual**2, axis=1), atol=1e-8)
