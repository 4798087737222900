import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import i0e, i1e

import gdm
from gdm.coding.lanes import from_lanes
from gdm.coding.rotations import RotatedCoder
from gdm.errors import InputError
from gdm.signals import random_rotations


def errors(signals, atoms, code):
    rebuilt = gdm.sparse_decode(code, atoms)
    pairs = zip(signals, rebuilt, strict=True)
    return np.array([np.square(y - z).sum() / np.square(y).sum() for y, z in pairs])


@given(
    st.integers(1, 12), st.integers(2, 24), st.sampled_from([True, "proper"]), st.integers(0, 99)
)
def test_one_term_is_the_best_registration_by_svd(n_channels, n_times, rotations, seed):
    rng = np.random.default_rng(seed)
    atoms = rng.standard_normal((3, n_channels, n_times))
    signals = rng.standard_normal((19, n_channels, n_times))
    code = gdm.sparse_encode(signals, atoms, rotations=rotations)
    best = gdm.register(atoms[code.atom[:, 0]], signals, reflections=rotations is True).coefficient
    used = code.atom[:, 0] >= 0
    # Where a mirror would fit better, the best proper rotation lies on a nearly flat ridge.
    tolerance = 1e-4 if rotations is True else 1e-2
    np.testing.assert_allclose(code.coefficient[used, 0], best[used], rtol=tolerance)
    np.testing.assert_allclose(code.rotation @ code.rotation.mT - np.eye(n_channels), 0, atol=1e-9)
    assert rotations is True or np.allclose(np.linalg.det(code.rotation), 1)


@pytest.mark.parametrize(
    ("n_channels", "rank"), [(2, 1), (2, 2), (3, 2), (10, 4), (10, 10), (22, 20), (70, 20), (70, 3)]
)
@pytest.mark.parametrize("rotations", [True, "proper"])
def test_a_turned_atom_of_any_rank_takes_one_exact_term(n_channels, rank, rotations):
    rng = np.random.default_rng(0)
    atoms = rng.standard_normal((30, n_channels, rank)) @ rng.standard_normal((30, rank, 20))
    signals = 3 * random_rotations(30, n_channels, rng, rotations is True) @ atoms
    code = gdm.sparse_encode(signals, atoms, 2, rotations=rotations)
    np.testing.assert_array_equal(code.atom, np.c_[np.arange(30), np.full(30, -1)])
    np.testing.assert_allclose(code.coefficient[:, 0], 3, rtol=1e-5)
    assert errors(signals, atoms, code).max() < 1e-10


@pytest.mark.parametrize(
    ("settings", "share"),
    [
        ({}, 0.8),
        ({"n_channels": 2}, 0.9),
        ({"n_channels": 3, "n_atoms": 20, "max_shift": 30}, 0.9),
        ({"n_channels": 6, "n_atoms": 20, "max_shift": 30}, 0.9),
    ],
)
def test_sums_of_three_turned_atoms_are_taken_apart(settings, share):
    signals, atoms = gdm.make_signals(0, n_signals=200, rotated=True, **settings)
    code = gdm.sparse_encode(signals, atoms, 3, rotations=True)
    assert np.mean(errors(signals, atoms, code) < 1e-4) > share


def test_the_residual_is_orthogonal_to_every_term_and_is_what_the_coder_reports():
    signals, atoms = gdm.make_signals(0, n_signals=50, n_channels=3, rotated=True, snr_db=10)
    code, explained = RotatedCoder(signals, 20).encode(atoms, 3)
    residual = signals - gdm.sparse_decode(code, atoms)
    terms = code.rotation @ atoms[code.atom]
    np.testing.assert_allclose(np.einsum("ikct,ict->ik", terms, residual), 0, atol=1e-5)
    expected = np.square(signals).sum(axis=(1, 2)) - np.square(residual).sum(axis=(1, 2))
    np.testing.assert_allclose(explained, expected, rtol=1e-5)
    assert all(len(set(row)) == 3 for row in code.atom)


@pytest.mark.parametrize("rotations", [True, "proper"])
@pytest.mark.parametrize("lengths", [(6, 6, 6), (12, 9, 12)])
def test_many_channels_are_coded_as_well_in_a_few_directions(rotations, lengths, monkeypatch):
    rng = np.random.default_rng(0)
    signals = [rng.standard_normal((40, n_times)) for n_times in lengths * 5]
    atoms = rng.standard_normal((3, 40, 6))
    code = gdm.sparse_encode(signals, atoms, 2, rotations=rotations)
    np.testing.assert_allclose(code.rotation @ code.rotation.mT - np.eye(40), 0, atol=1e-9)
    assert rotations is True or np.allclose(np.linalg.det(code.rotation), 1)
    monkeypatch.setattr("gdm.coding.rotations.is_wide", lambda *_: False)
    whole = gdm.sparse_encode(signals, atoms, 2, rotations=rotations)
    assert errors(signals, atoms, code).mean() < errors(signals, atoms, whole).mean() + 5e-4


def test_proper_rotations_tell_an_atom_from_its_mirror_image():
    atom = np.random.default_rng(0).standard_normal((3, 12))
    atoms = np.array([atom, -atom])
    signals = random_rotations(40, 3, 0, reflections=False) @ atoms[np.arange(40) % 2]
    code = gdm.sparse_encode(signals, atoms, rotations="proper")
    np.testing.assert_array_equal(code.atom[:, 0], np.arange(40) % 2)


