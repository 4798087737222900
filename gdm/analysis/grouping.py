"""Consensus clusters of subjects, recordings or classes: their number, and their stability."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gdm.analysis.cohort import Cohort, Factor, NotApplicable, first_rows, number
from gdm.analysis.ensembles import Ensemble, Partition
from gdm.analysis.hierarchy import average_tree, cut
from gdm.analysis.matrices import as_distances, mean_distances, submatrix
from gdm.analysis.partitions import adjusted_rand_index, silhouette
from gdm.analysis.tendency import MOST_CLUSTERS
from gdm.analysis.votes import FEWEST_CLUSTERED, Votes, collect_votes, merge_votes
from gdm.errors import InputError

RESAMPLES = 10


@dataclass(frozen=True)
class Clusters:
    """Consensus `labels` of the items in `names`; −1 for an item that no vote covers.

    `stability` is the mean adjusted Rand index with the clusters found afresh among random
    three quarters of the items: 1 if they always return, 0 by chance, NaN below 6 items.
    """

    names: list[str]
    labels: np.ndarray
    method: str
    mean_nmi: float
    silhouette: float
    stability: float


def consensus_clusters(
    distances: Any,
    of: str = "subject",
    cohort: Any = None,
    *,
    n_clusters: int | None = None,
    sigma: float | None = None,
    resamples: int = RESAMPLES,
    seed: int = 0,
) -> Clusters:
    """Cluster "subject", "recording" or "label" as in section 8 of the first paper.

    Affinity propagation runs within each class (for "label", within each subject), and the
    results are merged by `consensus`. `distances` is a square matrix, a dataset cut to one ground
    and metric, or a list of those for a consensus over grounds too. `cohort` is as in `permanova`.
    Without `n_clusters`, the count from 2 to 8 with the best mean NMI times silhouette is taken.
    Raises InputError with fewer than 3 items, or if no class gave clusters.
    """
    several = isinstance(distances, list | tuple) and np.ndim(distances[0]) != 1
    matrices = distances if several else [distances]
    items, blocks = items_and_blocks(Cohort.of(matrices[0], cohort), of)
    options: dict[str, Any] = {"sigma": sigma, "resamples": resamples, "seed": seed}
    votes = [collect_votes(as_distances(one), items.codes, blocks, **options) for one in matrices]
    return elect(merge_votes(votes), items.names, n_clusters)


def items_and_blocks(cohort: Cohort, of: str) -> tuple[Factor, Factor]:
    """Return what is clustered, and within what. Raises NotApplicable for too few items."""
    subject, session = cohort.subject, cohort.named_session
    names = [
        f"{subject.names[subject.codes[row]]}/{session.names[session.codes[row]]}"
        for row in first_rows(cohort.recording)
    ]
    choices = {
        "subject": (subject, cohort.label, "subjects"),
        "recording": (Factor(names, cohort.recording), cohort.label, "recordings"),
        "label": (cohort.label, subject, "classes"),
    }
    if of not in choices:
        raise InputError(f"of must be one of {list(choices)}, not {of!r}.")
    items, blocks, plural = choices[of]
    if len(items) < FEWEST_CLUSTERED:
        raise NotApplicable(f"it takes {FEWEST_CLUSTERED} {plural}, and the study has {len(items)}")
    return items, blocks


def elect(votes: Votes, names: list[str], n_clusters: int | None = None) -> Clusters:
    """Turn votes into clusters, and measure how well these return in the resamples."""
    if votes.labelings.max() < 0:
        reasons = ", ".join(sorted(set(votes.status)))
        raise NotApplicable(f"affinity propagation gave no clusters ({reasons})")
    counts = [n_clusters] if n_clusters else range(2, MOST_CLUSTERS + 1)
    best, width = _best(votes.labelings, votes.sample, votes.pooled, counts)
    stability = _stability(votes, best.labels)
    return Clusters(names, best.labels, best.method, best.mean_nmi, width, stability)


def _stability(votes: Votes, labels: np.ndarray) -> float:
    agreements = []
    for draw, labelings in votes.resamples:
        original = labels[votes.sample[draw]]
        count = len(set(original.tolist()) - {-1})
        # A resample that lacks all but one cluster has nothing to confirm.
        if count > 1 and labelings.max() >= 0:
            pooled = submatrix(votes.pooled, draw)
            again, _ = _best(labelings, np.arange(len(draw)), pooled, [count])
            agreements.append(adjusted_rand_index(original, again.labels))
    return float(np.mean(agreements)) if agreements else np.nan


def _best(
    labelings: np.ndarray, sample: np.ndarray, pooled: np.ndarray, counts: Sequence[int]
) -> tuple[Partition, float]:
    ensemble = Ensemble(labelings)
    if labelings.max() == 0:
        return ensemble.partition(1), np.nan
    # More clusters than any vote has would be arbitrary, unless the user asks for them.
    most = min(ensemble.n_items, counts[0] if len(counts) == 1 else labelings.max() + 1)
    counts = [count for count in counts if count <= most] or [most]
    candidates = {
        candidate.labels.tobytes(): candidate
        for candidate in reversed(list(_candidates(ensemble, sample, pooled, counts)))
    }
    scored = [(one, silhouette(pooled, one.labels[sample])) for one in candidates.values()]
    return max(scored, key=lambda pair: pair[0].mean_nmi * np.nan_to_num(pair[1]))


def _candidates(
    ensemble: Ensemble, sample: np.ndarray, pooled: np.ndarray, counts: Sequence[int]
) -> Iterator[Partition]:
    yield from map(ensemble.partition, counts)
    if ensemble.usual_count <= min(counts):
        return
    # Votes finer than the count do not say which of their clusters are close, but distances do.
    fine = ensemble.partition(ensemble.usual_count)
    known = np.flatnonzero(fine.labels[sample] >= 0)
    present, between = mean_distances(submatrix(pooled, known), fine.labels[sample][known])
    tree = average_tree(between)
    for count in counts:
        if count < len(present):
            merged = np.zeros(ensemble.usual_count, dtype=int)
            merged[present] = cut(tree, count)
            labels = fine.labels.copy()
            labels[ensemble.labelled] = number(merged[labels[ensemble.labelled]])
            score = ensemble.agreement.score(labels[ensemble.labelled])
            yield Partition(labels, score, f"{fine.method}, merged")
