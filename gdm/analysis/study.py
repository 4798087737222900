"""Every analysis that applies to a stored dataset, as one JSON-ready result."""

import math
from typing import Any

import numpy as np
import xarray as xr

from gdm.analysis import sections
from gdm.analysis.cohort import Cohort, Factor, first_rows
from gdm.analysis.ensembles import Ensemble
from gdm.analysis.grouping import RESAMPLES, items_and_blocks
from gdm.analysis.matrices import BASELINE, distance_matrix, distance_names, loaded_if_small
from gdm.analysis.permutations import adjusted_p
from gdm.analysis.quality import duplicated_recordings
from gdm.analysis.recovery import final_scores
from gdm.analysis.settings import Analysis
from gdm.analysis.skipped import Skipped
from gdm.analysis.tendency import cluster_tendency
from gdm.analysis.trust import Trust
from gdm.analysis.votes import Votes, collect_votes, merge_votes

# The consensus over grounds stands under this name, beside each ground's own.
ALL_GROUNDS = "all grounds"

_PLURALS = {"subject": "subjects", "recording": "recordings", "label": "classes"}


def analyse(
    dataset: xr.Dataset,
    settings: Analysis | None = None,
    scores: sections.Scores | None = None,
    seed: int = 0,
) -> dict[str, Any]:
    """Run the first paper's analyses and the measures of trust on one variant's dataset.

    `scores` maps subjects to named numbers. The result is strict JSON and depends only on the
    arguments. An analysis that the cohort does not allow is listed under "skipped" with the reason.
    """
    if dataset.attrs.get("kind") == "synthetic":
        return _plain({"kind": "synthetic", "setups": final_scores(dataset)})
    study = _Study(loaded_if_small(dataset), settings or Analysis(), seed)
    if "distance" not in dataset:
        study.skipped["Clusters and tests"] = "the study compares no grounds"
    elif dataset.sizes["dictionary"] < 2:
        study.skipped["Clusters and tests"] = "there is only one dictionary"
    else:
        study.visit_distances()
    return _plain(study.result(scores or {}))


