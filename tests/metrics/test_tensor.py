import tracemalloc

import numpy as np
import plain_distances as plain
import pytest
from numpy.testing import assert_allclose

import gdm
from gdm.metrics import tensor
from gdm.metrics.grounds import GROUNDS
from gdm.metrics.tensor import distance_tensor, pair_seconds

EVERYTHING = {"grounds": list(GROUNDS), "metrics": ["wasserstein", "hausdorff"]}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(tensor, "BLOCK_ATOMS", 8)
    monkeypatch.setattr(tensor, "PANEL_VALUES", 500)


def ragged_cohort(rng):
    shapes = [(3, 10), (5, 10), (1, 12), (3, 10), (12, 10), (3, 9), (3, 10)]
    cohort = [rng.normal(size=(n_atoms, 3, n_times)) for n_atoms, n_times in shapes]
    cohort[3][:, 0] = cohort[3][:, 1]
    cohort[6] = [*cohort[6][:2], cohort[6][2, :, :8]]
    return cohort


@pytest.mark.parametrize(("p", "weighted"), [(1, False), (2, True), (np.inf, True)])
def test_a_ragged_cohort_agrees_with_plain_formulas(p, weighted, rng):
    cohort = ragged_cohort(rng)
    weights = [rng.random(len(atoms)) if weighted else None for atoms in cohort]
    found = distance_tensor(cohort, **EVERYTHING, p=p, weights=weights)
    for layers, ground in zip(found, GROUNDS, strict=True):
        for i, j in [(0, 3), (2, 1), (6, 5)]:
            d = plain.atom_distances(cohort[i], cohort[j], ground)
            expected = plain.wasserstein(d, p, weights[i], weights[j]), plain.hausdorff(d)
            assert_allclose(layers[:, i, j], expected, rtol=0, atol=1e-8, err_msg=ground)


@pytest.mark.parametrize("options", [{}, {"p": 40}, {"shifts": True, "rank": 2, "pad": True}])
def test_blocks_and_symmetry_change_nothing(options, rng, request):
    cohort = ragged_cohort(rng)
    whole = distance_tensor(cohort, cohort, **EVERYTHING, **options)
    request.getfixturevalue("small_blocks")
    half = distance_tensor(cohort, **EVERYTHING, **options)
    assert np.array_equal(half, half.mT)
    assert not np.einsum("gmii->gmi", half).any()
    assert_allclose(half, whole, rtol=0, atol=1e-8)
    part = distance_tensor(cohort[:4], cohort[2:], **EVERYTHING, **options)
    assert_allclose(part, whole[..., :4, 2:], rtol=0, atol=1e-8)


@pytest.mark.parametrize("n_atoms", [1, 5, 12])
@pytest.mark.parametrize("ground", ["chordal", "geodesic", "spatial"])
def test_a_pair_in_a_cohort_has_the_distance_that_it_has_alone(n_atoms, ground, rng):
    cohort = rng.normal(size=(37, n_atoms, 6, 20)).astype(np.float32)
    for metric, p in [("wasserstein", 1), ("wasserstein", np.inf), ("hausdorff", 1)]:
        row = gdm.pairwise_distances(cohort, ground, metric, p)[4]
        alone = [gdm.distance(cohort[4], other, ground, metric, p) for other in cohort]
        assert_allclose(row, alone, rtol=0, atol=1e-12)


def test_each_side_has_its_own_weights(rng):
    A, B = rng.normal(size=(2, 3, 4, 2, 9))
    weights, others = rng.random((2, 3, 4))
    options = {"grounds": ["chordal"], "metrics": ["wasserstein"]}
    found = distance_tensor(A, B, **options, weights=weights, other_weights=others)[0, 0]
    d = plain.atom_distances(A[0], B[2], "chordal")
    assert found[0, 2] == pytest.approx(plain.wasserstein(d, 1, weights[0], others[2]))


def test_cohorts_of_none_and_of_one(rng):
    assert gdm.pairwise_distances([]).shape == (0, 0)
    assert gdm.pairwise_distances(rng.normal(size=(1, 3, 2, 9))).tolist() == [[0]]


def test_memory_stays_far_below_the_matrix_of_all_atoms(rng):
    cohort = rng.normal(size=(800, 10, 1, 8))
    gdm.pairwise_distances(cohort[:2])
    tracemalloc.start()
    try:
        gdm.pairwise_distances(cohort)
        assert tracemalloc.get_traced_memory()[1] < 8000**2 * 8 / 4
    finally:
        tracemalloc.stop()


def test_estimates_grow_with_the_work():
    def cost(*grounds, n_atoms=5, rank=None):
        return pair_seconds(n_atoms, 22, 80, grounds=grounds, metrics=["hausdorff"], rank=rank)

    assert cost("frequency") < cost("chordal") < cost("geodesic", rank=8) < cost("geodesic")
    assert cost("geodesic") < cost(*plain.ANGLE_FORMULAS) < 1.5 * cost("geodesic")
    assert cost(*GROUNDS, n_atoms=10) == pytest.approx(4 * cost(*GROUNDS))
