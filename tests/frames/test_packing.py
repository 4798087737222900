from itertools import combinations

import numpy as np
import pytest

import gdm
from gdm import frames
from gdm.frames.crowding import GROUNDS, crowding, make_scratch
from gdm.frames.groups import random_group
from gdm.frames.orbits import symmetric_arrangement

CLOSENESS = {"chordal": np.sum, "spectral": np.max, "fubini_study": np.prod}


def squared_cosines(bases):
    return np.array([np.linalg.svd(a @ b.T)[1] ** 2 for a, b in combinations(bases, 2)])


def closest(bases, ground="chordal"):
    assert np.abs(bases @ bases.mT - np.eye(bases.shape[1])).max() < 1e-12
    return CLOSENESS[ground](squared_cosines(bases), axis=1).max()


@pytest.mark.parametrize(
    ("count", "dim", "coherence"),
    [(5, 3, 5**-0.5), (7, 2, np.cos(np.pi / 7)), (7, 3, 3**-0.5), (28, 7, 1 / 3), (3, 5, 0)],
)
def test_lines_reach_their_known_optimum(count, dim, coherence):
    lines = frames.pack(count, dim)
    assert lines.shape == (count, 1, dim)
    assert np.sqrt(closest(lines)) == pytest.approx(coherence, abs=1e-7)


@pytest.mark.parametrize(
    ("count", "dim", "rank", "distance"),
    [(10, 4, 2, 10 / 9), (18, 4, 2, 1), (11, 5, 3, 1.32), (34, 6, 3, 1.5), (3, 2, 2, 0)],
)
def test_subspaces_reach_the_rankin_bound(count, dim, rank, distance):
    bases = frames.pack(count, dim, rank)
    assert bases.shape == (count, rank, dim)
    assert rank - closest(bases) == pytest.approx(distance, abs=1e-6)


def test_symmetric_starts_do_as_well_as_the_fifty_planes_of_the_f4_roots():
    # About one search in ten misses it, and rounding on another processor decides which.
    assert any(2 - closest(frames.pack(50, 4, 2, seed)) > 2 / 3 - 1e-6 for seed in range(3))


def test_a_packing_too_large_to_search_still_comes_near_the_welch_bound():
    assert frames.coherence(frames.pack(100, 40, effort=0)) < 1.2 * frames.welch_bound(100, 40)


def test_spectral_packing_finds_equi_isoclinic_planes():
    bases = frames.pack(4, 4, 2, ground="spectral")
    np.testing.assert_allclose(squared_cosines(bases), 1 / 3, atol=1e-6)


def test_each_ground_wins_by_its_own_measure():
    packings = {ground: frames.pack(7, 4, 2, ground=ground, effort=0.2) for ground in GROUNDS}
    for ground in GROUNDS:
        assert min(GROUNDS, key=lambda other: closest(packings[other], ground)) == ground


@pytest.mark.parametrize("ground", GROUNDS)
def test_crowding_and_its_gradient_match_a_plain_version(ground):
    rng = np.random.default_rng(0)
    bases, direction = rng.standard_normal((2, 3, 5, 7)) / 3

    def plain(bases):
        squares = squared_cosines(bases.transpose(1, 0, 2))
        closeness = squares if ground == "spectral" else CLOSENESS[ground](squares, axis=1)
        return np.log(2 * np.sum(closeness**4)) / 4

    gradient, index = np.empty_like(bases), GROUNDS.index(ground)
    value = crowding(bases, bases, np.ones(5), index, 2, gradient, make_scratch(3, 5, 5, index))[0]
    slope = (plain(bases + 1e-6 * direction) - plain(bases - 1e-6 * direction)) / 2e-6
    assert value == pytest.approx(plain(bases))
    assert np.vdot(gradient, direction) == pytest.approx(slope, rel=1e-5)


def test_symmetric_arrangements_are_distinct_subspaces_that_the_group_permutes():
    rng, checked = np.random.default_rng(0), 0
    while checked < 20:
        group = random_group(rng)
        action = group.random_action(5, rng)
        np.testing.assert_allclose(action[1] @ action, action[group.table[1]], atol=1e-9)
        if (arrangement := symmetric_arrangement((group, action), 14, 2, rng)) is not None:
            spans = np.linalg.qr(arrangement.bases().transpose(1, 2, 0)).Q.mT
            overlaps = np.square((spans @ action[1])[:, None] @ spans.mT).sum(axis=(2, 3))
            assert len(spans) in (14, 15)
            assert ((overlaps > 2 - 1e-9).sum(axis=1) == 1).all()
            checked += 1


def test_a_seed_fixes_the_packing():
    first, again, other = (frames.pack(8, 3, 1, seed, effort=0.1) for seed in (1, 1, 2))
    assert first.tobytes() == again.tobytes() != other.tobytes()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"count": 0}, "count"),
        ({"rank": 5}, "rank 5 do not fit in 4"),
        ({"rank": 3, "ground": "spectral"}, "always meet"),
        ({"ground": "geodesic"}, "chordal, spectral, fubini_study"),
        ({"count": 10**6}, "limited to 5,000"),
        ({"effort": -1}, "effort"),
    ],
)
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises(gdm.InputError, match=message):
        frames.pack(**{"count": 5, "dim": 4} | arguments)
