"""What clusters go with: sessions, subjects or a score, each against a permutation null."""

from typing import Any

import numpy as np

from gdm.analysis.cohort import Cohort, Factor, NotApplicable, members, number
from gdm.analysis.permutations import PermutationTest, permutation_test
from gdm.errors import InputError


def session_purity(
    labels: Any, subjects: Any, sessions: Any, *, permutations: int = 999, seed: int = 0
) -> PermutationTest:
    """Test the share of recordings whose session is the commonest one in their cluster.

    Each argument has one value a recording, and label −1 leaves it out. Under the null, sessions
    swap within each subject. Raises InputError if no subject has two sessions.
    """
    cluster, subject, session = _recordings(labels, subjects, sessions)

    def purity(orders: np.ndarray) -> np.ndarray:
        return _tables(cluster, session[orders]).max(axis=2).sum(axis=1) / len(cluster)

    return permutation_test(purity, subject, permutations, seed)


def subject_purity(
    labels: Any, subjects: Any, sessions: Any, *, permutations: int = 999, seed: int = 0
) -> PermutationTest:
    """Test the share of the pairs of one subject's recordings that are in one cluster.

    Under the null, recordings swap subjects within each session. Otherwise as `session_purity`.
    """
    cluster, subject, session = _recordings(labels, subjects, sessions)
    counts = np.bincount(subject)

    def purity(orders: np.ndarray) -> np.ndarray:
        tables = _tables(subject, cluster[orders])
        return (tables * (tables - 1)).sum(axis=(1, 2)) / (counts @ (counts - 1))

    return permutation_test(purity, session, permutations, seed)


def _recordings(labels: Any, subjects: Any, sessions: Any) -> tuple[np.ndarray, ...]:
    cohort = Cohort({"subject": subjects, "session": sessions}, len(labels))
    kept = np.asarray(labels) != -1
    columns = Factor.of(labels), cohort.subject, cohort.session
    cluster, subject, session = (number(column.codes[kept]) for column in columns)
    if np.bincount(subject).max(initial=0) < 2:
        raise NotApplicable("each subject has only one session")
    return cluster, subject, session


def _tables(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Count `rows` against each line of `columns`: (lines, row values, column values)."""
    shape = len(columns), rows.max() + 1, columns.max() + 1
    cells = (np.arange(shape[0])[:, None] * shape[1] + rows) * shape[2] + columns
    return np.bincount(cells.ravel(), minlength=np.prod(shape)).reshape(shape)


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
    groups, values = members(labels[kept]), scores[kept]
    if not 1 < len(groups) < len(values) or np.ptp(values) == 0:
        raise NotApplicable("too few subjects in different clusters have differing scores")
    values = values - values.mean()

    def explained(orders: np.ndarray) -> np.ndarray:
        between = sum(values[orders[:, rows]].sum(axis=1) ** 2 / len(rows) for rows in groups)
        return between / (values @ values)

    return permutation_test(explained, np.zeros(len(values)), permutations, seed)
