"""Strehl and Ghosh's cluster ensembles: CSPA, HGPA and MCLA, and the best of the three."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import linalg

from gdm.analysis.agreement import Agreement, as_labelings
from gdm.analysis.cohort import number
from gdm.analysis.hierarchy import average_tree, cut
from gdm.analysis.matrices import spread_out
from gdm.errors import InputError

METHODS = ("cspa", "hgpa", "mcla")

# CSPA and MCLA compare all pairs among at most this many items or clusters.
_MOST_COMPARED = 1000


@dataclass(frozen=True)
class Partition:
    """Consensus labels, their mean NMI with the labelings, and the method that led to them."""

    labels: np.ndarray
    mean_nmi: float
    method: str


def consensus(labelings: Any, n_clusters: int, method: str | None = None) -> np.ndarray:
    """Return the labels of the `n_clusters` clusters that agree best with several labelings.

    `labelings` is (n_labelings, n_items), and −1 marks a missing label. CSPA, HGPA and MCLA (or
    only `method`) each propose a partition, items move while that raises `mean_nmi`, and the best
    result wins. Labels count from 0 in order of appearance; an item that no labeling knows gets −1.
    Raises InputError for more clusters than known items.
    """
    if method not in (None, *METHODS):
        raise InputError(f"method must be one of {METHODS}, not {method!r}.")
    return Ensemble(labelings).partition(n_clusters, (method,) if method else METHODS).labels


class Ensemble:
    """Labelings, with the work that partitions into any number of clusters share."""

    def __init__(self, labelings: Any) -> None:
        labelings = as_labelings(labelings)
        self.labelled = labelings.max(axis=0) >= 0
        self.agreement = Agreement(labelings[:, self.labelled])
        self.n_items = self.agreement.n_items
        known = self.agreement.known.T
        self.incidence = np.zeros((self.n_items, len(self.agreement.edge_sizes)))
        self.incidence[np.nonzero(known)[0], self.agreement.edges[known]] = 1
        self.edge_copies = np.repeat(self.agreement.copies, self.agreement.n_edges)
        self.usual_count = round(np.average(self.agreement.n_edges, weights=self.agreement.weights))

    def partition(self, n_clusters: int, methods: tuple[str, ...] = METHODS) -> Partition:
        if not isinstance(n_clusters, int | np.integer) or not 1 <= n_clusters <= self.n_items:
            raise InputError(
                f"n_clusters must be from 1 to the {self.n_items} labelled items, not {n_clusters}."
            )
        proposals = {"cspa": self._cspa, "hgpa": self._hgpa, "mcla": self._mcla}
        results: dict[bytes, Partition] = {}
        for method in methods:
            start = number(proposals[method](n_clusters))
            if start.tobytes() not in results:
                found, score = self.agreement.climb(start, n_clusters)
                labels = np.full(len(self.labelled), -1)
                labels[self.labelled] = number(found)
                results[start.tobytes()] = Partition(labels, score, method)
        return max(results.values(), key=lambda result: round(result.mean_nmi, 9))

    def _cspa(self, n_clusters: int) -> np.ndarray:
        """Cluster the items by how often they share a cluster."""
        items, tree = self._item_tree
        groups = _cut_at_most(tree, n_clusters)
        labels = self._strongest(_group_means(self.incidence[items], groups) * self.edge_copies)
        labels[items] = groups
        return labels

    def _hgpa(self, n_clusters: int) -> np.ndarray:
        """Cut the hypergraph by its leading singular vectors, rounded by pivoted QR."""
        vectors = self._singular_vectors[:, :n_clusters]
        pivots = linalg.qr(vectors.T, mode="r", pivoting=True)[1][: vectors.shape[1]]
        left, _, right = np.linalg.svd(vectors[pivots].T)
        return np.abs(vectors @ left @ right).argmax(axis=1)

    def _mcla(self, n_clusters: int) -> np.ndarray:
        """Cluster the clusters by their Jaccard index; each item joins its strongest."""
        edges, tree = self._edge_tree
        groups = _cut_at_most(tree, n_clusters)
        weights = np.zeros((groups.max() + 1, self.incidence.shape[1]))
        weights[groups, edges] = self.edge_copies[edges]
        return self._strongest(weights / weights.sum(axis=1, keepdims=True))

    def _strongest(self, edge_weights: np.ndarray) -> np.ndarray:
        return (self.incidence @ edge_weights.T).argmax(axis=1)

    @cached_property
    def _item_tree(self) -> tuple[np.ndarray, np.ndarray]:
        items = spread_out(self.n_items, _MOST_COMPARED)
        return items, average_tree(1 - self.together(items))

    def together(self, items: np.ndarray) -> np.ndarray:
        """Return the share of the labelings that know two items which put them together."""
        incidence, known = self.incidence[items], self.agreement.known[:, items].astype(float)
        chances = (known.T * self.agreement.copies) @ known
        return (incidence * self.edge_copies) @ incidence.T / np.maximum(chances, 1)

    @cached_property
    def _edge_tree(self) -> tuple[np.ndarray, np.ndarray]:
        edges = spread_out(self.incidence.shape[1], _MOST_COMPARED)
        shared = self.incidence[:, edges].T @ self.incidence[:, edges]
        sizes = np.diag(shared)
        return edges, average_tree(1 - shared / (sizes[:, None] + sizes - shared))

    @cached_property
    def _singular_vectors(self) -> np.ndarray:
        degrees = self.incidence @ self.edge_copies
        scaled = self.incidence * np.sqrt(self.edge_copies / self.agreement.edge_sizes)
        scaled /= np.sqrt(degrees[:, None])
        tall = len(scaled) > scaled.shape[1]
        values, vectors = np.linalg.eigh(scaled.T @ scaled if tall else scaled @ scaled.T)
        kept = np.flatnonzero(values > 1e-9)[::-1]
        return scaled @ (vectors[:, kept] / np.sqrt(values[kept])) if tall else vectors[:, kept]


def _cut_at_most(tree: np.ndarray, n_clusters: int) -> np.ndarray:
    return cut(tree, n_clusters) if n_clusters <= len(tree) else np.arange(len(tree) + 1)


def _group_means(rows: np.ndarray, groups: np.ndarray) -> np.ndarray:
    indicator = groups == np.arange(groups.max() + 1)[:, None]
    return indicator @ rows / indicator.sum(axis=1, keepdims=True)
