import numpy as np
import plain_distances as plain
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import gdm
from gdm.metrics.grounds import GROUNDS

every_ground = pytest.mark.parametrize("ground", GROUNDS)
subspace_grounds = pytest.mark.parametrize("ground", plain.ANGLE_FORMULAS)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def assert_plain(A, B, ground, atol=1e-9, **rules):
    expected = plain.atom_distances(A, B, ground, **rules)
    assert_allclose(gdm.atom_distances(A, B, ground, **rules), expected, rtol=0, atol=atol)


def test_the_registry_knows_which_grounds_see_only_spans():
    assert len(GROUNDS) == 15
    assert {name for name, ground in GROUNDS.items() if ground.subspace} == {*plain.ANGLE_FORMULAS}


@every_ground
@pytest.mark.parametrize("shape", [(1, 16), (2, 3), (3, 40), (10, 20), (7, 9), (22, 80)])
def test_random_atoms_agree_with_the_plain_formula(ground, shape, rng):
    assert_plain(rng.normal(size=(3, *shape)), rng.normal(size=(4, *shape)), ground)


@every_ground
def test_nearly_equal_atoms_keep_their_small_distances(ground, rng):
    atom = rng.normal(size=(6, 30))
    steps = 10.0 ** -np.arange(1, 14)
    near = atom + steps[:, None, None] * rng.normal(size=(len(steps), 6, 30))
    assert_plain([atom], near, ground)
    assert 0 < gdm.atom_distances([atom], near, ground)[0, 9] < 1e-7


@every_ground
@pytest.mark.parametrize("rules", [{}, {"pad": True}, {"rank": 2}, {"shifts": True}])
def test_unequal_ranks_and_lengths_agree_with_the_plain_formula(ground, rules, rng):
    A, B = (
        [rng.normal(size=(4, rank)) @ rng.normal(size=(rank, n_times)) for rank, n_times in shapes]
        for shapes in ([(4, 12), (2, 9), (3, 12), (4, 12)], [(1, 10), (4, 14), (3, 9)])
    )
    # At extreme lags some cosines are zero but for rounding, which `martin` magnifies.
    assert_plain(A, B, ground, atol=1e-7, **rules)


@every_ground
def test_scale_and_type_do_not_matter_and_inputs_are_untouched(ground, rng):
    A, B = rng.integers(-99, 99, size=(2, 4, 3, 12))
    expected = gdm.atom_distances(A.astype(float), B, ground)
    scaled = A * np.array([1e-300, 1e-13, 1e6, 1e300])[:, None, None]
    for variant in (scaled, A.astype(np.int16), np.asfortranarray(A, np.float32)):
        variant.flags.writeable = False
        assert_allclose(gdm.atom_distances(variant, B, ground), expected, rtol=0, atol=1e-10)


@every_ground
def test_a_dictionary_against_itself_is_symmetric_with_a_zero_diagonal(ground, rng):
    A = rng.normal(size=(70, 12, 30))
    distances = gdm.atom_distances(A, ground=ground)
    assert np.array_equal(distances, distances.T)
    assert not distances.diagonal().any()
    assert_allclose(distances, gdm.atom_distances(A, A.copy(), ground), rtol=0, atol=1e-10)
    assert distances[3, 68] == pytest.approx(plain.atom_distance(A[3], A[68], ground), abs=1e-9)


@pytest.mark.parametrize("ground", sorted({*GROUNDS} - {"spectral", "martin"}))
@given(seed=st.integers(0, 2**32), spread=st.sampled_from([1e-7, 0.1, 10]))
def test_triangle_inequality(ground, seed, spread):
    rng = np.random.default_rng(seed)
    d = gdm.atom_distances(
        rng.normal(size=(2, 5)) + spread * rng.normal(size=(8, 2, 5)), None, ground
    )
    assert np.all(d[:, None, :] <= d[:, :, None] + d[None] + 1e-12)


