"""Laplacian eigenmaps (section 8.3 of the first paper)."""

import bisect
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import LinearOperator, eigsh

from gdm.analysis.affinity import similarity_of, usual_distance
from gdm.analysis.cohort import NotApplicable
from gdm.analysis.matrices import as_distances, is_constant
from gdm.analysis.ranking import smallest
from gdm.errors import InputError

# Keeps a far link from vanishing, which would split the graph again.
_WEAKEST_LINK = 1e-3
# Makes the Laplacian invertible, and changes no eigenvector.
_SHIFT = 1e-5


@dataclass(frozen=True)
class Eigenmap:
    """(n, n_components) `positions`, and the count of `neighbours` that was really used."""

    positions: np.ndarray
    neighbours: int


def laplacian_eigenmap(
    distances: Any, neighbours: int = 10, n_components: int = 2, *, weighted: bool = True
) -> Eigenmap:
    """Place the rows by the lowest eigenvectors of their nearest-neighbour graph's Laplacian.

    `neighbours` is capped at just over half the rows, since a complete graph has no shape, and
    raised until the graph is connected. Links weigh their Gaussian similarity; with
    `weighted=False` they weigh 1, as in the paper. Raises InputError for a constant matrix.
    """
    matrix = as_distances(distances)
    count = len(matrix)
    if neighbours < 1 or n_components < 1:
        raise InputError(f"neighbours ({neighbours}) and n_components ({n_components}) start at 1.")
    if count < n_components + 2:
        raise NotApplicable(f"a map needs {n_components + 2} points, and there are {count}")
    if is_constant(matrix):
        raise NotApplicable("all distances are equal")
    nearest = _connecting_neighbours(matrix, min(neighbours, count // 2 + 1, count - 2))
    weights = np.ones(nearest.shape)
    if weighted:
        lengths = np.take_along_axis(matrix, nearest, axis=1)
        weights = np.maximum(similarity_of(lengths, usual_distance(matrix)), _WEAKEST_LINK)
    return Eigenmap(_lowest_eigenvectors(nearest, weights, n_components), nearest.shape[1])


def nearest_others(matrix: np.ndarray, count: int) -> np.ndarray:
    """Return each row's `count` nearest other rows, in order."""
    others = matrix.copy()
    np.fill_diagonal(others, np.inf)
    return smallest(others, min(count, len(matrix) - 1))


def _connecting_neighbours(matrix: np.ndarray, least: int) -> np.ndarray:
    """Return each row's nearest: `least` of them, or as many as connect the graph."""
    nearest = nearest_others(matrix, least)
    while not _is_connected(nearest):
        least = nearest.shape[1] + 1
        nearest = nearest_others(matrix, 4 * least)
    counts = range(nearest.shape[1])
    used = bisect.bisect_left(counts, True, least, key=lambda k: _is_connected(nearest[:, :k]))
    return nearest[:, :used]


def _is_connected(nearest: np.ndarray) -> bool:
    starts = np.arange(0, nearest.size + 1, nearest.shape[1])
    graph = sparse.csr_array((np.ones(nearest.size), nearest.ravel(), starts), (len(nearest),) * 2)
    return connected_components(graph, directed=False, return_labels=False) == 1


def _lowest_eigenvectors(nearest: np.ndarray, weights: np.ndarray, count: int) -> np.ndarray:
    """Solve L v = λ D v for the least λ after the constant's 0, by inverse iteration."""
    rows = np.arange(len(nearest))[:, None]
    laplacian = np.zeros((len(nearest), len(nearest)))
    laplacian[rows, nearest] = laplacian[nearest, rows] = -weights
    degrees = -laplacian.sum(axis=1)
    np.fill_diagonal(laplacian, (1 + _SHIFT) * degrees)
    factor = linalg.cho_factor(laplacian.T, lower=True, overwrite_a=True, check_finite=False)[0]
    roots = np.sqrt(degrees)

    def inverse(vector: np.ndarray) -> np.ndarray:
        forward = linalg.blas.dtrsv(factor, roots * vector, lower=True)
        return roots * linalg.blas.dtrsv(factor, forward, lower=True, trans=True)

    start = np.random.default_rng(0).uniform(-1, 1, len(roots))
    operator = LinearOperator(factor.shape, inverse, dtype=float)
    vectors = eigsh(operator, count + 1, v0=start, tol=1e-10)[1][:, -2::-1] / roots[:, None]
    return vectors * np.sign(vectors[np.abs(vectors).argmax(axis=0), range(count)])
