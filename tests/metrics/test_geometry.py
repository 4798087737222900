"""Rank, degenerate geometry, saturation, and where the grounds depart from the paper."""

import numpy as np
import plain_distances as plain
import pytest
from numpy.testing import assert_allclose

import gdm
from gdm.metrics.subspaces import atom_ranks, check_geometry

E1, E2, E3, E4 = np.eye(4)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def between(a, b, ground, **rules):
    return gdm.atom_distances([a], [b], ground, **rules).item()


def test_fubini_study_takes_the_product_of_cosines_whatever_the_determinants_sign(rng):
    a, b = plain.atoms_at([0.3, 0.9], 6, rng)
    for other in (b, b[::-1], b * [[1], [-1]]):
        expected = np.arccos(np.cos(0.3) * np.cos(0.9))
        assert between(a, other, "fubini_study") == pytest.approx(expected)


def test_projection_2norm_is_the_norm_of_the_difference_of_principal_vectors(rng):
    x, y = map(plain.basis, plain.atoms_at([0.3, 0.9], 6, rng))
    left, _, right = np.linalg.svd(x @ y.T)
    assert between(x, y, "projection_2norm") == pytest.approx(2 * np.sin(0.45))
    assert np.linalg.norm(left.T @ x - right @ y, 2) == pytest.approx(2 * np.sin(0.45))


def test_the_2_norms_separate_planes_that_share_a_line_and_spectral_does_not():
    a, b, c = [E1, E2], [E2, E3], [E3, E4]
    assert between(a, b, "chordal_2norm") == pytest.approx(1)
    assert between(a, b, "projection_2norm") == pytest.approx(2**0.5)
    steps = [between(*pair, "spectral") for pair in ((a, b), (b, c), (a, c))]
    assert steps == pytest.approx([0, 0, 1])


def test_frobenius_reaches_two_where_unsigned_is_zero():
    assert between(E1, -E1, "frobenius") == pytest.approx(2)
    assert between(E1, -E1, "unsigned") == 0


def test_procrustes_allows_reflections():
    assert between([2 * E1, E2], [2 * E1, -E2], "procrustes") < 1e-15


@pytest.mark.parametrize("stored", [np.float64, np.float32])
@pytest.mark.parametrize("ground", ["chordal", "geodesic"])
@pytest.mark.parametrize("pad", [False, True])
def test_average_referenced_atoms_are_no_distance_from_rotated_copies(stored, ground, pad, rng):
    atoms = rng.normal(size=(6, 22, 80))
    atoms -= atoms.mean(axis=1, keepdims=True)
    A, B = atoms.astype(stored), (plain.orthogonal(rng, 22) @ atoms).astype(stored)
    assert atom_ranks(A).tolist() == atom_ranks(B.astype(float)).tolist() == [21] * 6
    assert gdm.distance(A, B, ground, pad=pad) < 10 * np.finfo(stored).resolution * 22**0.5


@pytest.mark.parametrize("shape", [(6, 20), (20, 6)])
@pytest.mark.parametrize("rank", [None, 3])
def test_bases_are_accurate_however_ill_conditioned_the_atoms(shape, rank, rng):
    values = np.geomspace(1, 10.0 ** -np.array([0.5, 2, 3, 3.4, 4, 5.5, 9, 14]), 6).T
    values *= np.arange(6) < (6 if shape[1] > 6 else 5)
    left, right = (np.linalg.qr(rng.normal(size=(8, size, 6)))[0] for size in shape)
    A = (left * values[:, None]) @ right.mT
    assert np.array_equal(atom_ranks(A), (values > 1e-6).sum(axis=1))
    expected = plain.atom_distances(A, A[::-1], "geodesic", rank=rank)
    assert_allclose(gdm.atom_distances(A, A[::-1], "geodesic", rank=rank), expected, atol=1e-8)


def test_ranks_of_atoms_of_unequal_length():
    assert atom_ranks([np.eye(3, 5), np.ones((3, 8)), np.eye(3, 2)]).tolist() == [3, 1, 2]


def test_nested_subspaces_are_apart_only_when_padded():
    assert between([E1], [E1, E2], "chordal") == between([E1], [E1, E2], "geodesic") == 0
    assert between([E1], [E1, E2], "chordal", pad=True) == pytest.approx(1)
    assert between([E1, E2], [E1], "geodesic", pad=True) == pytest.approx(np.pi / 2)


def test_a_common_rank_hides_an_interpolated_channel(rng):
    whole, interpolated, others = rng.normal(size=(3, 40, 22, 80))
    interpolated[:, 0] = interpolated[:, 1:4].mean(axis=1)

    def gap(rank):
        means = [gdm.atom_distances(A, others, rank=rank).mean() for A in (whole, interpolated)]
        return means[0] - means[1]

    assert gap(None) == pytest.approx(0.09, abs=0.01)
    assert abs(gap(21)) < 0.01


@pytest.mark.parametrize("shape", [(8, 8), (22, 10)])
def test_subspace_grounds_refuse_atoms_that_span_everything(shape, rng):
    A, B = rng.normal(size=(2, 3, *shape))
    for ground in plain.ANGLE_FORMULAS:
        with pytest.raises(gdm.InputError, match=f"whole space.*{ground}.*rank below.*spatial"):
            gdm.distance(A, B, ground)
    assert gdm.distance(A, B, rank=3) > 0.5
    assert gdm.distance(A, B, "unsigned") > 0.5


def test_geometry_can_be_checked_before_there_are_atoms():
    check_geometry(["chordal"], n_times=20, rank=19)
    check_geometry(["spatial"], n_times=20, rank=20)
    with pytest.raises(gdm.InputError, match="rank 20 and 20 samples"):
        check_geometry(["spatial", "chordal"], n_times=20, rank=20)


def test_spectral_is_exactly_zero_when_spans_must_meet(rng):
    assert not gdm.atom_distances(*rng.normal(size=(2, 5, 6, 11)), "spectral").any()


def test_martin_keeps_the_order_that_the_saturated_grounds_lose(rng):
    def distances(ground, shape):
        return gdm.atom_distances(*np.random.default_rng(0).normal(size=(2, 9, *shape)), ground)

    for ground in ("fubini_study", "binet_cauchy"):
        assert len(np.unique(distances(ground, (22, 80)).astype(np.float32))) == 1
        orders = (distances(name, (3, 9)).argsort(axis=None) for name in (ground, "martin"))
        assert np.array_equal(*orders)
    assert len(np.unique(distances("martin", (22, 80)).astype(np.float32))) == 81
