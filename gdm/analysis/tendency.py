"""Whether points form clusters at all, or only one cloud that any method would split."""

from typing import Any

import numpy as np
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from gdm.analysis.cohort import Cohort, NotApplicable, members
from gdm.analysis.matrices import as_distances, is_constant, spread_out
from gdm.analysis.permutations import PermutationTest

MOST_CLUSTERS = 8

_FEWEST_POINTS = 5
_MOST_POINTS = 120


def cluster_tendency(
    distances: Any, labels: Any = None, *, rotations: int = 199, seed: int = 0
) -> PermutationTest:
    """Test independent rows, such as subjects, for clusters against a single Gaussian cloud.

    The statistic is the largest standard score, over 2 to 8 clusters, of the variation between
    Ward's clusters, once each row's general remoteness is taken out. With `labels`, those clusters
    must reach the bar themselves. The null mixes the rows' principal coordinates by random
    rotations, which keeps the cloud's covariance and is exact whatever that is. At most 120 random
    rows are used. Raises InputError below 5 rows and for a constant matrix.
    """
    matrix = as_distances(distances)
    codes = None if labels is None else Cohort({}, len(matrix)).column(labels).codes
    rows = np.arange(len(matrix)) if labels is None else np.flatnonzero(np.asarray(labels) != -1)
    rows = rows[spread_out(len(rows), _MOST_POINTS)]
    matrix = matrix[np.ix_(rows, rows)]
    if len(matrix) < _FEWEST_POINTS or is_constant(matrix):
        raise NotApplicable(f"it takes {_FEWEST_POINTS} subjects at unequal distances")
    clouds = _levelled(_with_rotations(_principal_coordinates(matrix), rotations, seed))
    # A Ward merge at height h takes h² / 2 from the sum of squares between clusters.
    heights = np.array([hierarchy.linkage(cloud, "ward")[::-1, 2] for cloud in clouds])
    between = np.cumsum(heights[:, :-1] ** 2 / 2, axis=1)
    mean, spread = between.mean(axis=0), between.std(axis=0)
    scores = ((between - mean) / spread)[:, : min(MOST_CLUSTERS, len(matrix) // 2) - 1].max(axis=1)
    if codes is not None:
        groups = members(codes[rows])
        own = -np.abs(scores).max()
        if 0 <= (column := len(groups) - 2) < len(mean):
            own = (_between(squareform(clouds[0]) ** 2, groups) - mean[column]) / spread[column]
        scores[0] = min(scores[0], own)
    return PermutationTest(scores)


def _between(squares: np.ndarray, groups: list[np.ndarray]) -> float:
    within = sum(squares[np.ix_(rows, rows)].sum() / len(rows) for rows in groups)
    return (squares.sum() / len(squares) - within) / 2


def _with_rotations(cloud: np.ndarray, rotations: int, seed: int) -> np.ndarray:
    noise = np.random.default_rng(seed).standard_normal((rotations, *cloud.shape))
    axes = np.linalg.qr(noise - noise.mean(axis=1, keepdims=True))[0]
    return np.concatenate([cloud[None], axes * np.linalg.norm(cloud, axis=0)])


def _levelled(clouds: np.ndarray) -> np.ndarray:
    """Return condensed distances, less what each point adds to its distance from all others.

    Noisy recordings are far from everything, which would make the rest look like a cluster.
    """
    count = clouds.shape[1]
    squares = -2 * clouds @ clouds.transpose(0, 2, 1)
    own = (squares.sum(axis=2) - np.einsum("bii->bi", squares)) / (count - 2)
    first, second = np.triu_indices(count, 1)
    squares = squares[:, first, second] - own[:, first] - own[:, second]
    return np.sqrt(squares - squares.min())


def _principal_coordinates(matrix: np.ndarray) -> np.ndarray:
    products = -0.5 * np.square(matrix, dtype=float)
    products -= products.mean(axis=0)
    products -= products.mean(axis=1, keepdims=True)
    values, vectors = np.linalg.eigh(products)
    kept = values > 1e-9 * values[-1]
    return vectors[:, kept] * np.sqrt(values[kept])
