import numpy as np
import pytest
from cohorts import cohort_dataset, distances, keep, table, with_groups
from scipy import linalg
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import kneighbors_graph

from gdm.analysis import (
    affinity,
    affinity_clusters,
    analyse,
    cluster_tendency,
    consensus_clusters,
    gaussian_similarity,
    laplacian_eigenmap,
)

pytestmark = pytest.mark.filterwarnings("error")


def on_a_line(*positions):
    return np.abs(np.subtract.outer(positions, positions)).astype(float)


NINE = on_a_line(0, 0.1, 0.2, 2, 2.1, 2.2, 4, 4.1, 4.2)


def test_similarity_is_gaussian_in_the_median_distance_or_in_sigma():
    line = on_a_line(0, 1, 3)
    np.testing.assert_allclose(gaussian_similarity(line), np.exp(-(line**2) / 8))
    np.testing.assert_allclose(gaussian_similarity(line, sigma=1), np.exp(-(line**2) / 2))


@pytest.mark.parametrize(("scale", "sigma"), [(1, 1), (1, None), (1e-9, None), (1e6, None)])
def test_the_median_similarity_gives_three_groups_in_any_unit(scale, sigma):
    clusters = affinity_clusters(scale * NINE, sigma)
    assert clusters.labels.tolist() == [0, 0, 0, 1, 1, 1, 2, 2, 2]
    assert clusters.exemplars.tolist() == [1, 4, 7]


def test_perfectly_symmetric_pairs_converge():
    pairs = np.repeat(np.arange(4), 2)
    matrix = (1 - np.eye(8)) * np.where(pairs[:, None] == pairs, 0.1, 1)
    assert affinity_clusters(matrix).labels.tolist() == pairs.tolist()


@pytest.mark.parametrize("matrix", [1 - np.eye(6), np.zeros((6, 6))])
def test_equidistant_subjects_are_recorded_as_such(matrix):
    clusters = affinity_clusters(matrix)
    assert clusters.status == "equidistant"
    assert set(clusters.labels) == {-1}
    with pytest.raises(ValueError, match="equidistant"):
        consensus_clusters(matrix)


def test_propagation_that_does_not_converge_is_recorded_and_gives_no_cluster(monkeypatch):
    monkeypatch.setattr(affinity, "_ATTEMPTS", [(0.5, 15, 5)])
    clusters = affinity_clusters(NINE)
    assert clusters.status == "not converged"
    assert set(clusters.labels) == {-1}
    analysis = analyse(cohort_dataset(table(6, 1, 2)))
    assert analysis["subjects"] is None
    assert "not converged" in analysis["skipped"]["Clusters of subjects under spatial"]


def test_an_equidistant_class_leaves_the_consensus_to_the_others():
    columns = table(9, 1, 2)
    matrix = 1 - np.eye(18)
    matrix[::2, ::2] = NINE
    clusters = consensus_clusters(matrix, cohort=columns)
    assert clusters.labels.tolist() == [0, 0, 0, 1, 1, 1, 2, 2, 2]
    assert clusters.mean_nmi == pytest.approx(1)


@pytest.mark.parametrize(("subjects", "sessions", "labels"), [(15, 2, 4), (120, 1, 1), (700, 1, 1)])
def test_planted_groups_are_found_in_ragged_cohorts(subjects, sessions, labels):
    rng = np.random.default_rng(0)
    columns = with_groups(table(subjects, sessions, labels))
    columns = keep(columns, rng.random(len(columns["group"])) > 0.2)
    clusters = consensus_clusters(distances(columns, rng, group=3), cohort=columns, resamples=3)
    group_of = dict(zip(columns["subject"], columns["group"], strict=True))
    assert adjusted_rand_score([group_of[name] for name in clusters.names], clusters.labels) == 1
    assert clusters.stability > 0.9


def test_clusters_of_noise_are_unstable():
    columns = table(30, 1, 3)
    noise = distances(columns, np.random.default_rng(0))
    assert consensus_clusters(noise, cohort=columns).stability < 0.5


def test_classes_are_clustered_within_subjects_and_over_grounds():
    columns = table(6, 2, ["left", "feet", "right", "tongue", "toes"])
    columns["limb"] = np.where(np.isin(columns["label"], ["feet", "toes"]), "low", "high")
    rng = np.random.default_rng(0)
    grounds = [distances(columns, rng, subject=3, subject_limb=size) for size in (3, 3, 0)]
    clusters = consensus_clusters(grounds, "label", columns)
    assert dict(zip(clusters.names, clusters.labels, strict=True)) == {
        "left": 0, "right": 0, "tongue": 0, "feet": 1, "toes": 1,
    }  # fmt: skip


def test_the_papers_eigenmap_solves_the_generalised_eigenproblem():
    points = np.random.default_rng(0).normal(size=(30, 2)) * (3, 1)
    graph = kneighbors_graph(points, 6).toarray()
    graph = np.maximum(graph, graph.T)
    degrees = np.diag(graph.sum(axis=1))
    expected = linalg.eigh(degrees - graph, degrees)[1][:, 1:3]
    found = laplacian_eigenmap(cdist(points, points), 6, weighted=False)
    assert found.neighbours == 6
    np.testing.assert_allclose(np.abs(found.positions), np.abs(expected), atol=1e-6)


def test_two_far_groups_are_connected_by_raising_the_neighbour_count():
    found = laplacian_eigenmap(on_a_line(0, 1, 3, 4, 7, 1e4, 10001, 10003, 10006, 10007), 2)
    assert found.neighbours == 5
    sides = np.sign(found.positions[:, 0])
    assert np.all(sides[:5] == -sides[5:])


def test_ten_neighbours_among_nine_points_are_capped():
    found = laplacian_eigenmap(NINE, 10)
    assert found.neighbours == 5
    centres = found.positions[:, 0].reshape(3, 3).mean(axis=1)
    assert np.argsort(centres)[1] == 1


def test_the_test_for_clusters_judges_the_given_labels():
    columns = with_groups(table(12, 1, 1))
    matrix = distances(columns, np.random.default_rng(0), group=3)
    assert cluster_tendency(matrix).p == 1 / 200
    assert cluster_tendency(matrix, columns["group"]).p == 1 / 200
    assert cluster_tendency(matrix, np.arange(12) // 4).p > 0.5
    assert cluster_tendency(matrix, np.zeros(12)).p == 1


def test_one_remote_subject_does_not_make_the_others_a_cluster():
    points = np.random.default_rng(0).normal(size=(12, 20))
    points[0] *= 10
    assert cluster_tendency(cdist(points, points), np.arange(12) > 0).p > 0.5
