"""The compiled and hand-vectorised parts, against the libraries that do the same more slowly."""

import itertools
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.cluster import hierarchy
from scipy.spatial.distance import cdist, pdist, squareform
from sklearn.cluster import affinity_propagation
from sklearn.metrics import adjusted_rand_score, silhouette_score

from gdm.analysis import affinity_clusters, gaussian_similarity, permanova, saturation, tendency
from gdm.analysis.matrices import row_distances
from gdm.analysis.partitions import adjusted_rand_index, silhouette
from gdm.analysis.permutations import permutation_test
from gdm.analysis.ranking import median, smallest

pytestmark = pytest.mark.filterwarnings("error")

SEEDS = st.integers(0, 999)


@given(SEEDS, st.integers(1, 12), st.integers(1, 14), st.sampled_from([2, 5, 1000]))
def test_selections_are_those_of_a_stable_sort(seed, width, count, n_values):
    values = np.random.default_rng(seed).integers(n_values, size=(3, width)).astype("f4")
    assert median(values) == np.median(values)
    assert np.array_equal(smallest(values, count), np.argsort(values, kind="stable")[:, :count])


@given(SEEDS, st.integers(8, 20), st.booleans())
def test_the_scores_of_partitions_are_scikit_learns(seed, count, tied):
    rng = np.random.default_rng(seed)
    points, (labels, others) = rng.normal(size=(count, 1)), rng.integers(-1, 4, (2, count))
    matrix = squareform(pdist(points.round() if tied else points))
    labels[:3] = 0, 0, 3
    known = labels >= 0
    expected = silhouette_score(matrix[known][:, known], labels[known], metric="precomputed")
    assert silhouette(matrix, labels) == pytest.approx(expected)
    assert adjusted_rand_index(labels, others) == pytest.approx(adjusted_rand_score(labels, others))
    assert adjusted_rand_index(np.zeros(count), np.ones(count)) == 1


@pytest.mark.parametrize("count", [5, 17, 40, 130])
def test_exemplars_are_scikit_learns(count):
    matrix = squareform(pdist(np.random.default_rng(count).normal(size=(count, 4))))
    similarity = gaussian_similarity(matrix)
    pairs = squareform(similarity, checks=False)
    centrality = (stats.rankdata(similarity.sum(axis=1)) - 1) / count
    preference = np.median(pairs) - 1e-3 * pairs.std() * (1 - centrality)
    exemplars, labels = affinity_propagation(similarity, preference=preference, random_state=0)
    clusters = affinity_clusters(matrix)
    assert (clusters.exemplars.tolist(), clusters.labels.tolist()) == ([*exemplars], [*labels])


@given(SEEDS, st.integers(2, 30))
def test_wards_heights_are_scipys(seed, count):
    clouds = np.random.default_rng(seed).normal(size=(2, count, 3))
    squares = tendency._ward_squares(np.array([cdist(one, one) ** 2 for one in clouds]))
    expected = [hierarchy.ward(one)[:, 2] ** 2 for one in clouds]
    np.testing.assert_allclose(np.sort(squares), expected)


def test_rotated_clouds_keep_their_covariance_and_favour_no_point():
    cloud = tendency._principal_coordinates(squareform(pdist(np.arange(12.0).reshape(6, 2) ** 2)))
    clouds = np.concatenate(list(tendency._rotated(cloud, 4000, 0)))
    np.testing.assert_allclose(clouds.sum(axis=1), 0, atol=1e-9)
    np.testing.assert_allclose(clouds.mT @ clouds - cloud.T @ cloud, 0, atol=1e-7)
    for axis in (clouds / np.linalg.norm(cloud, axis=0)).T:
        np.testing.assert_allclose(axis @ axis.T / 4000, (np.eye(6) - 1 / 6) / 5, atol=0.012)


def test_all_permutations_within_strata_are_equally_likely():
    strata = np.array([1, 0, 1, 2, 0, 1])
    digits = 10 ** np.arange(6)
    test = permutation_test(lambda codes: digits @ codes, np.arange(6), strata, 11_999, 0)
    allowed = [o for o in itertools.permutations(range(6)) if (strata[[*o]] == strata).all()]
    counts = Counter(test.values.tolist())
    assert test.observed == digits @ np.arange(6)
    assert set(counts) == set(allowed @ digits)
    assert stats.chisquare(list(counts.values())).pvalue > 0.001


@pytest.mark.parametrize("n_groups", [2, 5, 60])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_every_permutations_share_is_that_of_the_groups_means(n_groups, dtype):
    rng = np.random.default_rng(0)
    points, groups = rng.normal(size=(150, 3)), np.arange(150) % n_groups
    points -= points.mean(axis=0)

    def share(columns):
        sums = [np.eye(n_groups)[column].T @ points for column in columns.T]
        return np.sum(np.square(sums), axis=2) @ (1 / np.bincount(groups)) / np.sum(points**2)

    test = permanova(cdist(points, points).astype(dtype), groups, permutations=30)
    expected = permutation_test(share, groups, np.zeros(150), 30, 0)
    np.testing.assert_allclose(test.values, expected.values, atol=1e-7)


def test_distances_between_rows_are_exactly_symmetric_across_bands():
    features = np.random.default_rng(0).normal(100, 1, (300, 7)).astype("f4")
    distances = row_distances(features)
    np.testing.assert_allclose(distances, cdist(features, features), rtol=1e-6)
    assert np.array_equal(distances, distances.T)


@given(st.integers(0, 139), st.integers(0, 139), st.sampled_from([-1e-6, 0.5, np.nan, np.inf]))
def test_one_wrong_value_is_found_in_any_tile(row, column, value):
    matrix = 1 - np.eye(140, dtype="f4")
    matrix[row, column] = value
    with pytest.raises(ValueError, match=f"row ({row}, column {column}|{column}, column {row}) "):
        saturation(matrix)