class _Study:
    def __init__(self, dataset: xr.Dataset, settings: Analysis, seed: int) -> None:
        self.dataset, self.settings, self.seed = dataset, settings, seed
        self.cohort = Cohort.of(dataset)
        self.skipped = Skipped()
        self.distances: list[dict[str, Any]] = []
        self.metric: str | None = None
        self.plans: dict[str, tuple[Factor, Factor]] = {}
        self.votes: dict[str, dict[str, Votes]] = {of: {} for of in _PLURALS}

    def visit_distances(self) -> None:
        """Read each matrix once, test it and, under the clustering metric, collect its votes."""
        metrics = self.dataset["metric"].values.tolist()
        self.metric = "wasserstein" if "wasserstein" in metrics else metrics[0]
        for of, plural in _PLURALS.items():
            with self.skipped.unless_applicable(f"Clusters of {plural}"):
                self.plans[of] = items_and_blocks(self.cohort, of)
        trust = Trust(self.dataset, self.settings.permutations, self.seed, self.skipped)
        pooled = {}
        for ground, metric in distance_names(self.dataset):
            matrix = distance_matrix(self.dataset, ground, metric)
            entry = trust.add(ground, metric, matrix)
            if metric in (self.metric, BASELINE) and not entry["constant"]:
                self._vote(matrix, ground, metric)
            if metric == self.metric and not entry["saturated"]:
                pooled[ground] = entry
        self.distances = trust.results()
        for of, votes in self.votes.items():
            parts = [votes[ground] for ground in pooled if ground in votes]
            if len(parts) > 1:
                self.votes[of] = {ALL_GROUNDS: merge_votes(parts), **votes}

    def _vote(self, matrix: np.ndarray, ground: str, metric: str) -> None:
        for of, (items, blocks) in self.plans.items():
            if of == "subject" or metric != BASELINE:
                name = f"{ground} {BASELINE}" if metric == BASELINE else ground
                self.votes[of][name] = collect_votes(
                    matrix,
                    items.codes,
                    blocks,
                    sigma=self.settings.sigma,
                    resamples=RESAMPLES if of == "subject" else 0,
                    seed=self.seed,
                )

    def result(self, scores: sections.Scores) -> dict[str, Any]:
        cohort = self.cohort
        subjects = self._subjects()
        return {
            "kind": "recordings",
            "counts": {
                "dictionaries": cohort.size,
                "subjects": len(cohort.subject),
                "recordings": cohort.n_recordings,
                "classes": len(cohort.label),
            },
            "sessions_by_order": cohort.sessions_by_order and len(cohort.session) > 1,
            "duplicates": duplicated_recordings(self.dataset),
            "distances": self.distances,
            "metric": self.metric,
            "subjects": subjects,
            "recordings": self._recordings(),
            "classes": self._classes(),
            "scores": self._scores(subjects, scores),
            "unmatched_scores": sorted(set(scores) - set(cohort.subject.names)),
            "skipped": self.skipped,
        }

    def _section(self, of: str, n_clusters: int | None = None) -> dict[str, Any] | None:
        clusters = {}
        for ground, votes in self.votes[of].items():
            with self.skipped.unless_applicable(f"Clusters of {_PLURALS[of]} under {ground}"):
                clusters[ground] = sections.describe_clusters(
                    votes, self.plans[of][0].names, n_clusters
                )
                if ground != ALL_GROUNDS:
                    clusters[ground]["votes"] = sections.describe_votes(votes)
        return {"names": self.plans[of][0].names, "clusters": clusters} if clusters else None

    def _subjects(self) -> dict[str, Any] | None:
        section = self._section("subject", self.settings.n_clusters)
        if section is None:
            return None
        tests = {}
        for index, (ground, clusters) in enumerate(section["clusters"].items()):
            votes = self.votes["subject"][ground]
            clusters |= {"tree": sections.describe_tree(votes, self.settings), "tendency": None}
            with self.skipped.unless_applicable("The test for clusters"):
                # Seeds differ, so that the adjustment takes the grounds to be independent.
                labels = clusters["labels"][votes.sample]
                tests[ground] = cluster_tendency(votes.pooled, labels, seed=self.seed + index)
        for (ground, test), p in zip(tests.items(), adjusted_p([*tests.values()]), strict=True):
            section["clusters"][ground]["tendency"] = {"p": test.p, "p_adjusted": p}
        return section

    def _recordings(self) -> dict[str, Any] | None:
        section = self._section("recording")
        if section is None:
            return None
        for name, column in (("subject", self.cohort.subject), ("session", self.cohort.session)):
            codes = column.codes[first_rows(self.cohort.recording)]
            section[name] = [column.names[code] for code in codes]
        for ground, clusters in section["clusters"].items():
            votes = self.votes["recording"][ground]
            with self.skipped.unless_applicable("The map of recordings"):
                clusters["map"] = sections.describe_map(votes, self.settings)
            with self.skipped.unless_applicable("Session and subject purity"):
                clusters["purity"] = sections.describe_purity(
                    votes, self.cohort, self.settings.permutations, self.seed
                )
        return section

    def _classes(self) -> dict[str, Any] | None:
        section = self._section("label")
        for ground, clusters in section["clusters"].items() if section else ():
            ensemble = Ensemble(self.votes["label"][ground].labelings)
            together = np.full((len(ensemble.labelled),) * 2, np.nan)
            known = np.ix_(ensemble.labelled, ensemble.labelled)
            together[known] = ensemble.together(np.arange(ensemble.n_items))
            clusters["together"] = together
        return section

    def _scores(self, subjects: dict[str, Any] | None, scores: sections.Scores) -> dict[str, Any]:
        described = {}
        for column in dict.fromkeys(column for row in scores.values() for column in row):
            analysis = f"Clusters against {column}"
            if subjects is None:
                self.skipped[analysis] = "the subjects were not clustered"
                continue
            with self.skipped.unless_applicable(analysis):
                described[column] = sections.describe_score(
                    subjects, scores, column, self.settings.permutations, self.seed
                )
        return described


def _plain(value: Any) -> Any:
    """Return strict JSON values: NaN as None, infinity as text, and floats to 7 digits."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if not isinstance(value, float):
        return value
    if math.isnan(value):
        return None
    return float(f"{value:.7g}") if math.isfinite(value) else str(value)
