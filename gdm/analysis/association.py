"""What clusters go with: sessions, subjects or a score, each against a permutation null."""

from typing import Any

import numpy as np

from gdm.analysis.cohort import Cohort, Factor, NotApplicable, number
from gdm.analysis.permutations import PermutationTest, permutation_test
from gdm.compiled import kernel
from gdm.errors import InputError


def session_purity(
    labels: Any, subjects: Any, sessions: Any, *, permutations: int = 999, seed: int = 0
) -> PermutationTest:
    """Test the share of recordings whose session is the commonest one in their cluster.

    Each argument has one value a recording, and label −1 leaves it out. Under the null, sessions
    swap within each subject. Raises InputError if no subject has two sessions.
    """
    cluster, subject, session = _recordings(labels, subjects, sessions)

    def purity(sessions: np.ndarray) -> np.ndarray:
        return _concentration(cluster, sessions)[0] / len(cluster)

    return permutation_test(purity, session, subject, permutations, seed)


def subject_purity(
    labels: Any, subjects: Any, sessions: Any, *, permutations: int = 999, seed: int = 0
) -> PermutationTest:
    """Test the share of the pairs of one subject's recordings that are in one cluster.

    Under the null, recordings swap subjects within each session. Otherwise as `session_purity`.
    """
    cluster, subject, session = _recordings(labels, subjects, sessions)
    counts = np.bincount(subject)

    def purity(clusters: np.ndarray) -> np.ndarray:
        return _concentration(subject, clusters)[1] / (counts @ (counts - 1) / 2)

    return permutation_test(purity, cluster, session, permutations, seed)


def _recordings(labels: Any, subjects: Any, sessions: Any) -> tuple[np.ndarray, ...]:
    cohort = Cohort({"subject": subjects, "session": sessions}, len(labels))
    kept = np.asarray(labels) != -1
    columns = Factor.of(labels), cohort.subject, cohort.session
    cluster, subject, session = (number(column.codes[kept]) for column in columns)
    if np.bincount(subject).max(initial=0) < 2:
        raise NotApplicable("each subject has only one session")
    return cluster, subject, session


def _concentration(groups: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Sum over groups, for each column: the commonest code's count, and the equal pairs."""
    seen = np.zeros((codes[:, 0].max() + 1, codes.shape[1]), np.int32)
    sums = np.zeros((3, codes.shape[1]), np.intp)
    _count_equal(codes, np.argsort(groups), np.bincount(groups).cumsum(), seen, sums)
    return sums[:2]


@kernel(_nrt=False)
def _count_equal(
    codes: np.ndarray, rows: np.ndarray, ends: np.ndarray, seen: np.ndarray, sums: np.ndarray
) -> None:
    """`rows` are sorted by group. Each counts up from its `start`, so `seen` is never cleared."""
    start, commonest, pairs, most = 0, sums[0], sums[1], sums[2]
    for end in ends:
        for place in range(start, end):
            row = codes[rows[place]]
            for column in range(len(row)):
                before = max(seen[row[column], column] - start, 0)
                seen[row[column], column] = start + before + 1
                most[column] = max(most[column], before)
                pairs[column] += before
        for column in range(len(most)):
            commonest[column], most[column] = commonest[column] + most[column] + 1, 0
        start = end


def score_association(
    labels: Any, scores: Any, *, permutations: int = 999, seed: int = 0
) -> PermutationTest:
    """Test η², the share of a score's variance that lies between clusters of subjects.

    Subjects with label −1 or a NaN score are left out. Raises InputError unless the rest fall in
    two clusters or more, outnumber them, and differ in score.
    """
    labels, scores = np.asarray(labels), np.asarray(scores, dtype=float)
    if labels.shape != scores.shape:
        raise InputError(f"There are {labels.size} labels but {scores.size} scores.")
    kept = (labels != -1) & np.isfinite(scores)
    cluster, values = Factor.of(labels[kept]).codes, scores[kept]
    sizes = np.bincount(cluster)
    if not 1 < len(sizes) < len(values) or np.ptp(values) == 0:
        raise NotApplicable("too few subjects in different clusters have differing scores")
    values = values - values.mean()

    def explained(clusters: np.ndarray) -> np.ndarray:
        sums = np.zeros((len(sizes), clusters.shape[1]))
        _add_by_code(clusters, values, sums)
        return (1 / sizes) @ sums**2 / (values @ values)

    return permutation_test(explained, cluster, np.zeros_like(cluster), permutations, seed)


@kernel(_nrt=False)
def _add_by_code(codes: np.ndarray, values: np.ndarray, sums: np.ndarray) -> None:
    for row in range(len(codes)):
        value = values[row]
        for column in range(codes.shape[1]):
            sums[codes[row, column], column] += value
