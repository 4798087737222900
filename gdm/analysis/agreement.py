"""A partition's mean normalised mutual information with several labelings, and its ascent."""

from collections import Counter
from typing import Any

import numpy as np

from gdm.analysis.cohort import number
from gdm.compiled import kernel
from gdm.errors import InputError

_GAIN = 1e-10
_NO_ENTROPY = 1e-6


def as_labelings(labelings: Any) -> np.ndarray:
    """Return (n_labelings, n_items) integers, each labeling numbered from 0, with −1 kept."""
    rows = [np.asarray(row) for row in labelings]
    if not rows or any(row.ndim != 1 or row.shape != rows[0].shape for row in rows):
        shapes = sorted({row.shape for row in rows})
        raise InputError(f"Labelings must be one or more lists of one length, not {shapes}.")
    checked = np.full((len(rows), len(rows[0])), -1)
    for index, row in enumerate(rows):
        if row.dtype.kind not in "biuf" or not _is_whole(row):
            raise InputError(f"Labeling {index} must hold whole numbers, with −1 for missing.")
        checked[index, row >= 0] = number(row[row >= 0])
    if checked.max(initial=-1) < 0:
        raise InputError("Every label is missing.")
    return checked


def _is_whole(row: np.ndarray) -> bool:
    return row.min(initial=0) >= -1 and (row.dtype.kind != "f" or (row == np.floor(row)).all())


def mean_nmi(labels: Any, labelings: Any) -> float:
    """Return Strehl and Ghosh's objective: the mean of I(a, b) / √(H(a) H(b)) over `labelings`.

    Each labeling is compared on its known labels (not −1) and weighted by their count.
    """
    checked = as_labelings([labels, *labelings])
    known = checked[0] >= 0
    return Agreement(as_labelings(checked[1:, known])).score(checked[0, known])


class Agreement:
    """Labelings as a hypergraph, with one edge for each cluster of each distinct labeling.

    `edges` is (items, labelings), with −1 for missing. Entropies are kept as sums of x log x over
    counts, so that one item's move changes four terms.
    """

    def __init__(self, labelings: np.ndarray) -> None:
        copies = Counter(row.tobytes() for row in labelings[labelings.max(axis=1) >= 0])
        labelings = np.array([np.frombuffer(row, labelings.dtype) for row in sorted(copies)])
        self.copies = np.array([copies[row] for row in sorted(copies)])
        self.known = labelings >= 0
        self.n_items = labelings.shape[1]
        self.n_edges = labelings.max(axis=1) + 1
        self._starts = np.cumsum(self.n_edges) - self.n_edges
        self.edges = np.where(self.known, labelings + self._starts[:, None], -1).T.copy()
        self.edge_sizes = np.bincount(self.edges[self.known.T])
        counts = np.arange(self.n_items + 2)
        self._xlogx = counts * np.log(np.maximum(counts, 1))
        totals = self.known.sum(axis=1)
        self.weights = self.copies * totals / (self.copies @ totals)
        self._whole = self._xlogx[totals]
        self._entropy = self._whole - np.add.reduceat(self._xlogx[self.edge_sizes], self._starts)
        self._scale = self.weights / _root(self._entropy)

    def score(self, labels: np.ndarray) -> float:
        return self._ascend(labels, labels.max() + 1, moving=False)

    def climb(self, labels: np.ndarray, n_clusters: int) -> tuple[np.ndarray, float]:
        """Fill any empty cluster, then move items for as long as that raises the score."""
        labels = labels.copy()
        return labels, self._ascend(labels, n_clusters, moving=True)

    def _ascend(self, labels: np.ndarray, n_clusters: int, moving: bool) -> float:
        width = len(self.edge_sizes)
        cells = (self.edges * n_clusters + labels[:, None])[self.known.T]
        in_edge = np.bincount(cells, minlength=width * n_clusters).reshape(width, n_clusters)
        in_labeling = np.add.reduceat(in_edge, self._starts)
        own = self._xlogx[in_labeling].sum(axis=1)
        joint = np.add.reduceat(self._xlogx[in_edge].sum(axis=1), self._starts)
        terms = np.array([joint - own + self._entropy, self._whole - own, self._scale])
        tally = self.edges, np.diff(self._xlogx), terms, in_edge, in_labeling
        if moving:
            sizes = np.bincount(labels, minlength=n_clusters)
            _climb(tally, labels, sizes, np.empty(n_clusters), np.empty_like(labels))
        information, entropy, scale = terms
        return float(scale @ (information / _root(entropy)))


