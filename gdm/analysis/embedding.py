"""Laplacian eigenmaps (section 8.3 of the first paper)."""

import bisect
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse.csgraph import connected_components
from sklearn.manifold import spectral_embedding

from gdm.analysis.affinity import similarity_of
from gdm.analysis.cohort import NotApplicable
from gdm.analysis.matrices import as_distances, is_constant
from gdm.errors import InputError

# Keeps a far link from vanishing, which would split the graph again.
_WEAKEST_LINK = 1e-3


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
    ranks = _mutual_ranks(matrix)
    counts = range(min(neighbours, count // 2 + 1, count - 2), count)
    used = counts[
        bisect.bisect_left(counts, True, key=lambda k: connected_components(ranks <= k)[0] == 1)
    ]
    weights = np.maximum(similarity_of(matrix, None), _WEAKEST_LINK) if weighted else 1.0
    links = (ranks <= used) * weights
    np.fill_diagonal(links, 0)
    return Eigenmap(spectral_embedding(links, n_components=n_components, random_state=0), used)


def _mutual_ranks(matrix: np.ndarray) -> np.ndarray:
    """Return the least count of neighbours at which each pair is linked."""
    order = np.argsort(matrix - np.eye(len(matrix), dtype=matrix.dtype), axis=1, kind="stable")
    ranks = np.empty(matrix.shape, dtype=np.int32)
    np.put_along_axis(ranks, order, np.arange(len(matrix))[None], axis=1)
    return np.minimum(ranks, ranks.T)
