import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import orthogonal_procrustes
from scipy.spatial.transform import Rotation

import gdm
from gdm.errors import InputError
from gdm.signals import random_rotations


@given(st.integers(1, 30), st.integers(1, 12), st.integers(0, 99))
def test_the_fit_is_scipys(n_channels, n_times, seed):
    atoms, signals = np.random.default_rng(seed).standard_normal((2, 3, n_channels, n_times))
    coefficients, rotations = gdm.register(atoms, signals)
    for atom, signal, a, R in zip(atoms, signals, coefficients, rotations, strict=True):
        expected, scale = orthogonal_procrustes(atom.T, signal.T)
        np.testing.assert_allclose(R @ atom, expected.T @ atom, atol=1e-8)
        assert a == pytest.approx(scale / np.square(atom).sum())


def test_proper_rotations_are_kabschs():
    atoms, signals = np.random.default_rng(0).standard_normal((2, 20, 3, 9))
    rotations = gdm.register(atoms, signals, reflections=False).rotation
    for atom, signal, R in zip(atoms, signals, rotations, strict=True):
        expected = Rotation.align_vectors(signal.T, atom.T)[0].as_matrix()
        np.testing.assert_allclose(R, expected, atol=1e-10)


@pytest.mark.parametrize("reflections", [True, False])
@pytest.mark.parametrize("unit", [1, 1e-170])
@pytest.mark.parametrize("n_channels", [5, 30])
def test_one_atom_with_flat_channels_meets_many_signals(reflections, unit, n_channels):
    atom = np.random.default_rng(0).standard_normal((n_channels, 9))
    atom[1::2] = atom[-1] = 0
    signals = 2 * random_rotations(7, n_channels, 0) @ atom
    coefficients, rotations = gdm.register(unit * atom, unit * signals, reflections)
    np.testing.assert_allclose(coefficients, 2)
    np.testing.assert_allclose(2 * rotations @ atom, signals, atol=1e-12)
    np.testing.assert_allclose(rotations @ rotations.mT - np.eye(n_channels), 0, atol=1e-12)
    assert reflections or np.allclose(np.linalg.det(rotations), 1)


def test_one_pair_has_no_first_axis():
    coefficient, rotation = gdm.register([[1, 0], [0, 2]], [[0, -6], [3, 0]])
    assert coefficient == pytest.approx(3)
    np.testing.assert_allclose(rotation, [[0, -1], [1, 0]], atol=1e-15)


@pytest.mark.parametrize(
    ("atoms", "signals", "words"),
    [
        (np.ones((2, 3, 4)), np.ones((3, 3, 4)), "cannot be paired"),
        (np.ones((3, 4)), np.ones((2, 4)), "cannot be paired"),
        (np.zeros((3, 4)), np.ones((3, 4)), "all zero"),
        (np.ones((3, 4)), np.full((3, 4), np.nan), "NaN"),
        (np.ones((3, 4)), [np.ones((3, 4)), np.ones((3, 5))], "differ in length"),
    ],
)
def test_bad_input_is_named(atoms, signals, words):
    with pytest.raises(InputError, match=words):
        gdm.register(atoms, signals)
