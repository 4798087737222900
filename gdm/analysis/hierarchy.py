"""Hierarchical clustering, with the first paper's Hausdorff linkage beside SciPy's."""

from typing import Any, get_args

import numpy as np
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from gdm.analysis.cohort import number
from gdm.analysis.matrices import as_distances
from gdm.analysis.settings import Linkage
from gdm.compiled import kernel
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


def average_tree(matrix: np.ndarray) -> np.ndarray:
    """Return the average linkage of a matrix that needs no check, and may have a single row."""
    if len(matrix) < 2:
        return np.empty((0, 4))
    return hierarchy.linkage(squareform(matrix, checks=False), "average")


def hausdorff_linkage(distances: Any) -> np.ndarray:
    """Merge the two clusters at the least Hausdorff distance until one is left.

    That distance is max(max_a min_b d(a, b), max_b min_a d(a, b)). Takes a square matrix and
    returns an (n − 1, 4) SciPy linkage matrix. Heights can fall, so cut it with `cut`.
    """
    matrix = as_distances(distances)
    # Each cluster lives in the slot of one of its points.
    reach = matrix.copy()  # From a cluster's nearest member to each point.
    directed = matrix.copy()  # From a cluster's farthest member to each cluster.
    np.fill_diagonal(directed, np.inf)
    partner = directed.argmin(axis=1)
    slots = np.arange(len(matrix))
    tree = np.empty((len(matrix) - 1, 4))
    bound = directed[slots, partner]
    _merge_all(reach, directed, partner, bound, np.tile(slots, (3, 1)), np.zeros_like(bound), tree)
    tree[:, :2].sort(axis=1)
    return tree


@kernel(_nrt=False)
def _merge_all(
    reach: np.ndarray,
    directed: np.ndarray,
    partner: np.ndarray,
    bound: np.ndarray,
    numbers: np.ndarray,
    towards: np.ndarray,
    tree: np.ndarray,
) -> None:
    """Fill `tree`. A cluster's `bound` is at most its least distance, and was that to `partner`."""
    count = len(reach)
    owner, names, slots = numbers[0], numbers[1], numbers[2]
    for step in range(count - 1):
        live = slots[: count - step]
        kept = _closest(directed, partner, bound, owner, live)
        gone = partner[kept]
        tree[step, 0], tree[step, 1], tree[step, 2] = names[kept], names[gone], bound[kept]
        names[kept], bound[kept], size = count + step, np.inf, 0
        near, far, other_near, other_far = reach[kept], directed[kept], reach[gone], directed[gone]
        for point in range(count):
            owner[point] = kept if owner[point] == gone else owner[point]
            near[point] = min(near[point], other_near[point])
            far[point] = max(far[point], other_far[point])
            size, towards[point] = size + (owner[point] == kept), 0
        tree[step, 3] = size
        for point in range(count):
            slot = np.uintp(owner[point])
            towards[slot] = max(towards[slot], near[point])
        place = 0
        for slot in live:
            live[place], place = slot, place + (slot != gone)
            if slot != kept and slot != gone:
                directed[slot, kept], distance = towards[slot], max(far[slot], towards[slot])
                if distance < bound[slot]:
                    bound[slot], partner[slot] = distance, kept
                if distance < bound[kept]:
                    bound[kept], partner[kept] = distance, slot


@kernel(_nrt=False, no_cpython_wrapper=True)
def _closest(
    directed: np.ndarray,
    partner: np.ndarray,
    bound: np.ndarray,
    owner: np.ndarray,
    live: np.ndarray,
) -> int:
    """Return a cluster that forms the closest pair with its partner, renewing stale bounds."""
    while True:
        slot, least = live[0], np.inf
        for other in live:
            if bound[other] < least:
                slot, least = other, bound[other]
        other = partner[slot]
        if owner[other] == other and max(directed[slot, other], directed[other, slot]) <= least:
            return slot
        outward, least = directed[slot], np.inf
        for other in live:
            if outward[other] < least and directed[other, slot] < least:
                partner[slot], least = other, max(outward[other], directed[other, slot])
        bound[slot] = least


def cut(tree: Any, n_clusters: int) -> np.ndarray:
    """Return the labels of a linkage's `n_clusters` clusters, by merge order and not by height."""
    merges = np.asarray(tree)[:, :2].astype(int)
    count = len(merges) + 1
    if not 1 <= n_clusters <= count:
        raise InputError(f"n_clusters must be from 1 to {count}, not {n_clusters}.")
    roots = np.arange(2 * count - 1)
    done = count - n_clusters
    roots[merges[:done]] = np.arange(count, count + done)[:, None]
    for _ in range(int(done).bit_length()):  # Each round doubles the way that a node has come.
        roots = roots[roots]
    return number(roots[:count])
