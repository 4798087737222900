import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster import hierarchy
from scipy.spatial.distance import cdist, pdist

from gdm.analysis import cut, hausdorff_linkage, linkage


def test_heights_fall_on_the_known_five_points_and_cuts_follow_merge_order():
    points = [(4, 0), (7, 10), (5, 9), (6, 5), (10, 7)]
    tree = hausdorff_linkage(cdist(points, points))
    np.testing.assert_allclose(tree[:, 2] ** 2, [5, 20, 18, 109])
    assert [len(set(cut(tree, count))) for count in range(1, 6)] == [1, 2, 3, 4, 5]
    assert cut(tree, 2).tolist() == [0, 1, 1, 1, 1]


@given(st.integers(2, 14), st.integers(0, 999), st.booleans())
def test_every_merge_joins_two_clusters_at_the_least_hausdorff_distance(count, seed, tied):
    points = np.random.default_rng(seed).normal(size=(count, 2))
    distances = cdist(points.round(), points.round()) if tied else cdist(points, points)
    untouched = distances.copy()
    tree = hausdorff_linkage(distances)
    assert hierarchy.is_valid_linkage(tree)
    assert np.array_equal(distances, untouched)
    clusters = {index: [index] for index in range(count)}

    def between(first, second):
        block = distances[np.ix_(clusters[first], clusters[second])]
        return max(block.min(axis=0).max(), block.min(axis=1).max())

    for name, (first, second, height, size) in enumerate(tree, count):
        least = min(itertools.starmap(between, itertools.combinations(clusters, 2)))
        assert height == between(first, second) == least
        clusters[name] = clusters.pop(first) + clusters.pop(second)
        assert size == len(clusters[name])


@pytest.mark.parametrize("method", ["single", "complete", "average", "weighted", "ward"])
def test_other_linkages_and_their_cuts_are_scipys(method):
    points = np.random.default_rng(0).normal(size=(20, 3))
    expected = hierarchy.linkage(pdist(points), method)
    tree = linkage(cdist(points, points), method)
    np.testing.assert_allclose(tree, expected)
    assert np.array_equal(cut(tree, 4), hierarchy.cut_tree(expected, 4).ravel())


@pytest.mark.parametrize(
    ("distances", "message"),
    [
        (np.zeros((2, 3)), "square"),
        ([1.0, 2.0, 3.0], "square"),
        ([[0, np.nan], [np.nan, 0]], "finite, but row 0, column 1"),
        ([[0, -1], [-1, 0]], "0 or more"),
        ([[0, 1], [2, 0]], "symmetric"),
        ([[1, 0.5], [0.5, 1]], "diagonal"),
    ],
)
def test_what_is_no_distance_matrix_is_refused(distances, message):
    with pytest.raises(ValueError, match=message):
        hausdorff_linkage(distances)


def test_an_unknown_linkage_and_an_impossible_cut_are_refused():
    with pytest.raises(ValueError, match="hausdorff"):
        linkage(1 - np.eye(3), "nearest")
    with pytest.raises(ValueError, match="from 1 to 3"):
        cut(linkage(1 - np.eye(3)), 4)
