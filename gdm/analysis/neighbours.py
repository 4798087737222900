"""What a dictionary's nearest neighbours say: who or what it is, and whether it is an outlier."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gdm.analysis.cohort import Cohort, NotApplicable, group_sizes, members
from gdm.analysis.designs import Design, design_for
from gdm.analysis.matrices import as_distances
from gdm.analysis.permutations import PermutationTest, permutation_test
from gdm.analysis.ranking import median
from gdm.compiled import kernel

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
    level, alike, apart = design.level, design.alike, design.apart
    right = group_sizes(alike, level) - group_sizes(alike, level, apart)
    counted = right > 0
    if not counted.any():
        raise NotApplicable("no dictionary has a right answer among its candidates")
    guessing = right[counted] / (group_sizes(alike) - group_sizes(alike, apart))[counted]
    nearest, _ = _nearest(matrix, np.arange(len(matrix)), alike, apart)
    accuracy = np.mean((level[nearest] == level)[counted])
    if not design.tested.all():
        nearest, _ = _nearest(matrix, np.flatnonzero(design.tested), alike, apart)
    cell, cell_level, stratum = design.cells
    cell_of = np.zeros(len(matrix), np.intp)
    cell_of[design.tested] = cell
    own, found = cell_of[nearest >= 0], cell_of[nearest[nearest >= 0]]

    def hits(levels: np.ndarray) -> np.ndarray:
        return (levels[own] == levels[found]).sum(axis=0, dtype=np.int32)

    test = permutation_test(hits, cell_level, stratum, permutations, seed)
    return Identification(test.values, float(accuracy), float(guessing.mean()), len(guessing))


def _nearest(
    matrix: np.ndarray, rows: np.ndarray, alike: np.ndarray, apart: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Search among `rows` for each one's candidates: those with its `alike` and another `apart`.

    Returns, for all rows, the nearest (or −1), and the distance to the next value of `apart`.
    """
    nearest, gaps = np.full(len(matrix), -1), np.full(len(matrix), np.inf)
    for pool in members(alike[rows]):
        _search(matrix, rows[pool].view(np.uintp), apart, nearest, gaps)
    return nearest, gaps


@kernel(_nrt=False)
def _search(
    matrix: np.ndarray, pool: np.ndarray, apart: np.ndarray, nearest: np.ndarray, gaps: np.ndarray
) -> None:
    for row in pool:
        distances, own = matrix[row], apart[row]
        least = second = np.inf
        leader = own
        for column in pool:
            distance = distances[column]
            if distance < second and apart[column] != own:
                if apart[column] != leader:
                    second = max(least, distance)
                if distance < least:
                    least, leader, nearest[row] = distance, apart[column], column
        gaps[row] = second


def outliers(distances: Any, cohort: Any = None) -> dict[int, float]:
    """Find rows that are far from every other subject, and say how many times the usual gap.

    A row's gap is its distance to the second nearest other subject. An outlier's is 5 robust
    standard deviations above the median, and a quarter more than it. It takes 5 subjects.
    """
    return far_rows(as_distances(distances), Cohort.of(distances, cohort).subject.codes)


def far_rows(matrix: np.ndarray, subject: np.ndarray) -> dict[int, float]:
    if subject.max() + 1 < _FEWEST_FOR_OUTLIERS:
        return {}
    _, gaps = _nearest(matrix, np.arange(len(matrix)), np.zeros_like(subject), subject)
    usual = median(gaps)
    deviation = 1.4826 * median(np.abs(gaps - usual))
    bar = max(usual + _OUTLIER_DEVIATIONS * deviation, _OUTLIER_RATIO * usual)
    far = np.flatnonzero((gaps > bar) & (usual > 0))
    return {int(row): float(gaps[row] / usual) for row in far[np.argsort(-gaps[far])]}
