import numpy as np
import plain_distances as plain
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import logm
from scipy.spatial.distance import cdist, pdist

from gdm.metrics.embeddings import RIDGE, frequency, packed_matrices, spatial

pytestmark = pytest.mark.filterwarnings("error")

shapes = st.tuples(st.just(3), st.integers(1, 12), st.integers(1, 40))
seeds = st.integers(0, 1000)


def burst(cycles, scalp_map, rng, n_times=128):
    wave = np.hanning(n_times) * np.sin(2 * np.pi * cycles * np.arange(n_times) / n_times)
    return np.outer(scalp_map, wave) + 0.02 * rng.standard_normal((len(scalp_map), n_times))


@pytest.mark.parametrize("embed", [spatial, frequency])
@given(shapes, seeds, st.sampled_from([-1, 1e-13, 1e6]), st.integers(0, 40))
def test_scale_sign_and_shift_do_not_matter(embed, shape, seed, scale, shift):
    atoms = np.random.default_rng(seed).standard_normal(shape)
    moved = scale * np.roll(atoms, shift, axis=2)
    assert np.isfinite(embed(atoms)).all()
    np.testing.assert_allclose(embed(moved), embed(atoms), atol=1e-7)


@given(st.tuples(st.integers(1, 20), st.integers(1, 12), st.integers(1, 40)), seeds)
def test_both_agree_with_their_plain_formulas(shape, seed):
    atoms = np.random.default_rng(seed).standard_normal(shape).cumsum(axis=2)
    np.testing.assert_allclose(frequency(atoms), plain.frequency(atoms), rtol=0, atol=1e-12)
    for rank in (None, 2):
        expected = plain.spatial(atoms, rank)
        np.testing.assert_allclose(spatial(atoms, rank), expected, rtol=0, atol=1e-9)


@given(shapes, seeds)
def test_rotating_the_channels(shape, seed):
    rng = np.random.default_rng(seed)
    atoms = rng.standard_normal(shape)
    rotated = np.linalg.qr(rng.standard_normal((shape[1], shape[1])))[0] @ atoms
    np.testing.assert_allclose(frequency(rotated), frequency(atoms), atol=1e-9)
    np.testing.assert_allclose(pdist(spatial(rotated)), pdist(spatial(atoms)), atol=1e-6)


def test_spatial_is_log_euclidean_on_atoms_of_one_frequency():
    # A sine and a cosine have equal leverage at every sample, and both views see the same atom.
    phase = 2 * np.pi * 5 * np.arange(64) / 64
    mixings = np.array([[[2.0, 0.3], [0.1, 1.0]], [[1.0, -0.5], [0.4, 1.5]]])
    grams = [m @ m.T / np.sqrt(np.linalg.det(m @ m.T)) for m in mixings]
    expected = np.sqrt(2) * np.linalg.norm(logm(grams[0]) - logm(grams[1]))
    found = pdist(spatial(mixings @ np.stack([np.sin(phase), np.cos(phase)])))
    assert found == pytest.approx(expected, rel=20 * RIDGE)


@pytest.mark.parametrize("rank", [None, 1, 3])
def test_spatial_sees_the_map_and_frequency_the_rhythm(rank):
    rng = np.random.default_rng(0)
    front, back = [1, 0.7, 0.2, 0, 0, 0], [0, 0, 0, 0.2, 0.7, 1]
    atoms = np.array([burst(10, front, rng), burst(13, front, rng), burst(10, back, rng)])
    other_rhythm, other_map, _ = pdist(spatial(atoms, rank))
    assert other_map > 3 * other_rhythm
    other_rhythm, other_map, _ = pdist(frequency(atoms))
    assert other_rhythm > 3 * other_map


def test_a_weak_peak_is_nearer_to_a_strong_one_than_to_none():
    rng = np.random.default_rng(0)
    wave = np.sin(2 * np.pi * 17 * np.arange(128) / 128)
    atoms = rng.standard_normal((3, 8, 128)) + np.array([0.35, 3, 0])[:, None, None] * wave
    to_strong, to_none, _ = pdist(frequency(atoms))
    assert to_strong < to_none


def test_atoms_of_lower_rank_do_not_stand_out():
    rng = np.random.default_rng(0)
    atoms = rng.standard_normal((60, 22, 80))
    lost = np.linalg.qr(rng.standard_normal((22, 1)))[0]
    atoms[40:] -= lost @ lost.T @ atoms[40:]

    def ratio(rank):
        one, other, deficient = np.split(spatial(atoms, rank), 3)
        return cdist(one, deficient).mean() / cdist(one, other).mean()

    assert ratio(None) > 1.5
    assert ratio(21) == pytest.approx(1, abs=0.05)


def test_float32_storage_does_not_move_average_referenced_atoms():
    atoms = np.random.default_rng(0).standard_normal((3, 8, 50))
    atoms -= atoms.mean(axis=1, keepdims=True)
    np.testing.assert_allclose(spatial(atoms.astype(np.float32)), spatial(atoms), atol=1e-4)


@pytest.mark.parametrize("embed", [spatial, frequency])
def test_constants_impulses_and_many_channels_stay_finite(embed):
    atoms = np.zeros((2, 306, 10))
    atoms[0], atoms[1, 5, 3] = 1, 1
    assert 0 < pdist(embed(atoms))[0] < np.inf


def test_packing_keeps_frobenius_distances():
    matrices = np.random.default_rng(0).standard_normal((3, 5, 5))
    matrices = matrices + matrices.mT
    packed = packed_matrices(*np.linalg.eigh(matrices))
    np.testing.assert_allclose(pdist(packed), pdist(matrices.reshape(3, -1)))
