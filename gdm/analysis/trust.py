"""How far to trust each distance of a study, as plain data."""

from dataclasses import asdict
from typing import Any

import numpy as np
import xarray as xr

from gdm.analysis.cohort import Cohort, manifest_columns
from gdm.analysis.designs import NOUNS, design_for
from gdm.analysis.matrices import is_constant, off_diagonal, spread_out, submatrix
from gdm.analysis.neighbours import designed_identification, far_rows
from gdm.analysis.permutations import PermutationTest, adjusted_p
from gdm.analysis.quality import noise_floor, share_at_ceiling
from gdm.analysis.ranking import median
from gdm.analysis.skipped import Skipped
from gdm.analysis.variance import designed_permanova

ACROSS_SESSIONS = "Tests of subject across sessions"

# A manifest column with more values than this is a name or a measurement, not a grouping.
_MOST_LEVELS = 12
_MOST_SUMMARISED = 2000


class Trust:
    """Takes a study's distances one at a time, since several would not fit in memory."""

    def __init__(self, dataset: xr.Dataset, permutations: int, seed: int, skipped: Skipped) -> None:
        self.dataset, self.skipped, self.draws = dataset, skipped, (permutations, seed)
        self.cohort = Cohort.of(dataset)
        self.entries: list[dict[str, Any]] = []
        self.families: dict[tuple[str, str], list[tuple[PermutationTest, dict]]] = {}
        self.designs = {}
        columns = manifest_columns(dataset)
        groupings = [name for name in columns if len(self.cohort.column(name)) <= _MOST_LEVELS]
        for factor in [*NOUNS, *groupings]:
            with skipped.unless_applicable(f"Tests of {NOUNS.get(factor, factor)}"):
                self.designs[factor] = design_for(self.cohort, factor)
        if "subject" in self.designs and not self.cohort.has_repeats:
            skipped[ACROSS_SESSIONS] = "fewer than two subjects have a second session"

    def add(self, ground: str, metric: str, matrix: np.ndarray) -> dict[str, Any]:
        """Test one distance and return its entry."""
        sample = submatrix(matrix, spread_out(len(matrix), _MOST_SUMMARISED))
        ids = self.dataset["dictionary"].values
        far = far_rows(matrix, self.cohort.subject.codes)
        constant = len(matrix) > 2 and is_constant(sample) and is_constant(matrix)
        entry: dict[str, Any] = {
            "ground": ground,
            "metric": metric,
            "median": median(off_diagonal(sample)),
            "constant": constant,
            "saturated": len(matrix) > 2 and share_at_ceiling(sample) > 0.5,
            "outliers": {str(ids[row]): ratio for row, ratio in far.items()},
            "noise": None,
            "identification": {},
            "permanova": {},
        }
        with self.skipped.unless_applicable("The noise floor"):
            entry["noise"] = asdict(noise_floor(self.dataset, ground, metric))
        if not constant:
            for factor in self.designs:
                self._test(entry, factor, matrix)
        self.entries.append(entry)
        return entry

    def _test(self, entry: dict[str, Any], factor: str, matrix: np.ndarray) -> None:
        design = self.designs[factor]
        test = designed_permanova(matrix, design, *self.draws)
        figures = {"f": test.f, "explained": test.explained, "scheme": test.scheme}
        self._record(entry, "permanova", factor, test, figures)
        if factor in NOUNS:
            with self.skipped.unless_applicable(f"Identification of {NOUNS[factor]}"):
                hits = designed_identification(matrix, design, *self.draws)
                figures = {"accuracy": hits.accuracy, "chance": hits.guessing, "count": hits.count}
                self._record(entry, "identification", factor, hits, figures)

    def _record(
        self, entry: dict, kind: str, factor: str, test: PermutationTest, figures: dict
    ) -> None:
        entry[kind][factor] = {**figures, "p": test.p, "smallest_p": test.smallest_p}
        self.families.setdefault((kind, factor), []).append((test, entry[kind][factor]))

    def results(self) -> list[dict[str, Any]]:
        """Return the entries, with each question's p-values adjusted over all the distances."""
        for family in self.families.values():
            tests, results = zip(*family, strict=True)
            for result, p in zip(results, adjusted_p(tests), strict=True):
                result["p_adjusted"] = p
        return self.entries
