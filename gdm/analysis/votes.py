"""Affinity propagation within each class (or subject): the votes that a consensus weighs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gdm.analysis.affinity import propagate
from gdm.analysis.cohort import Factor, members
from gdm.analysis.matrices import mean_distances, off_diagonal, spread_out, submatrix

FEWEST_CLUSTERED = 3
MOST_PICTURED = 1000
MOST_BLOCKS = 48

_FEWEST_RESAMPLED = 6
_MOST_RESAMPLED = 250
_RESAMPLED_SHARE = 0.75


@dataclass(frozen=True)
class Votes:
    """Clusterings of the same items, one for each block of dictionaries.

    `labelings` is (blocks, items), with −1 where an item has no dictionary in the block or the
    block's `status` is not "converged". `pooled` holds the distances, averaged over blocks,
    between the items of `sample`. Each resample is some places in `sample` and their labelings.
    """

    blocks: list[str]
    status: list[str]
    labelings: np.ndarray
    sample: np.ndarray
    pooled: np.ndarray
    resamples: list[tuple[np.ndarray, np.ndarray]]


def collect_votes(
    matrix: np.ndarray,
    items: np.ndarray,
    blocks: Factor,
    *,
    sigma: float | None = None,
    resamples: int = 0,
    seed: int = 0,
) -> Votes:
    """Cluster the items in each block. `items` and `blocks` have one code a dictionary."""
    count = items.max() + 1
    sample = spread_out(count, MOST_PICTURED)
    draws = _draws(len(sample), resamples, seed)
    chosen, rows_of = spread_out(len(blocks), MOST_BLOCKS), members(blocks.codes)
    total, shared = np.zeros((2, len(sample), len(sample)))
    outcomes, redrawn = [], []
    for block in chosen:
        rows = rows_of[block]
        present, between = mean_distances(submatrix(matrix, rows), items[rows])
        outcomes.append(_vote(between, present, np.arange(count), sigma))
        redrawn.append([_vote(between, present, sample[draw], sigma)[1] for draw in draws])
        places = _places(sample, present)
        both = np.outer(places >= 0, places >= 0)
        total += both * between.take(places, axis=0).take(places, axis=1)
        shared += both
    if not shared.all():
        # Items with no block in common are compared through all their dictionaries.
        rows = np.flatnonzero(np.isin(items, sample))
        total += (shared == 0) * mean_distances(submatrix(matrix, rows), items[rows])[1]
    return Votes(
        blocks=[blocks.names[block] for block in chosen],
        status=[status for status, _ in outcomes],
        labelings=np.array([labels for _, labels in outcomes]),
        sample=sample,
        pooled=total / np.maximum(shared, 1),
        resamples=list(zip(draws, map(np.array, zip(*redrawn, strict=True)), strict=True)),
    )


def _draws(count: int, resamples: int, seed: int) -> list[np.ndarray]:
    if count < _FEWEST_RESAMPLED:
        return []
    rng = np.random.default_rng(seed)
    size = min(round(_RESAMPLED_SHARE * count), _MOST_RESAMPLED)
    return [np.sort(rng.permutation(count)[:size]) for _ in range(resamples)]


def _vote(
    between: np.ndarray, present: np.ndarray, wanted: np.ndarray, sigma: float | None
) -> tuple[str, np.ndarray]:
    """Label the `wanted` items, from the distances `between` those `present`. Both are sorted."""
    labels = _places(wanted, present)
    used = labels >= 0
    if used.sum() < FEWEST_CLUSTERED:
        return "too few", np.full(len(wanted), -1)
    clusters = propagate(submatrix(between, labels[used]), sigma)
    labels[used] = clusters.labels
    return clusters.status, labels


def _places(wanted: np.ndarray, present: np.ndarray) -> np.ndarray:
    """Return where each wanted item is among those present, or −1."""
    places = np.searchsorted(present, wanted)
    return np.where(present.take(places, mode="clip") == wanted, places, -1)


def merge_votes(parts: Sequence[Votes]) -> Votes:
    """Join the votes of several grounds, each with its distances scaled to a mean of 1."""
    scaled = [part.pooled / (off_diagonal(part.pooled).mean() or 1) for part in parts]
    return Votes(
        blocks=[block for part in parts for block in part.blocks],
        status=[status for part in parts for status in part.status],
        labelings=np.concatenate([part.labelings for part in parts]),
        sample=parts[0].sample,
        pooled=np.mean(scaled, axis=0),
        resamples=[
            (draw, np.concatenate([part.resamples[index][1] for part in parts]))
            for index, (draw, _) in enumerate(parts[0].resamples)
        ],
    )
