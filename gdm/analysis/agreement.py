"""A partition's mean normalised mutual information with several labelings, and its ascent."""

from typing import Any

import numpy as np
from scipy.special import xlogy

from gdm.analysis.cohort import number
from gdm.errors import InputError

_GAIN = 1e-10


def as_labelings(labelings: Any) -> np.ndarray:
    """Return (n_labelings, n_items) integers, each labeling numbered from 0, with −1 kept."""
    rows = [np.asarray(row) for row in labelings]
    if not rows or any(row.ndim != 1 or row.shape != rows[0].shape for row in rows):
        shapes = sorted({row.shape for row in rows})
        raise InputError(f"Labelings must be one or more lists of one length, not {shapes}.")
    checked = np.full((len(rows), len(rows[0])), -1)
    for index, row in enumerate(rows):
        if row.dtype.kind not in "biuf" or not np.all((row >= -1) & (row == np.floor(row + 0.0))):
            raise InputError(f"Labeling {index} must hold whole numbers, with −1 for missing.")
        checked[index, row >= 0] = number(row[row >= 0])
    if checked.max(initial=-1) < 0:
        raise InputError("Every label is missing.")
    return checked


def mean_nmi(labels: Any, labelings: Any) -> float:
    """Return Strehl and Ghosh's objective: the mean of I(a, b) / √(H(a) H(b)) over `labelings`.

    Each labeling is compared on its known labels (not −1) and weighted by their count.
    """
    checked = as_labelings([labels, *labelings])
    known = checked[0] >= 0
    return Agreement(as_labelings(checked[1:, known])).score(checked[0, known])


class Agreement:
    """Labelings as a hypergraph: `incidence` is (items, edges), with one edge for each cluster.

    Entropies are kept as sums of x log x over counts, so that one item's move changes four terms.
    """

    def __init__(self, labelings: np.ndarray) -> None:
        labelings = labelings[labelings.max(axis=1) >= 0]
        labelings, self.copies = np.unique(labelings, axis=0, return_counts=True)
        self.known = labelings >= 0
        self.n_items = labelings.shape[1]
        self.n_edges = labelings.max(axis=1) + 1
        self.starts = np.cumsum(self.n_edges) - self.n_edges
        self.edges = np.maximum(labelings, 0) + self.starts[:, None]
        self.incidence = np.zeros((self.n_items, self.n_edges.sum()))
        self.incidence[np.nonzero(self.known)[1], self.edges[self.known]] = 1
        counts = np.arange(self.n_items + 2)
        self.xlogx = xlogy(counts, counts)
        totals = self.known.sum(axis=1)
        self.weights = self.copies * totals / (self.copies @ totals)
        self.whole = self.xlogx[totals]
        sizes = self.incidence.sum(axis=0).astype(int)
        self.entropy = self.whole - np.add.reduceat(self.xlogx[sizes], self.starts)

    def score(self, labels: np.ndarray) -> float:
        table, sizes = self._counts(labels, labels.max() + 1)
        return float(self._mean(*self._sums(table, sizes)))

    def climb(self, labels: np.ndarray, n_clusters: int) -> tuple[np.ndarray, float]:
        """Fill any empty cluster, then move items for as long as that raises the score."""
        labels = labels.copy()
        for empty in np.flatnonzero(np.bincount(labels, minlength=n_clusters) == 0):
            labels[self._moves(labels, n_clusters)[:, empty].argmax()] = empty
        score = self.score(labels)
        while True:
            moves = self._moves(labels, n_clusters)
            gains = moves.max(axis=1) - score
            movers = np.argsort(-gains, kind="stable")[: np.count_nonzero(gains > _GAIN)]
            # Moves that pay alone may not pay together, so halve them until they do.
            while len(movers):
                moved = labels.copy()
                moved[movers] = moves[movers].argmax(axis=1)
                filled = np.bincount(moved, minlength=n_clusters).all()
                if filled and (better := self.score(moved)) > score:
                    labels, score = moved, better
                    break
                movers = movers[: len(movers) // 2]
            else:
                return labels, score

    def _counts(self, labels: np.ndarray, n_clusters: int) -> tuple[np.ndarray, np.ndarray]:
        """Return each cluster's count of items in each edge, and in each labeling."""
        width = self.incidence.shape[1]
        cells = (labels * width + self.edges)[self.known]
        table = np.bincount(cells, minlength=n_clusters * width).reshape(n_clusters, width)
        return table, np.add.reduceat(table, self.starts, axis=1)

    def _sums(self, table: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        joint = np.add.reduceat(self.xlogx[table].sum(axis=0), self.starts)
        return joint, self.xlogx[sizes].sum(axis=0)

    def _mean(self, joint: np.ndarray, own: np.ndarray) -> np.ndarray:
        scale = (self.whole - own) * self.entropy
        information = joint - own + self.entropy
        return (information / np.sqrt(np.where(scale > 1e-6, scale, np.inf))) @ self.weights

    def _moves(self, labels: np.ndarray, n_clusters: int) -> np.ndarray:
        """Return the (items, clusters) scores after one move; −∞ where it is none or empties."""
        table, sizes = self._counts(labels, n_clusters)
        joint, own = self._sums(table, sizes)
        step, known, edges = np.diff(self.xlogx), self.known.T, self.edges.T
        joint = joint + known * (step[table][:, edges] - step[table[labels[:, None], edges] - 1])
        own = own + known * (step[sizes][:, None] - step[sizes[labels] - 1])
        scores = self._mean(joint, own).T
        scores[np.arange(self.n_items), labels] = -np.inf
        scores[np.bincount(labels)[labels] == 1] = -np.inf
        return scores
