"""What a dictionary's nearest neighbours say: who or what it is, and whether it is an outlier."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from gdm.analysis.cohort import Cohort, NotApplicable, members
from gdm.analysis.designs import Design, design_for
from gdm.analysis.matrices import as_distances
from gdm.analysis.permutations import PermutationTest, permutation_test

_OUTLIER_DEVIATIONS = 5
_OUTLIER_RATIO = 1.25
_FEWEST_FOR_OUTLIERS = 5


@dataclass(frozen=True)
class Identification(PermutationTest):
    """The `accuracy` over `count` dictionaries, and that of `guessing` among the same candidates.

    The permutation test is of the number of hits.
    """

    accuracy: float
    guessing: float
    count: int


def identification(
    distances: Any, factor: Any, cohort: Any = None, *, permutations: int = 999, seed: int = 0
) -> Identification:
    """Find how often a dictionary's nearest neighbour shares its subject, session or class.

    The candidates for "subject" have the same class and another session; for "session", the same
    class and another subject; for "label", another subject. Dictionaries with no right candidate
    are not counted. Arguments and errors are those of `permanova`.
    """
    design = design_for(Cohort.of(distances, cohort), factor)
    return designed_identification(as_distances(distances), design, permutations, seed)


def designed_identification(
    matrix: np.ndarray, design: Design, permutations: int, seed: int
) -> Identification:
    nearest, guessing = _nearest(matrix, design, np.arange(len(matrix)))
    counted = guessing > 0
    if not counted.any():
        raise NotApplicable("no dictionary has a right answer among its candidates")
    accuracy = np.mean((design.level[nearest] == design.level)[counted])
    if not design.tested.all():
        nearest, _ = _nearest(matrix, design, np.flatnonzero(design.tested))
    cell, level, stratum = design.cells()
    own, found = cell[nearest >= 0], cell[nearest[nearest >= 0]]

    def hits(orders: np.ndarray) -> np.ndarray:
        levels = level[orders]
        return np.count_nonzero(levels[:, own] == levels[:, found], axis=1)

    test = permutation_test(hits, stratum, permutations, seed)
    return Identification(
        test.values, float(accuracy), float(guessing[counted].mean()), int(counted.sum())
    )


def _nearest(matrix: np.ndarray, design: Design, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's nearest candidate (its place in `rows`, or −1) and share of right ones."""
    nearest, guessing = np.full(len(rows), -1), np.zeros(len(rows))
    level, apart = design.level[rows], design.apart[rows]
    for pool in members(design.alike[rows]):
        for block in _blocks(pool):
            allowed = apart[block, None] != apart[pool]
            candidates = np.where(allowed, matrix[rows[block]][:, rows[pool]], np.inf)
            counts = allowed.sum(axis=1)
            nearest[block] = np.where(counts > 0, pool[candidates.argmin(axis=1)], -1)
            right = allowed & (level[block, None] == level[pool])
            guessing[block] = right.sum(axis=1) / np.maximum(counts, 1)
    return nearest, guessing


def _blocks(rows: np.ndarray) -> Iterator[np.ndarray]:
    return (rows[start : start + 256] for start in range(0, len(rows), 256))


def outliers(distances: Any, cohort: Any = None) -> dict[int, float]:
    """Find rows that are far from every other subject, and say how many times the usual gap.

    A row's gap is its distance to the second nearest other subject. An outlier's is 5 robust
    standard deviations above the median, and a quarter more than it. It takes 5 subjects.
    """
    return far_rows(as_distances(distances), Cohort.of(distances, cohort).subject.codes)


def far_rows(matrix: np.ndarray, subject: np.ndarray) -> dict[int, float]:
    if subject.max() + 1 < _FEWEST_FOR_OUTLIERS:
        return {}
    gaps = np.empty(len(matrix))
    for block in _blocks(np.arange(len(matrix))):
        others = np.where(subject[block, None] == subject, np.inf, matrix[block])
        others[subject[others.argmin(axis=1), None] == subject] = np.inf
        gaps[block] = others.min(axis=1)
    usual = np.median(gaps)
    deviation = 1.4826 * np.median(np.abs(gaps - usual))
    bar = max(usual + _OUTLIER_DEVIATIONS * deviation, _OUTLIER_RATIO * usual)
    far = np.flatnonzero((gaps > bar) & (usual > 0))
    return {int(row): float(gaps[row] / usual) for row in far[np.argsort(-gaps[far])]}
