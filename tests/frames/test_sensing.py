from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize

import gdm
from gdm import frames
from gdm.frames import homotopy


def sensing_problem(seed=0):
    rng = np.random.default_rng(seed)
    atoms, sparse = rng.standard_normal((80, 30)) / np.sqrt(30), np.zeros(80)
    sparse[[3, 17, 40, 71]] = 1, -2, 0.5, 1.5
    return atoms, sparse, rng


@given(st.integers(0, 99), st.integers(1, 4))
def test_the_isometry_constant_is_the_worst_subset_and_within_gershgorins_bound(seed, sparsity):
    atoms = np.random.default_rng(seed).standard_normal((8, 5)) / 2
    subsets = combinations(atoms, sparsity)
    expected = max(np.abs(np.linalg.svd(each, compute_uv=False) ** 2 - 1).max() for each in subsets)
    assert frames.restricted_isometry_constant(atoms, sparsity) == pytest.approx(expected)
    assert frames.gershgorin_bound(atoms, sparsity) >= expected - 1e-12


def test_skipping_subsets_in_later_batches_loses_no_record():
    atoms = np.eye(30)
    atoms[:2, :2], atoms[-4:, -4:] = np.linalg.cholesky([[1, 0.5], [0.5, 1]]), 0
    atoms[-4:, -4:] = np.linalg.cholesky(0.83 * np.eye(4) + 0.17)
    assert frames.restricted_isometry_constant(atoms, 4) == pytest.approx(0.51)


def test_a_simplex_meets_gershgorins_bound():
    atoms = frames.simplex_frame(8)
    assert frames.restricted_isometry_constant(atoms, 4) == pytest.approx(3 / 8)
    assert frames.gershgorin_bound(atoms, 4) == pytest.approx(3 / 8)


def test_too_many_subsets_are_refused():
    with pytest.raises(gdm.InputError, match="gershgorin_bound"):
        frames.restricted_isometry_constant(np.eye(200), 10)


@pytest.mark.parametrize(("atom_unit", "unit"), [(1, 1), (1, 1e-13), (1e-8, 1e6)])
def test_basis_pursuit_is_exact_in_any_units(atom_unit, unit):
    atoms, sparse, _ = sensing_problem()
    found = frames.l1_recover(atom_unit * atoms, unit * sparse @ atoms)
    np.testing.assert_allclose(found * atom_unit / unit, sparse, atol=1e-9)


@given(st.integers(0, 999), st.integers(1, 12), st.integers(1, 24), st.integers(0, 3))
def test_basis_pursuit_is_the_linear_programs_even_with_ties_and_copies(seed, dim, count, kind):
    rng = np.random.default_rng(seed)
    atoms = rng.standard_normal((count, dim))
    scaled = atoms * np.logspace(0, -3, dim)
    atoms = [atoms, np.sign(atoms), np.vstack([atoms, -atoms, 0 * atoms]), scaled][kind]
    signal = rng.integers(-1, 2, len(atoms)) @ atoms
    best = optimize.linprog(np.ones(2 * len(atoms)), A_eq=np.vstack([atoms, -atoms]).T, b_eq=signal)
    found = frames.l1_recover(atoms, signal)
    np.testing.assert_allclose(found @ atoms, signal, atol=1e-6)
    assert np.abs(found).sum() == pytest.approx(best.fun, rel=1e-4, abs=1e-9)


@pytest.mark.parametrize("noise", [1e-5, 0.01, 0.5])
@pytest.mark.parametrize("dense", [False, True])
def test_denoising_closes_the_duality_gap(noise, dense):
    atoms, sparse, rng = sensing_problem()
    signal = rng.standard_normal(30) * (1 if dense else noise / 6) + sparse @ atoms
    found = frames.l1_recover(atoms, signal, noise)
    residual = signal - found @ atoms
    dual = residual / np.abs(atoms @ residual).max()
    assert np.linalg.norm(residual) == pytest.approx(noise, rel=1e-4)
    assert np.abs(found).sum() == pytest.approx(dual @ signal - noise * np.linalg.norm(dual), 1e-5)
    assert dense or np.linalg.norm(found - sparse) < 3 * noise


def test_denoising_on_an_orthonormal_basis_is_soft_thresholding_even_with_ties():
    found = frames.l1_recover(np.eye(4), [[3, -3, 3, 1], [0.1, 0, 0, 0]], noise=np.sqrt(13))
    np.testing.assert_allclose(found, [[1, -1, 1, 0], [0, 0, 0, 0]], atol=1e-8)


def test_what_lies_outside_the_span_counts_as_noise_or_is_refused():
    assert frames.l1_recover([[1, 0]], [7, 3], noise=5) == pytest.approx([3])
    with pytest.raises(gdm.InputError, match="Signal 0 is 3 from the span"):
        frames.l1_recover([[1, 0]], [7, 3], noise=1)


def test_multichannel_measurements_are_flattened():
    atoms, sparse, _ = sensing_problem()
    found = frames.l1_recover(atoms.reshape(80, 5, 6), (sparse @ atoms).reshape(5, 6))
    np.testing.assert_allclose(found, sparse, atol=1e-9)


def test_a_path_that_goes_astray_is_never_returned(monkeypatch):
    atoms, sparse, _ = sensing_problem()

    def least_squares(rows, residual, noise, code):
        code[:] = np.linalg.lstsq(rows.T, residual)[0]

    monkeypatch.setattr(homotopy, "_follow", least_squares)
    np.testing.assert_allclose(frames.l1_recover(atoms, sparse @ atoms), sparse, atol=1e-9)
    with pytest.raises(gdm.InputError, match="ill-conditioned"):
        frames.l1_recover(atoms, sparse @ atoms, noise=0.1)