def _root(entropy: np.ndarray) -> np.ndarray:
    """Return the divisor of a mutual information: infinite for one cluster, which scores 0."""
    return np.sqrt(np.where(entropy > _NO_ENTROPY, entropy, np.inf))


# The edges; the steps of x log x; for each labeling, its mutual information with the partition, the
# partition's entropy and a scale; and each cluster's count in each edge, and in each labeling.
Tally = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]


@kernel(_nrt=False)
def _climb(
    tally: Tally, labels: np.ndarray, sizes: np.ndarray, scores: np.ndarray, targets: np.ndarray
) -> None:
    """Move items in `labels`, and keep the tally and the clusters' `sizes`."""
    for empty in range(len(sizes)):
        if sizes[empty] == 0:
            mover, best = len(labels) - 1, -np.inf
            for item in range(len(labels)):
                _try_moves(tally, item, labels[item], scores)
                if sizes[labels[item]] > 1 and scores[empty] > best:
                    mover, best = item, scores[empty]
            _move(tally, mover, empty, labels, sizes)
    # Moving all at once ends higher. When that stops paying, items move one at a time.
    together, moved, reached = True, True, -np.inf
    while moved:
        moved = False
        for item in range(len(labels)):
            target = labels[item]
            _try_moves(tally, item, target, scores)
            for cluster in range(len(sizes)):
                if scores[cluster] > scores[target] + _GAIN:
                    target = cluster
            if item == 0:
                together &= scores[labels[0]] > reached + _GAIN
                reached = scores[labels[0]]
            targets[item] = target
            if not together:
                moved |= _move(tally, item, target, labels, sizes)
        for item in range(len(labels) if together else 0):
            moved |= _move(tally, item, targets[item], labels, sizes)


@kernel(_nrt=False, no_cpython_wrapper=True)
def _try_moves(tally: Tally, item: int, home: int, scores: np.ndarray) -> None:
    """Write the score that the partition would have with the item in each cluster."""
    edges, steps, terms, in_edge, in_labeling = tally
    for cluster in range(len(scores)):
        score = 0.0
        for labeling in range(edges.shape[1]):
            edge = edges[item, labeling]
            information, entropy = terms[0, labeling], terms[1, labeling]
            if edge >= 0 and cluster != home:
                own = _change(steps, in_labeling, labeling, home, cluster)
                information += _change(steps, in_edge, edge, home, cluster) - own
                entropy -= own
            if entropy > _NO_ENTROPY:
                score += terms[2, labeling] * information / np.sqrt(entropy)
        scores[cluster] = score


@kernel(_nrt=False, no_cpython_wrapper=True)
def _move(tally: Tally, item: int, target: int, labels: np.ndarray, sizes: np.ndarray) -> bool:
    """Move an item, unless it is there already or the last of its cluster. Tell if it moved."""
    edges, steps, terms, in_edge, in_labeling = tally
    home = labels[item]
    if home == target or sizes[home] == 1:
        return False
    labels[item] = target
    sizes[home] -= 1
    sizes[target] += 1
    for labeling in range(edges.shape[1]):
        edge = edges[item, labeling]
        if edge >= 0:
            own = _change(steps, in_labeling, labeling, home, target)
            terms[0, labeling] += _change(steps, in_edge, edge, home, target) - own
            terms[1, labeling] -= own
            in_edge[edge, home] -= 1
            in_edge[edge, target] += 1
            in_labeling[labeling, home] -= 1
            in_labeling[labeling, target] += 1
    return True


@kernel(_nrt=False, no_cpython_wrapper=True)
def _change(steps: np.ndarray, counts: np.ndarray, row: int, home: int, target: int) -> float:
    """Return what a row's Σ x log x gains when one count goes from `home` to `target`."""
    return steps[np.uintp(counts[row, target])] - steps[np.uintp(counts[row, home] - 1)]
