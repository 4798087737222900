import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

from gdm.analysis import consensus, mean_nmi

STREHL_GHOSH = [
    [1, 1, 1, 2, 2, 3, 3],
    [2, 2, 2, 3, 3, 1, 1],
    [1, 1, 2, 2, 3, 3, 3],
    [1, 2, -1, 1, 2, -1, -1],
]


def plain_mean_nmi(labels, labelings):
    known = np.asarray(labelings) >= 0
    scores = [
        normalized_mutual_info_score(labels[mask], row[mask], average_method="geometric")
        * (len(set(row[mask])) > 1)
        for row, mask in zip(np.asarray(labelings), known, strict=True)
    ]
    return np.average(scores, weights=known.sum(axis=1))


def random_labelings(seed, count, missing=0.2):
    rng = np.random.default_rng(seed)
    labelings = rng.integers(3, size=(4, count))
    labelings[1:, 1:][rng.random((3, count - 1)) < missing] = -1
    return labelings


@pytest.mark.parametrize("method", [None, "cspa", "hgpa", "mcla"])
def test_strehl_and_ghoshs_example(method):
    labels = consensus(STREHL_GHOSH, 3, method)
    assert labels.tolist() == [0, 0, 0, 1, 1, 2, 2]
    assert mean_nmi(labels, STREHL_GHOSH) == pytest.approx(0.717818, abs=1e-6)


@given(st.integers(0, 999), st.integers(4, 9), st.integers(1, 4))
def test_the_score_is_scikit_learns_and_no_single_move_raises_it(seed, count, n_clusters):
    labelings = random_labelings(seed, count)
    labels = consensus(labelings, n_clusters)
    score = mean_nmi(labels, labelings)
    assert set(labels) == set(range(n_clusters))
    assert score == pytest.approx(plain_mean_nmi(labels, labelings), abs=1e-9)
    for item, cluster in itertools.product(range(count), range(n_clusters)):
        moved = np.where(np.arange(count) == item, cluster, labels)
        assert len(set(moved)) < n_clusters or mean_nmi(moved, labelings) <= score + 1e-9


@pytest.mark.parametrize("method", ["cspa", "hgpa", "mcla"])
@pytest.mark.parametrize("count", [200, 2300])
def test_unequal_groups_are_recovered_from_noisy_renamed_and_partial_labelings(method, count):
    rng = np.random.default_rng(0)
    truth = rng.choice(4, count, p=[0.5, 0.3, 0.12, 0.08])
    labelings = np.array([rng.permutation(4)[truth] for _ in range(12)])
    noisy = rng.random(labelings.shape) < 0.25
    labelings[noisy] = rng.integers(-1, 4, noisy.sum())
    assert adjusted_rand_score(truth, consensus(labelings, 4, method)) > 0.99


def test_missing_labels_never_form_a_cluster():
    labelings = [[0, 0, 1, 1, -1], [-1, -1, -1, -1, -1], [5, -1, -1, 7, -1]]
    assert consensus(labelings, 2).tolist() == [0, 0, 1, 1, -1]


@pytest.mark.parametrize(
    ("labelings", "n_clusters", "message"),
    [
        ([], 2, "one or more"),
        ([[0, 1], [0, 1, 2]], 2, "one length"),
        ([[-1, -1]], 1, "missing"),
        ([[0, 1], [0.5, 1]], 2, "Labeling 1"),
        ([[0, np.nan]], 1, "whole numbers"),
        ([[0, 1, -1]], 3, "2 labelled items"),
        ([[0, 1]], 0, "from 1"),
    ],
)
def test_bad_arguments_are_refused(labelings, n_clusters, message):
    with pytest.raises(ValueError, match=message):
        consensus(labelings, n_clusters)
