from itertools import permutations

import numpy as np
import ot
import plain_distances as plain
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import linear_sum_assignment
from scipy.stats import wasserstein_distance

import gdm
from gdm.metrics.simplex import empty_tree, fill_plan, least_total

EXPONENTS = [0.5, 1, 2, 3.5, np.inf]


def lines(*angles):
    """Univariate atoms in a plane, whose geodesic distances are the differences of `angles`."""
    return np.stack([np.cos(angles), np.sin(angles)], axis=1)


def dictionaries(*sizes, seed=0):
    rng = np.random.default_rng(seed)
    return [rng.normal(size=(size, 2, 6)) for size in sizes]


@pytest.mark.parametrize(
    ("p", "expected"),
    [(1, 0.25), (2, 0.085**0.5), (0.5, (0.1**0.5 + 0.4**0.5) / 2), (np.inf, 0.4)],
)
def test_wasserstein_by_hand(p, expected):
    assert gdm.distance(lines(0, 1), lines(1.4, 0.1), "geodesic", p=p) == pytest.approx(expected)


def test_hausdorff_by_hand_in_both_directions():
    few, many = lines(0, 1), lines(0.1, 0.3, 1.05)
    assert gdm.distance(few, many, "geodesic", "hausdorff") == pytest.approx(0.3)
    assert gdm.distance(many, few, "geodesic", "hausdorff") == pytest.approx(0.3)


@pytest.mark.parametrize("p", EXPONENTS)
@pytest.mark.parametrize("sizes", [(1, 1), (1, 4), (5, 5), (10, 10), (13, 13), (4, 7), (12, 9)])
def test_wasserstein_solves_its_linear_programme(p, sizes):
    A, B = dictionaries(*sizes)
    expected = plain.wasserstein(gdm.atom_distances(A, B), p)
    assert gdm.distance(A, B, p=p) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("p", EXPONENTS)
@given(st.data())
def test_weights_with_zeros_and_tied_distances(p, data):
    grid = st.lists(st.integers(0, 6), min_size=1, max_size=12)
    A, B = (lines(*0.2 * np.array(data.draw(grid))) for _ in "AB")
    weights, others = (
        data.draw(st.lists(st.integers(0, 4), min_size=len(X), max_size=len(X)).filter(any))
        for X in (A, B)
    )
    expected = plain.wasserstein(gdm.atom_distances(A, B, "geodesic"), p, weights, others)
    options = {"ground": "geodesic", "p": p, "weights": weights, "other_weights": others}
    assert gdm.distance(A, B, **options) == pytest.approx(expected, abs=1e-7)
    assert gdm.match(A, B, **options).distance == pytest.approx(expected, abs=1e-7)


@given(st.integers(11, 40), st.integers(0, 99))
def test_tied_distances_between_larger_sets_on_a_line_match_in_order(size, seed):
    a, b = 0.2 * np.random.default_rng(seed).integers(0, 7, (2, size))
    moves = np.abs(np.sort(a) - np.sort(b))
    for p, expected in [(1, moves.mean()), (np.inf, moves.max())]:
        assert gdm.distance(lines(*a), lines(*b), "geodesic", p=p) == pytest.approx(expected)


def test_large_problems_agree_with_scipy_and_pot():
    A, B = dictionaries(300, 300)
    costs = gdm.atom_distances(A, B)
    assert gdm.distance(A, B) == pytest.approx(costs[linear_sum_assignment(costs)].mean(), 1e-12)
    weights, others = np.random.default_rng(1).dirichlet(np.ones(300), 2)
    found = gdm.distance(A, B, weights=weights, other_weights=others)
    assert found == pytest.approx(ot.emd2(weights, others, costs), 1e-11)


def test_large_weighted_sets_on_a_line_move_the_area_between_their_distributions():
    rng = np.random.default_rng(0)
    places, weights = ([rng.random(size) for size in (450, 3, 420)] for _ in range(2))
    found = gdm.pairwise_distances([lines(*x) for x in places], "geodesic", weights=weights)
    for i, j in [(0, 1), (0, 2), (1, 2)]:
        expected = wasserstein_distance(places[i], places[j], weights[i], weights[j])
        assert found[i, j] == pytest.approx(expected, abs=1e-11)


