"""Gaussian similarity and affinity propagation (section 8.2 of the first paper)."""

import warnings
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from sklearn import config_context
from sklearn.cluster import affinity_propagation
from sklearn.exceptions import ConvergenceWarning

from gdm.analysis.matrices import as_distances, is_constant, off_diagonal, spread_out
from gdm.errors import InputError

# Exemplars are sought among this many rows, since every iteration visits all their pairs.
MOST_CANDIDATES = 500

# Messages that oscillate get a second, slower attempt.
_ATTEMPTS = (
    {"damping": 0.5, "convergence_iter": 15, "max_iter": 100},
    {"damping": 0.9, "convergence_iter": 60, "max_iter": 1000},
)


@dataclass(frozen=True)
class AffinityClusters:
    """A cluster for each row, and each cluster's exemplar. Unless converged, all labels are −1."""

    labels: np.ndarray
    exemplars: np.ndarray
    status: Literal["converged", "not converged", "equidistant"]


def gaussian_similarity(distances: Any, sigma: float | None = None) -> np.ndarray:
    """Return exp(−d² / 2σ²). σ defaults to the median of the distances that are not 0."""
    return similarity_of(as_distances(distances), sigma)


def similarity_of(matrix: np.ndarray, sigma: float | None) -> np.ndarray:
    if sigma is None:
        values = off_diagonal(matrix)
        sigma = float(np.median(values[values > 0])) if values.any() else 1.0
    if not sigma > 0:
        raise InputError(f"sigma must be above 0, not {sigma}.")
    return np.exp(-0.5 * np.square(matrix / sigma, dtype=float))


def affinity_clusters(distances: Any, sigma: float | None = None) -> AffinityClusters:
    """Cluster by affinity propagation on Gaussian similarities, preferring the median similarity.

    Beyond 500 rows the exemplars come from a sample, and each row joins the nearest.
    """
    return propagate(as_distances(distances), sigma)


def propagate(matrix: np.ndarray, sigma: float | None) -> AffinityClusters:
    candidates = np.arange(len(matrix))
    if len(matrix) > MOST_CANDIDATES:
        candidates = spread_out(len(matrix), MOST_CANDIDATES)
    sample = matrix[np.ix_(candidates, candidates)]
    similarity = similarity_of(sample, sigma)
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
    preference = np.median(values) - 1e-3 * values.std() * (1 - centrality)
    with warnings.catch_warnings(), config_context(skip_parameter_validation=True):
        warnings.simplefilter("ignore", ConvergenceWarning)
        for attempt in _ATTEMPTS:
            exemplars, _, iterations = affinity_propagation(
                similarity, preference=preference, random_state=0, return_n_iter=True, **attempt
            )
            if iterations < attempt["max_iter"]:
                return exemplars
    return None
