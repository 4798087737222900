"""Which dictionaries may swap values under each null hypothesis, given repeated measures."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from gdm.analysis.cohort import (
    Cohort,
    Factor,
    NotApplicable,
    determines,
    first_rows,
    members,
    number,
)

NOUNS = {"subject": "subject", "session": "session", "label": "class"}


@dataclass(frozen=True)
class Design:
    """A permutation scheme. Each array has one value a row.

    The rows of a `cell` share a `level` and move as one, and cells swap levels within a `stratum`.
    Only `tested` rows take part. The means of `nuisance` are taken out first. A row's neighbours
    are sought among rows that are `alike` and yet `apart` from it.
    """

    scheme: str
    level: np.ndarray
    cell: np.ndarray
    stratum: np.ndarray
    tested: np.ndarray
    nuisance: np.ndarray
    alike: np.ndarray
    apart: np.ndarray

    @cached_property
    def cells(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The cell of each tested row, then each cell's level and stratum."""
        cell = number(self.cell[self.tested])
        first = np.flatnonzero(self.tested)[first_rows(cell)]
        return cell, number(self.level[first]), number(self.stratum[first])


def design_for(cohort: Cohort, factor: Any) -> Design:
    """Choose the scheme for a column's name or values. Raises NotApplicable if there is none."""
    name = factor if isinstance(factor, str) else "group"
    known = {"subject": cohort.subject, "session": cohort.session, "label": cohort.label}
    column = known[name] if name in known else cohort.column(factor)
    noun = NOUNS.get(name, name)
    if len(column) < 2:
        each = "each subject has" if name == "session" else "there is"
        raise NotApplicable(f"{each} only one {noun}")
    blank = () if name in known else ("", "nan", "None")
    given = np.array([value not in blank for value in column.names])[column.codes]
    if name == "subject":
        design = _between_recordings(cohort)
    elif determines(cohort.subject.codes, column.codes):
        design = _between_subjects(cohort, column.codes, given)
    else:
        design = _within_subjects(cohort, column.codes, given)
    _, level, stratum = design.cells
    if not level.any() or len(level) < level.max() + stratum.max() + 2:
        raise NotApplicable(f"no {noun} is recorded often enough to be compared with another")
    return design


def _between_recordings(cohort: Cohort) -> Design:
    subject, session, label = cohort.subject.codes, cohort.session.codes, cohort.label.codes
    if not cohort.has_repeats:
        return Design(
            scheme="dictionaries swap subjects within each class",
            level=subject,
            cell=number(subject, label),
            stratum=label,
            tested=session == session[first_rows(subject)][subject],
            nuisance=label,
            alike=np.zeros_like(label),
            apart=label,
        )
    # Subjects given different classes would be told apart by that alone.
    classes = Factor.of([str(sorted(set(label[rows].tolist()))) for rows in members(subject)]).codes
    return Design(
        scheme="whole recordings swap subjects within each session",
        level=subject,
        cell=cohort.recording,
        stratum=number(session, classes[subject]),
        tested=np.ones(cohort.size, dtype=bool),
        nuisance=number(session, label),
        alike=label,
        apart=session,
    )


def _between_subjects(cohort: Cohort, level: np.ndarray, given: np.ndarray) -> Design:
    subject, session, label = cohort.subject.codes, cohort.session.codes, cohort.label.codes
    # A group that came back more often must not differ for that reason.
    attendance = np.bincount(session[first_rows(cohort.recording)])
    common = (attendance == len(cohort.subject))[session]
    if determines(label, level):
        # Where the groups are the classes, matching classes would leave nothing to compare.
        label = np.zeros_like(label)
    return Design(
        scheme="whole subjects swap values",
        level=level,
        cell=subject,
        stratum=np.zeros_like(subject),
        tested=given & common if common.any() else given,
        nuisance=number(session, label),
        alike=label,
        apart=subject,
    )


def _within_subjects(cohort: Cohort, level: np.ndarray, given: np.ndarray) -> Design:
    unit, label = cohort.subject.codes, cohort.label.codes
    per_recording = determines(cohort.recording, level)
    block = label if per_recording else cohort.session.codes
    scheme = "values swap within each subject, alike in all its " + (
        "classes" if per_recording else "sessions"
    )
    if len(cohort.subject) == 1:
        unit, block = block, unit
        scheme = f"values swap within each {'class' if per_recording else 'session'}"
    tested = given.copy()
    # Most units hold every block with every level, and need no search.
    cell, nuisance = number(unit, level), number(unit, block)
    n_levels, n_blocks, n_pairs = (
        np.bincount(unit[first_rows(codes)]) for codes in (cell, nuisance, number(cell, block))
    )
    irregular = (n_pairs < n_levels * n_blocks) | (n_levels < 2) | (np.bincount(unit, ~given) > 0)
    searched = np.flatnonzero(irregular[unit] & given)
    for places in members(unit[searched]):
        rows = searched[places]
        tested[rows] = _largest_complete_table(block[rows].tolist(), level[rows].tolist())
    return Design(
        scheme=scheme,
        level=level,
        cell=cell,
        stratum=unit,
        tested=tested,
        nuisance=nuisance,
        alike=block if per_recording else np.zeros_like(block),
        apart=unit,
    )


def _largest_complete_table(block: list[int], level: list[int]) -> list[bool]:
    """Mark one subject's rows that fill a table of blocks by levels, so that levels can swap."""
    rows = list(zip(block, level, strict=True))
    levels_in: dict[int, frozenset] = dict.fromkeys(sorted(block), frozenset())
    for code, value in rows:
        levels_in[code] |= {value}
    patterns = Counter(levels_in.values())

    def contrasts(levels: frozenset) -> int:
        return (len(levels) - 1) * sum(n for other, n in patterns.items() if levels <= other)

    best = max(patterns, key=contrasts, default=frozenset())
    return [len(best) > 1 and value in best and best <= levels_in[code] for code, value in rows]