@pytest.mark.parametrize("costs", ["random", "tied", "equal", "zero"])
@given(st.integers(1, 60), st.integers(1, 60), st.booleans(), st.integers(0, 999))
def test_the_simplex_method_agrees_with_pot_and_needs_no_fallback(costs, n, m, uniform, seed):
    rng = np.random.default_rng(seed)
    levels = {"random": (1, 2**40), "tied": (1, 4), "equal": (1, 2), "zero": (0, 1)}[costs]
    costs = rng.integers(*levels, (n, m)) / levels[1]
    supply, demand = (np.append(1, rng.integers(uniform, 4 - 2 * uniform, k - 1)) for k in (n, m))
    supply, demand = supply / supply.sum(), demand / demand.sum()
    tree, plan = empty_tree(n + m), np.zeros((n, m))
    total = least_total(costs, supply, demand, *tree)
    fill_plan(*tree, plan)
    assert_allclose([total, np.vdot(plan, costs)], ot.emd2(supply, demand, costs), atol=1e-13)
    assert_allclose([*plan.sum(axis=1), *plan.sum(axis=0)], [*supply, *demand], atol=1e-14)


def test_five_atoms_against_960():
    A, B = dictionaries(5, 960)
    costs = gdm.atom_distances(A, B).repeat(192, axis=0)
    expected = costs[linear_sum_assignment(costs)].mean()
    assert gdm.distance(A, B) == pytest.approx(expected, 1e-12)
    assert gdm.distance(B, A) == pytest.approx(expected, 1e-12)


def test_float32_weights_are_taken_as_they_are():
    A, B = dictionaries(7, 3)
    weights, others = np.full(7, 1 / 7, np.float32), np.float32([0.1, 0.2, 0.7])
    expected = plain.wasserstein(gdm.atom_distances(A, B), 1, weights, others)
    found = gdm.distance(A, B, weights=weights, other_weights=others)
    assert found == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("p", [8, 16, 17, 200, 1e6])
@pytest.mark.parametrize(
    ("size", "copies"), [(5, 1), (14, 1), (7, 3), (50, 3), (3, 1111), (400, 2)]
)
def test_nearly_equal_dictionaries_with_a_high_exponent(p, size, copies):
    rng = np.random.default_rng(0)
    angles, moves = np.linspace(0, 1.5, size), rng.uniform(1e-9, 2e-9, size)
    A, B = lines(*angles), lines(*rng.permutation((angles + moves).repeat(copies)))
    expected = moves.max() * np.mean((moves / moves.max()) ** p) ** (1 / p)
    assert gdm.distance(A, B, "geodesic", p=p) == pytest.approx(expected, rel=1e-6, abs=0)
    assert gdm.match(A, B, "geodesic", p).distance == pytest.approx(expected, rel=1e-6, abs=0)


@pytest.mark.parametrize("p", [8, 100, np.inf])
def test_rounding_in_the_weights_moves_no_mass(p):
    options = {"weights": [0.1, 0.2, 0.3, 0.4], "other_weights": [0.7, 0.3]}
    assert gdm.distance(lines(0, 0, 1, 1), lines(1, 0), p=p, **options) < 1e-15


@given(st.integers(0, 99))
def test_set_metrics_are_ordered_and_obey_the_triangle_inequality(seed):
    cohort = dictionaries(3, 5, 5, 2, seed=seed)
    one, two, top = (gdm.pairwise_distances(cohort, p=p) for p in (1, 2, np.inf))
    hausdorff = gdm.pairwise_distances(cohort, metric="hausdorff")
    assert np.all(one <= two + 1e-12) and np.all(two <= top + 1e-12) and np.all(hausdorff <= top)
    for d in (one, two, top, hausdorff, gdm.pairwise_distances(cohort, p=0.5)):
        assert np.all(d[:, None, :] <= d[:, :, None] + d[None] + 1e-12)


def test_match_recovers_a_permutation():
    (A,) = dictionaries(30)
    order = np.random.default_rng(0).permutation(30)
    matching = gdm.match(A[order], -A)
    assert np.array_equal(matching.atom, np.arange(30))
    assert np.array_equal(matching.other, order)
    assert matching.distance < 1e-14


@pytest.mark.parametrize("p", EXPONENTS)
def test_a_plan_has_the_weights_as_margins_and_attains_the_distance(p):
    A, B = dictionaries(3, 8)
    matching = gdm.match(A, B, p=p, weights=[1, 2, 5])
    assert_allclose(matching.plan.sum(axis=1), [1 / 8, 2 / 8, 5 / 8])
    assert_allclose(matching.plan.sum(axis=0), 1 / 8)
    assert_allclose(matching.atom_distance, gdm.atom_distances(A, B)[matching.plan > 0])
    assert matching.distance == pytest.approx(gdm.distance(A, B, p=p, weights=[1, 2, 5]))


@given(st.integers(0, 99))
def test_of_the_bottleneck_matchings_match_gives_the_shortest(seed):
    A, B = dictionaries(5, 5, seed=seed)
    moves = gdm.atom_distances(A, B)[np.arange(5), list(permutations(range(5)))]
    found = gdm.match(A, B, p=np.inf).atom_distance
    assert (found.max(), found.sum()) == pytest.approx(min((m.max(), m.sum()) for m in moves))
