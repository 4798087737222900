"""The clusters of a study's subjects, recordings and classes, as plain data."""

from typing import Any

import numpy as np

from gdm.analysis.association import score_association, session_purity, subject_purity
from gdm.analysis.cohort import Cohort, NotApplicable, first_rows
from gdm.analysis.embedding import laplacian_eigenmap, nearest_others
from gdm.analysis.ensembles import Ensemble
from gdm.analysis.grouping import elect
from gdm.analysis.hierarchy import linkage
from gdm.analysis.permutations import PermutationTest, adjusted_p
from gdm.analysis.settings import Analysis
from gdm.analysis.tendency import MOST_CLUSTERS
from gdm.analysis.votes import Votes

Scores = dict[str, dict[str, float]]

_MOST_LINKS = 3


def describe_clusters(votes: Votes, names: list[str], n_clusters: int | None) -> dict[str, Any]:
    clusters = elect(votes, names, n_clusters)
    return {
        "labels": clusters.labels,
        "n_clusters": clusters.labels.max() + 1,
        "method": clusters.method,
        "mean_nmi": clusters.mean_nmi,
        "silhouette": clusters.silhouette,
        "stability": clusters.stability,
    }


def describe_votes(votes: Votes) -> dict[str, Any]:
    return {
        block: {"status": status, "labels": labels}
        for block, status, labels in zip(votes.blocks, votes.status, votes.labelings, strict=True)
    }


def describe_tree(votes: Votes, settings: Analysis) -> dict[str, Any]:
    tree = linkage(votes.pooled, settings.linkage)
    return {"items": votes.sample, "method": settings.linkage, "linkage": tree}


def describe_map(votes: Votes, settings: Analysis) -> dict[str, Any]:
    """Lay out the eigenmap, and link each item to its nearest few."""
    eigenmap = laplacian_eigenmap(votes.pooled, settings.neighbours)
    nearest = nearest_others(votes.pooled, _MOST_LINKS)
    pairs = {(min(a, b), max(a, b)) for a, row in enumerate(nearest.tolist()) for b in row}
    return {
        "items": votes.sample,
        "positions": eigenmap.positions,
        "neighbours": eigenmap.neighbours,
        "links": [[a, b, votes.pooled[a, b]] for a, b in sorted(pairs)],
    }


def describe_purity(votes: Votes, cohort: Cohort, permutations: int, seed: int) -> dict[str, Any]:
    """Follow both purities of the recordings' consensus as the number of clusters grows."""
    if len(cohort.subject) < 2:
        raise NotApplicable("there is only one subject")
    if cohort.n_recordings == len(cohort.subject):
        raise NotApplicable("each subject has only one session")
    rows = first_rows(cohort.recording)
    design = cohort.subject.codes[rows], cohort.session.codes[rows]
    ensemble = Ensemble(votes.labelings)
    counts = range(2, min(MOST_CLUSTERS + 1, ensemble.n_items))
    partitions = [ensemble.partition(count).labels for count in counts]
    curves: dict[str, Any] = {"n_clusters": list(counts)}
    for name, purity in (("session", session_purity), ("subject", subject_purity)):
        tests = [purity(one, *design, permutations=permutations, seed=seed) for one in partitions]
        curves[name] = {
            "observed": [test.observed for test in tests],
            "chance": [test.chance for test in tests],
            "null_95": [np.quantile(test.values[1:], 0.95) for test in tests],
            "p": [test.p for test in tests],
            "p_adjusted": adjusted_p(tests),
        }
    return curves


def describe_score(
    subjects: dict[str, Any], scores: Scores, column: str, permutations: int, seed: int
) -> dict[str, Any]:
    """Test one column of scores against each ground's clusters of subjects."""
    values = np.array([scores.get(name, {}).get(column) for name in subjects["names"]], dtype=float)
    tests: dict[str, PermutationTest] = {}
    reason = NotApplicable("no ground gave clusters")
    for ground, clusters in subjects["clusters"].items():
        try:
            tests[ground] = score_association(
                clusters["labels"], values, permutations=permutations, seed=seed
            )
        except NotApplicable as error:
            reason = error
    if not tests:
        raise reason
    adjusted = adjusted_p(list(tests.values()))
    return {
        "values": values,
        "tests": {
            ground: {
                "explained": test.observed,
                "chance": test.chance,
                "p": test.p,
                "p_adjusted": p,
            }
            for (ground, test), p in zip(tests.items(), adjusted, strict=True)
        },
    }
