"""Gaussian similarity and affinity propagation (section 8.2 of the first paper)."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from gdm.analysis.matrices import as_distances, is_constant, off_diagonal, spread_out, submatrix
from gdm.analysis.ranking import median
from gdm.compiled import kernel
from gdm.errors import InputError

# Exemplars are sought among this many rows, since every iteration visits all their pairs.
MOST_CANDIDATES = 500

# Damping, the iterations for which exemplars must stay, and the most iterations. Messages that
# oscillate get a second, slower attempt.
_ATTEMPTS = ((0.5, 15, 100), (0.9, 60, 1000))


@dataclass(frozen=True)
class AffinityClusters:
    """A cluster for each row, and each cluster's exemplar. Unless converged, all labels are −1."""

    labels: np.ndarray
    exemplars: np.ndarray
    status: Literal["converged", "not converged", "equidistant"]


def gaussian_similarity(distances: Any, sigma: float | None = None) -> np.ndarray:
    """Return exp(−d² / 2σ²). σ defaults to the median of the distances that are not 0."""
    matrix = as_distances(distances)
    return similarity_of(matrix, usual_distance(matrix) if sigma is None else sigma)


def usual_distance(matrix: np.ndarray) -> float:
    """Return the median of the distances that are not 0, or 1 if there are none."""
    values = off_diagonal(matrix)
    values = values if values.min() > 0 else values[values > 0]
    return median(values) if len(values) else 1.0


def similarity_of(distances: np.ndarray, sigma: float) -> np.ndarray:
    if not sigma > 0:
        raise InputError(f"sigma must be above 0, not {sigma}.")
    values = np.multiply(distances, 0.5**0.5 / sigma, dtype=float)
    values *= values
    return np.exp(np.negative(values, out=values), out=values)


def affinity_clusters(distances: Any, sigma: float | None = None) -> AffinityClusters:
    """Cluster by affinity propagation on Gaussian similarities, preferring the median similarity.

    Beyond 500 rows the exemplars come from a sample, and each row joins the nearest.
    """
    return propagate(as_distances(distances), sigma)


def propagate(matrix: np.ndarray, sigma: float | None) -> AffinityClusters:
    candidates = spread_out(len(matrix), MOST_CANDIDATES)
    sample = submatrix(matrix, candidates)
    similarity = similarity_of(sample, usual_distance(sample) if sigma is None else sigma)
    unknown = np.full(len(matrix), -1), np.empty(0, dtype=int)
    if is_constant(sample) or is_constant(similarity):
        return AffinityClusters(*unknown, "equidistant")
    found = _exemplars(similarity)
    if found is None:
        return AffinityClusters(*unknown, "not converged")
    exemplars = candidates[found]
    return AffinityClusters(matrix[:, exemplars].argmin(axis=1), exemplars, "converged")


def _exemplars(similarity: np.ndarray) -> np.ndarray | None:
    values = off_diagonal(similarity)
    # Either of a lone pair could be its exemplar, and messages oscillate unless one is favoured.
    centrality = np.argsort(np.argsort(similarity.sum(axis=1))) / len(similarity)
    np.fill_diagonal(similarity, median(values) - 1e-3 * values.std() * (1 - centrality))
    for attempt in _ATTEMPTS:
        chosen = np.zeros(len(similarity), dtype=bool)
        messages, offers = np.zeros((2, *similarity.shape)), np.zeros((4, len(similarity)))
        if _pass_messages(similarity, messages, offers, chosen, *attempt):
            return _most_central(similarity, np.flatnonzero(chosen))
    return None


def _most_central(similarity: np.ndarray, exemplars: np.ndarray) -> np.ndarray:
    """Replace each exemplar by the member of its cluster that is most similar to the others."""
    labels = similarity[exemplars].argmax(axis=0)
    labels[exemplars] = np.arange(len(exemplars))
    inside = labels == np.arange(len(exemplars))[:, None]
    return np.sort(np.where(inside, inside @ similarity, -np.inf).argmax(axis=1))


@kernel(fastmath={"reassoc", "nsz"}, _nrt=False)
def _pass_messages(
    similarity: np.ndarray,
    messages: np.ndarray,
    offers: np.ndarray,
    chosen: np.ndarray,
    damping: float,
    patience: int,
    most: int,
) -> bool:
    """Iterate Frey and Dueck's updates, and tell whether the `chosen` exemplars settled.

    `messages` holds the responsibilities r and availabilities a, as (candidate, point). One pass
    updates them, and finds each point's two best `offers` of a + s for the next.
    """
    count, unchanged = len(similarity), 0
    best, second, new_best, new_second = offers[0], offers[1], offers[2], offers[3]
    for iteration in range(-1, most):
        # The pass before the first moves no message, and only collects the offers.
        rate = 0.0 if iteration < 0 else 1 - damping
        for i in range(count):
            best[i], second[i] = new_best[i], new_second[i]
            new_best[i] = new_second[i] = -np.inf
        unchanged, found = unchanged + 1, False
        for k in range(count):
            s, r, a = similarity[k], messages[0, k], messages[1, k]
            support = 0.0
            for i in range(count):
                first, runner_up = best[i], second[i]
                rival = runner_up if a[i] + s[i] >= first else first
                r[i] += rate * (s[i] - rival - r[i])
                support += max(r[i], 0.0)
            support -= max(r[k], 0.0)
            own, total = a[k] + rate * (support - a[k]), support + r[k]
            for i in range(count):
                a[i] += rate * (min(total - max(r[i], 0.0), 0.0) - a[i])
            a[k] = own
            for i in range(count):
                offer = a[i] + s[i]
                new_second[i] = max(new_second[i], min(new_best[i], offer))
                new_best[i] = max(new_best[i], offer)
            if chosen[k] != (own + r[k] > 0):
                chosen[k], unchanged = not chosen[k], 1
            found |= chosen[k]
        if found and unchanged >= patience and iteration >= patience:
            return True
    return False