@pytest.mark.parametrize("n_channels", [2, 6])
def test_atoms_and_signals_of_unequal_lengths(n_channels):
    rng = np.random.default_rng(0)
    atoms = [rng.standard_normal((n_channels, length)) for length in (9, 12, 16)]
    signals, turns = [], random_rotations(21, n_channels, rng)
    for i, turn in enumerate(turns):  # The last atom ends with its signal, or is cut off by it.
        signals.append(np.pad(turn @ atoms[i % 3], [(0, 0), (10 + i, 0)]))
    code = gdm.sparse_encode(signals, atoms, rotations=True)
    np.testing.assert_array_equal(code.shift[:, 0], 10 + np.arange(21))
    np.testing.assert_allclose(code.rotation[:, 0], turns, atol=1e-5)
    cut = gdm.sparse_encode([signal[:, :-2] for signal in signals], atoms, 3, rotations=True)
    assert (cut.shift + np.array([9, 12, 16])[cut.atom] <= cut.lengths[:, None]).all()


def test_a_code_does_not_depend_on_units_or_on_the_other_signals():
    signals, atoms = gdm.make_signals(0, n_signals=40, n_channels=4, rotated=True, snr_db=20)
    signals[7] = 0
    whole = gdm.sparse_encode(signals, atoms, 3, rotations=True)
    part = gdm.sparse_encode(2.0**-44 * signals[5:12], atoms, 3, rotations=True)
    np.testing.assert_array_equal(part.coefficient * 2.0**44, whole.coefficient[5:12])
    assert whole.atom[7].tolist() == [-1, -1, -1]


@pytest.mark.parametrize(("concentration", "wider"), [(0.2, 1), (2.0, 1.5), (50.0, 1)])
def test_drawn_angles_spread_like_the_von_mises_posterior(concentration, wider):
    atom = np.eye(2)[None] / 2**0.5
    pursuit = RotatedCoder(np.repeat(atom, 4000, axis=0), 2, reflections=False).pursuit(atom, 1)
    pursuit.grow()
    pursuit.sample(1, np.full_like(pursuit.last_shift, 1 / concentration), np.random.default_rng(0))
    cosines = pursuit.rotations(4000)[:, 0, 0, 0]
    spread = (1 - cosines.mean()) / (1 - i1e(concentration) / i0e(concentration))
    assert 0.92 < spread < 1.1 * wider


def test_the_descent_is_the_plain_formula_at_its_best_length():
    signals, truth = gdm.make_signals(0, n_signals=90, n_atoms=9, n_channels=3, max_shift=5)
    signals /= np.linalg.norm(signals, axis=(1, 2), keepdims=True)
    atoms = (truth + 0.1 * truth[::-1]) / np.linalg.norm(truth + 0.1 * truth[::-1], axis=(1, 2))[
        :, None, None
    ]
    coder = RotatedCoder(signals, 20)
    pursuit = coder.pursuit(truth, 3)
    pursuit.grow()
    pursuit = pursuit.with_atoms(atoms)
    code = coder.read(pursuit)[0]
    residual = signals - gdm.sparse_decode(code, atoms)
    np.testing.assert_allclose(from_lanes(pursuit.residual, 90), residual, atol=1e-5)

    slope = np.zeros_like(atoms)
    for i, j in np.ndindex(90, 3):
        window = residual[i, :, code.shift[i, j] :][:, :20]
        slope[code.atom[i, j]] += code.coefficient[i, j] * code.rotation[i, j].T @ window
    np.testing.assert_allclose(coder.pull(code, 9)(atoms), slope, atol=1e-4)
    direction = slope / code.atom_energy(9)[:, None, None]
    change = gdm.sparse_decode(code, direction)
    expected = direction * np.vdot(change, residual) / np.vdot(change, change)
    np.testing.assert_allclose(pursuit.descent(np.ones_like(coder.last_shift)), expected, atol=1e-5)


def test_similarity_finds_a_turned_and_shifted_duplicate():
    atoms = np.pad(np.random.default_rng(0).standard_normal((5, 3, 14)), [(0, 0), (0, 0), (3, 3)])
    atoms[4] = np.roll(random_rotations(1, 3, 0)[0] @ atoms[1], 2, axis=1)
    atoms /= np.linalg.norm(atoms, axis=(1, 2), keepdims=True)
    table = RotatedCoder(np.ones((1, 3, 30)), 20).similarity(atoms) - np.eye(5)
    assert np.argwhere(table > 0.9999).tolist() == [[1, 4], [4, 1]]


def test_bad_arguments_are_named():
    signals, atoms = np.ones((2, 2, 5)), np.ones((1, 2, 5))
    with pytest.raises(InputError, match="rotations must be"):
        gdm.sparse_encode(signals, atoms, rotations="all")
    with pytest.raises(InputError, match="pursuit must be 'omp'"):
        gdm.sparse_encode(signals, atoms, rotations=True, pursuit="mp")
    with pytest.raises(InputError, match="cut long ones"):
        gdm.sparse_encode([np.ones((2, 10**6))] + [atoms[0]] * 600, atoms, rotations=True)
