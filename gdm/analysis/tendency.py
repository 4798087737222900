"""Whether points form clusters at all, or only one cloud that any method would split."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
from scipy.linalg.lapack import dorgqr

from gdm.analysis.cohort import Cohort, NotApplicable, members
from gdm.analysis.matrices import as_distances, is_constant, spread_out, submatrix
from gdm.analysis.permutations import PermutationTest
from gdm.compiled import kernel

MOST_CLUSTERS = 8

_FEWEST_POINTS = 5
_MOST_POINTS = 120
_BATCH_VALUES = 2**15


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
    matrix = submatrix(matrix, rows)
    if len(matrix) < _FEWEST_POINTS or is_constant(matrix):
        raise NotApplicable(f"it takes {_FEWEST_POINTS} subjects at unequal distances")
    cloud = _principal_coordinates(matrix)
    batches = chain([cloud[None]], _rotated(cloud, rotations, seed))
    merges = np.concatenate([_ward_squares(_levelled(clouds)) for clouds in batches])
    # A Ward merge at height h takes h² / 2 from the sum of squares between clusters.
    between = np.cumsum(np.sort(merges)[:, :0:-1] / 2, axis=1)
    mean, spread = between.mean(axis=0), between.std(axis=0)
    scores = ((between - mean) / spread)[:, : min(MOST_CLUSTERS, len(matrix) // 2) - 1].max(axis=1)
    if codes is not None:
        groups = members(codes[rows])
        own = -np.abs(scores).max()
        if 0 <= (column := len(groups) - 2) < len(mean):
            own = (_between(_levelled(cloud[None])[0], groups) - mean[column]) / spread[column]
        scores[0] = min(scores[0], own)
    return PermutationTest(scores)


def _between(squares: np.ndarray, groups: list[np.ndarray]) -> float:
    within = sum(squares[np.ix_(rows, rows)].sum() / len(rows) for rows in groups)
    return (squares.sum() / len(squares) - within) / 2


def _rotated(cloud: np.ndarray, rotations: int, seed: int) -> Iterator[np.ndarray]:
    """Yield batches of centred clouds with the same spread along random orthogonal axes.

    The axes are a product of random reflections (Stewart), which is a QR at a quarter of its cost.
    """
    rng, (count, rank) = np.random.default_rng(seed), cloud.shape
    batch, diagonal = max(1, _BATCH_VALUES // count**2), np.arange(rank + 1)
    drawn = np.arange(count) >= diagonal[:, None]
    for start in range(0, rotations, batch):
        normals = np.zeros((min(batch, rotations - start), rank + 1, count))
        where = np.broadcast_to(drawn, normals.shape)
        normals[where] = rng.standard_normal(len(normals) * np.count_nonzero(drawn))
        normals[:, 0] = 1  # The first axis is constant, so the others are centred.
        first = normals[:, diagonal, diagonal]
        lengths = np.copysign(np.sqrt(np.vecdot(normals, normals)), first)
        normals /= (first + lengths)[:, :, None]
        pairs = zip(normals, 1 + first / lengths, strict=True)
        axes = np.array([dorgqr(vectors.T, factors)[0].T[1:] for vectors, factors in pairs])
        yield axes.mT * np.linalg.norm(cloud, axis=0)


def _levelled(clouds: np.ndarray) -> np.ndarray:
    """Return squared distances, less what each point adds to its distance from all others.

    Noisy recordings are far from everything, which would make the rest look like a cluster. The
    values are right up to a constant, which changes no standard score.
    """
    count = clouds.shape[1]
    squares = clouds @ (-2 * clouds.mT)
    own = (squares.sum(axis=2) - np.einsum("bii->bi", squares)) / (count - 2)
    squares -= own[:, None] + own[:, :, None]
    np.einsum("bii->bi", squares)[:] = 0
    return squares


def _ward_squares(squares: np.ndarray) -> np.ndarray:
    """Return the squared heights of each matrix's Ward merges, in any order. Overwrites it."""
    count = squares.shape[1]
    np.einsum("bii->bi", squares)[:] = np.inf
    heights = np.empty((len(squares), count - 1))
    _merge_by_chains(squares, np.ones((len(squares), count)), heights)
    return heights


@kernel(_nrt=False)
def _merge_by_chains(squares: np.ndarray, sizes: np.ndarray, heights: np.ndarray) -> None:
    """Follow nearest neighbours until two are each other's, and merge those."""
    for index in range(len(squares)):
        matrix, size, kept = squares[index], sizes[index], 0
        for step in range(heights.shape[1]):
            gone, nearest, least = -1, kept, np.inf
            while nearest != gone:
                gone, kept, nearest = kept, nearest, kept
                for other in range(len(matrix)):
                    if matrix[kept, other] < least:
                        nearest, least = other, matrix[kept, other]
            heights[index, step], first, second = least, size[kept], size[gone]
            for other in range(len(matrix)):
                third = size[other]
                total = (first + third) * matrix[kept, other] - third * least
                total += (second + third) * matrix[gone, other]
                matrix[kept, other] = total / (first + second + third)
            for other in range(len(matrix)):
                matrix[other, kept], matrix[other, gone] = matrix[kept, other], np.inf
            size[kept] += second


def _principal_coordinates(matrix: np.ndarray) -> np.ndarray:
    products = -0.5 * np.square(matrix, dtype=float)
    products -= products.mean(axis=0)
    products -= products.mean(axis=1, keepdims=True)
    values, vectors = np.linalg.eigh(products)
    kept = values > 1e-9 * values[-1]
    return vectors[:, kept] * np.sqrt(values[kept])
