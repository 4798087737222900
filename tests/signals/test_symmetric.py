"""The second paper's signal model."""

import numpy as np
import pytest

import gdm

BASIS = {"dictionary": "skewed_basis", "n_atoms": 4, "n_channels": 1, "n_times": 4}


def coefficients(**settings):
    return gdm.make_signals(0, n_signals=4000, **BASIS | settings)[0][:, 0]


def test_dirac_and_half_hadamard_has_its_known_bounds_and_coherence():
    sizes = {"n_atoms": 96, "n_channels": 4, "n_times": 16}
    atoms = gdm.make_signals(0, dictionary="dirac_hadamard", **sizes)[1]
    assert gdm.frames.frame_bounds(atoms) == pytest.approx((1, 2))
    assert gdm.frames.coherence(atoms) == pytest.approx(1 / 8)


def test_a_skewed_basis_has_the_condition_number_asked_for():
    assert np.linalg.cond(gdm.make_signals(0, condition=2.5, **BASIS)[1][:, 0]) == pytest.approx(
        2.5
    )


@pytest.mark.parametrize("kind", ["geometric", "dominant"])
def test_coefficients_are_symmetric_on_the_unit_sphere(kind):
    drawn = coefficients(coefficients=kind, sparsity=3, spread=0.3)
    np.testing.assert_allclose(np.linalg.norm(drawn, axis=1), 1)
    np.testing.assert_allclose(drawn.mean(axis=0), 0, atol=0.03)
    np.testing.assert_allclose(drawn.T @ drawn / 4000, np.eye(4) / 4, atol=0.02)


def test_the_spread_bounds_the_leading_size_or_the_ratio():
    dominant, geometric = (
        -np.sort(-np.abs(coefficients(coefficients=kind, sparsity=3, spread=0.2)))
        for kind in ("dominant", "geometric")
    )
    ratio = geometric[:, 1] / geometric[:, 0]
    np.testing.assert_allclose(geometric[:, 2], ratio * geometric[:, 1])
    for drawn in dominant[:, 0], ratio:
        np.testing.assert_allclose(np.quantile(drawn, [0, 0.5, 1]), [0.8, 0.9, 1], atol=0.005)


def test_noise_is_normalised_as_in_equation_four():
    clean, noisy = (coefficients(coefficients="geometric", noise_level=rho) for rho in (0, 0.5))
    noise = 0.5 * np.random.default_rng(0).standard_normal((10**5, 4))
    assert np.mean(np.sum(noisy**2, axis=1)) == pytest.approx(1, abs=0.03)
    expected = np.mean((1 + np.sum(noise**2, axis=1)) ** -0.5)
    assert np.mean(np.sum(noisy * clean, axis=1)) == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("dictionary", ["dirac_hadamard", "skewed_basis"])
def test_sizes_that_a_dictionary_cannot_have_are_refused(dictionary):
    with pytest.raises(gdm.InputError, match=r"not 135 atoms in .* 200 dimensions"):
        gdm.make_signals(0, dictionary=dictionary)
