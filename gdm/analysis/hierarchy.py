"""Hierarchical clustering, with the first paper's Hausdorff linkage beside SciPy's."""

from typing import Any, get_args

import numpy as np
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from gdm.analysis.cohort import number
from gdm.analysis.matrices import as_distances
from gdm.analysis.settings import Linkage
from gdm.errors import InputError


def linkage(distances: Any, method: str = "hausdorff") -> np.ndarray:
    """Return the SciPy linkage matrix of a square matrix.

    `method` is "hausdorff", "single", "complete", "average", "weighted" or "ward".
    """
    if method not in get_args(Linkage):
        raise InputError(f"method must be one of {get_args(Linkage)}, not {method!r}.")
    if method == "hausdorff":
        return hausdorff_linkage(distances)
    return hierarchy.linkage(squareform(as_distances(distances), checks=False), method)


def hausdorff_linkage(distances: Any) -> np.ndarray:
    """Merge the two clusters at the least Hausdorff distance until one is left.

    That distance is max(max_a min_b d(a, b), max_b min_a d(a, b)). Takes a square matrix and
    returns an (n − 1, 4) SciPy linkage matrix. Heights can fall, so cut it with `cut`.
    """
    clusters = _Clusters(as_distances(distances))
    count = len(clusters.owner)
    names, sizes = np.arange(count), np.ones(count)
    tree = np.empty((count - 1, 4))
    for step in range(count - 1):
        kept, gone, height = clusters.closest_pair()
        sizes[kept] += sizes[gone]
        tree[step] = *sorted((names[kept], names[gone])), height, sizes[kept]
        names[kept] = count + step
        clusters.merge(kept, gone)
    return tree


class _Clusters:
    """Clusters under the Hausdorff distance, each in the slot of one of its points."""

    def __init__(self, matrix: np.ndarray) -> None:
        self.owner = np.arange(len(matrix))
        self.reach = matrix.copy()  # From a cluster's nearest member to each point.
        self.directed = matrix.copy()  # From a cluster's farthest member to each cluster.
        np.fill_diagonal(self.directed, np.inf)
        self.closed = np.zeros(len(matrix), dtype=matrix.dtype)  # Infinite once merged away.
        self.bound = self.directed.min(axis=1)  # At most the distance to the nearest cluster.

    def closest_pair(self) -> tuple[int, int, float]:
        while True:
            slot = int(self.bound.argmin())
            distances = self._distances(slot)
            other = int(distances.argmin())
            if distances[other] <= self.bound[slot]:
                return slot, other, float(distances[other])
            self.bound[slot] = distances[other]

    def merge(self, kept: int, gone: int) -> None:
        self.owner[self.owner == gone] = kept
        self.closed[gone] = self.bound[gone] = np.inf
        np.minimum(self.reach[kept], self.reach[gone], out=self.reach[kept])
        np.maximum(self.directed[kept], self.directed[gone], out=self.directed[kept])
        towards = np.zeros_like(self.closed)
        np.maximum.at(towards, self.owner, self.reach[kept])
        towards[kept] = np.inf
        self.directed[:, kept] = towards
        distances = np.maximum(self.directed[kept], towards) + self.closed
        np.minimum(self.bound, distances, out=self.bound)
        self.bound[kept] = distances.min()

    def _distances(self, slot: int) -> np.ndarray:
        return np.maximum(self.directed[slot], self.directed[:, slot]) + self.closed


def cut(tree: Any, n_clusters: int) -> np.ndarray:
    """Return the labels of a linkage's `n_clusters` clusters, by merge order and not by height."""
    merges = np.asarray(tree)[:, :2].astype(int)
    count = len(merges) + 1
    if not 1 <= n_clusters <= count:
        raise InputError(f"n_clusters must be from 1 to {count}, not {n_clusters}.")
    roots = np.arange(2 * count - 1)
    for step in reversed(range(count - n_clusters)):
        roots[merges[step]] = roots[count + step]
    return number(roots[:count])
