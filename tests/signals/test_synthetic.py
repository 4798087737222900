import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gdm
from gdm.errors import InputError
from gdm.signals import random_rotations

SMALL = {"n_atoms": 12, "n_channels": 3, "n_times": 10, "n_signals": 600}


def codes_of(signals, atoms):
    """With fewer atoms than dimensions, least squares finds the code that made a signal."""
    return np.linalg.lstsq(atoms.reshape(len(atoms), -1).T, signals.reshape(len(signals), -1).T)[
        0
    ].T


def test_the_defaults_are_the_papers_problem():
    signals, atoms = gdm.make_signals(0)
    assert (signals.shape, atoms.shape) == ((2000, 10, 20), (135, 10, 20))
    np.testing.assert_allclose(np.linalg.norm(atoms, axis=(1, 2)), 1)


@given(st.integers(1, 12), st.integers(0, 99))
def test_each_signal_sums_that_many_distinct_atoms(sparsity, seed):
    signals, atoms = gdm.make_signals(seed, sparsity=sparsity, coefficients="signs", **SMALL)
    sizes = np.sort(np.abs(codes_of(signals, atoms)), axis=1)
    expected = np.arange(12) >= 12 - sparsity
    np.testing.assert_allclose(sizes, np.broadcast_to(expected, sizes.shape), atol=1e-10)


@pytest.mark.parametrize(
    ("name", "mean", "square"),
    [("uniform", 0, 1 / 3), ("gaussian", 0, 1), ("positive", 1 / 2, 1 / 3), ("signs", 0, 1)],
)
def test_coefficients_have_their_moments_and_atoms_equal_chances(name, mean, square):
    codes = codes_of(*gdm.make_signals(0, coefficients=name, **SMALL | {"n_signals": 4000}))
    used = np.abs(codes) > 1e-9
    assert codes[used].mean() == pytest.approx(mean, abs=0.03)
    assert np.square(codes[used]).mean() == pytest.approx(square, rel=0.05)
    np.testing.assert_allclose(used.mean(axis=0), 3 / 12, atol=0.03)


@given(st.floats(-20, 60))
def test_every_signal_has_the_ratio_asked_for_and_is_otherwise_the_same(snr_db):
    clean, atoms = gdm.make_signals(1, rotated=True, **SMALL)
    noisy, same_atoms = gdm.make_signals(1, rotated=True, snr_db=snr_db, **SMALL)
    ratios = np.square(clean).sum(axis=(1, 2)) / np.square(noisy - clean).sum(axis=(1, 2))
    np.testing.assert_allclose(10 * np.log10(ratios), snr_db, atol=1e-8)
    np.testing.assert_array_equal(atoms, same_atoms)


@pytest.mark.parametrize("reflections", [True, False])
def test_rotated_signals_are_the_straight_ones_turned(reflections):
    straight = gdm.make_signals(2, sparsity=1, **SMALL)[0]
    turned = gdm.make_signals(2, sparsity=1, rotated=True, reflections=reflections, **SMALL)[0]
    rotations = turned @ np.linalg.pinv(straight)
    np.testing.assert_allclose(rotations @ straight, turned, atol=1e-12)
    np.testing.assert_allclose(rotations @ rotations.mT - np.eye(3), 0, atol=1e-12)
    mirrored = np.mean(np.linalg.det(rotations) < 0)
    assert mirrored == (pytest.approx(0.5, abs=0.07) if reflections else 0)


@pytest.mark.parametrize("reflections", [True, False])
def test_rotations_are_uniform(reflections):
    rotations = random_rotations(20_000, 4, 0, reflections)
    np.testing.assert_allclose(rotations.mean(axis=0), 0, atol=0.02)
    assert np.square(np.linalg.trace(rotations)).mean() == pytest.approx(1, abs=0.05)


def test_a_shifted_atom_lies_whole_at_any_start():
    straight = gdm.make_signals(3, sparsity=1, **SMALL)[0]
    shifted = gdm.make_signals(3, sparsity=1, max_shift=5, **SMALL)[0]
    starts = shifted.any(axis=1).argmax(axis=1)
    assert set(starts) == set(range(6))
    for signal, original, start in zip(shifted, straight, starts, strict=True):
        np.testing.assert_array_equal(signal, np.pad(original, [(0, 0), (start, 5 - start)]))


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"n_atoms": 2}, "sparsity is 3, but n_atoms is only 2"),
        ({"snr_db": np.nan}, "snr_db"),
        ({"n_signals": 0}, "n_signals"),
        ({"n_signals": 10**9}, "limit"),
        ({"coefficients": "cauchy"}, "gaussian"),
        ({"noise": 1}, "noise"),
    ],
)
def test_bad_settings_are_named(settings, words):
    with pytest.raises(InputError, match=words):
        gdm.make_signals(0, **settings)