@subspace_grounds
def test_mixing_channels_leaves_a_span_in_place(ground, rng):
    A = rng.normal(size=(20, 22, 80))
    distances = gdm.atom_distances(A, rng.normal(size=(20, 22, 22)) @ A, ground)
    assert np.all(distances.diagonal() < 1e-10)


@subspace_grounds
@pytest.mark.parametrize("angles", [[1e-8], [1e-9, 1.4], [0, 1e-5, 0.3, 0.3, np.pi / 2 - 1e-7]])
def test_constructed_angles(ground, angles, rng):
    a, b = plain.atoms_at(angles, 14, rng)
    expected = plain.ANGLE_FORMULAS[ground](np.array(angles))
    assert gdm.atom_distances([a], [b], ground).item() == pytest.approx(expected, abs=2e-9, rel=0)


@subspace_grounds
def test_orthogonal_atoms_are_a_finite_distance_apart(ground):
    expected = plain.ANGLE_FORMULAS[ground](np.full(2, np.pi / 2))
    assert gdm.atom_distances([np.eye(4)[:2]], [np.eye(4)[2:]], ground) == pytest.approx(expected)


@pytest.mark.parametrize("shape", [(40, 8, 20), (150, 16, 140), (30, 2, 200)])
def test_each_route_to_chordal_agrees_with_the_angles(shape, rng):
    """Kept projectors, projectors in bands, and cross products."""
    A, B = rng.normal(size=(2, *shape))
    B[0] = A[1] + 1e-9 * B[0]
    for other in (B, A):
        expected = plain.atom_distances(A[:3], other[:9], "chordal")
        assert_allclose(gdm.atom_distances(A, other)[:3, :9], expected, rtol=0, atol=1e-11)


@pytest.mark.parametrize("shape", [(12, 5), (8, 30)])
def test_procrustes_ignores_rotations_of_ill_conditioned_atoms(shape, rng):
    A = rng.normal(size=(5, *shape)) * np.logspace(0, -8, shape[0])[:, None]
    B = plain.orthogonal(rng, shape[0]) @ (A + 1e-4 * rng.normal(size=A.shape) * A)
    assert_plain(A, B, "procrustes")


@pytest.mark.parametrize("ground", ["chordal", "frobenius", "unsigned"])
@pytest.mark.parametrize("shape", [(1, 12), (2, 50), (9, 20)])
def test_each_route_over_lags_agrees_with_the_plain_formula(ground, shape, rng):
    """Sums at each lag, transforms of the rows, and transforms of projectors' diagonals."""
    A, B = rng.random((2, *shape)), -rng.random((18, shape[0], shape[1] + 3))
    B[1::2] += 0.5
    assert_plain(A, B, ground, atol=1e-12, shifts=True)


def test_aligned_finds_a_delayed_and_negated_copy(rng):
    wave = rng.normal(size=(3, 10))
    early, late = plain.placed(wave, 1, 25), plain.placed(-3 * wave, 13, 25)
    assert gdm.atom_distances([early], [late], "aligned") < 1e-14
    assert gdm.atom_distances([early], [late], "unsigned") == pytest.approx(2**0.5)


@pytest.mark.parametrize("ground", sorted({*GROUNDS} - {"spatial", "frequency"}))
def test_a_short_atom_is_found_inside_a_long_one(ground, rng):
    short = rng.normal(size=(3, 10))
    assert gdm.atom_distances([plain.placed(short, 7, 25)], [short], ground) < 1e-13


@pytest.mark.parametrize("ground", ["chordal", "frobenius", "geodesic"])
@pytest.mark.parametrize("n_times", [10, 40])
def test_shifts_keep_small_distances_accurate(ground, n_times, rng):
    waves = rng.normal(size=(3, 3, n_times))
    A = [plain.placed(wave, 4, n_times + 5) for wave in waves]
    B = [plain.placed(wave + 1e-9 * rng.normal(size=wave.shape), 0, n_times + 2) for wave in waves]
    assert_plain(A, B, ground, atol=1e-12, shifts=True)
