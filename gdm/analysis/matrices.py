"""Square distance matrices: checked, read from a dataset, and averaged over groups."""

import itertools
from typing import Any

import numpy as np
import xarray as xr
from scipy import sparse

from gdm.analysis.cohort import members
from gdm.errors import InputError

# The usual baselines stand beside the grounds, under this name in place of a set metric's.
BASELINE = "baseline"
BASELINES = ("covariance", "spectrum")

# Stored distances are float32, so a smaller relative difference is rounding.
ROUNDING = 1e-6

_SMALL_BYTES = 2**24
_BAND = 128


def as_distances(distances: Any) -> np.ndarray:
    """Return a checked square matrix, from an array or a dataset cut to one ground and metric."""
    if isinstance(distances, xr.Dataset):
        distances = distances["distance"]
    if isinstance(distances, xr.DataArray):
        distances = _only_matrix(distances)
    matrix = np.asarray(distances)
    if matrix.dtype != np.float32:
        matrix = matrix.astype(np.float64, copy=False)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or len(matrix) < 2:
        raise InputError(f"Distances must be a square matrix of 2 rows or more: {matrix.shape}.")
    matrix = np.ascontiguousarray(matrix)
    tolerance = 1e-3 * matrix.max()
    plausible = tolerance < np.inf and matrix.min() >= 0 and matrix.diagonal().max() <= tolerance
    if not plausible or _asymmetry(matrix) > tolerance:
        _refuse(matrix, ~np.isfinite(matrix), "finite")
        _refuse(matrix, matrix < 0, "0 or more")
        _refuse(matrix, np.abs(matrix - matrix.T) > tolerance, "symmetric")
        _refuse(matrix, np.diag(np.diag(matrix) > tolerance), "0 on the diagonal")
    return matrix


def _asymmetry(matrix: np.ndarray) -> float:
    """Return the largest difference from the transpose, in tiles that stay in the cache."""
    bands = [slice(start, start + _BAND) for start in range(0, len(matrix), _BAND)]
    pairs = itertools.combinations_with_replacement(bands, 2)
    return max(np.abs(matrix[a, b] - matrix[b, a].T.copy()).max() for a, b in pairs)


def _only_matrix(distances: xr.DataArray) -> xr.DataArray:
    choices = [name for name in ("ground", "metric") if name in distances.dims]
    for name in choices:
        if distances.sizes[name] > 1:
            names = distances[name].values.tolist()
            raise InputError(f"Choose one {name} of {names}, as in .sel({name}={names[0]!r}).")
    return distances.squeeze(choices)


def _refuse(matrix: np.ndarray, wrong: np.ndarray, rule: str) -> None:
    if wrong.any():
        row, column = np.unravel_index(wrong.argmax(), wrong.shape)
        value = matrix[row, column]
        raise InputError(f"Distances must be {rule}, but row {row}, column {column} is {value}.")


def distance_names(dataset: xr.Dataset) -> list[tuple[str, str]]:
    """List the (ground, metric) pairs of a dataset, then its baselines as (name, "baseline")."""
    names = []
    if "distance" in dataset:
        grounds, metrics = (dataset.variables[dim].values for dim in ("ground", "metric"))
        names = [(str(ground), str(metric)) for ground in grounds for metric in metrics]
    return names + [(name, BASELINE) for name in BASELINES if f"baseline_{name}" in dataset]


def distance_matrix(
    dataset: xr.Dataset, ground: str, metric: str, rows: np.ndarray | slice = slice(None)
) -> np.ndarray:
    """Read one of `distance_names` as a square matrix, between all dictionaries or only `rows`."""
    if metric == BASELINE:
        return row_distances(dataset.variables[f"baseline_{ground}"].values[rows])
    return stored(dataset, "distance", ground, metric)[rows][:, rows]


def stored(dataset: xr.Dataset, name: str, ground: str, metric: str) -> np.ndarray:
    """Read one ground and metric of a variable, without the cost of selecting its coordinates."""
    labels = {"ground": ground, "metric": metric}
    places = {}
    for dim, label in labels.items():
        known = dataset.variables[dim].values.tolist()
        if label not in known:
            raise InputError(f"{dim} must be one of {known}, not {label!r}.")
        places[dim] = known.index(label)
    return dataset.variables[name].isel(places).values


def loaded_if_small(dataset: xr.Dataset) -> xr.Dataset:
    """Read a small dataset at once, which is quicker than many lazy reads."""
    return dataset.compute() if dataset.nbytes < _SMALL_BYTES else dataset


def row_distances(features: np.ndarray) -> np.ndarray:
    """Return the Euclidean distances between rows, as float32.

    SciPy's `pdist` takes minutes on a large cohort, where one matrix product takes seconds.
    """
    centred = features - features.mean(axis=0, dtype=float)
    lengths, ones = np.vecdot(centred, centred), np.ones(len(centred))
    left = np.column_stack([-2 * centred, lengths, ones])
    right = np.column_stack([centred, ones, lengths])
    distances = np.empty((len(centred),) * 2, np.float32)
    for start in range(0, len(centred), _BAND):
        band, end = slice(start, start + _BAND), start + _BAND
        block = np.maximum(left[band] @ right[:end].T, 0, dtype=np.float32)
        own = np.tril(np.sqrt(block, out=block)[:, start:], -1)
        block[:, start:] = own + own.T
        distances[band, :end], distances[:start, band] = block, block[:, :start].T
    return distances


def submatrix(matrix: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return the distances among `rows`, which ascend. If they are all, that is `matrix` itself."""
    if len(rows) == len(matrix):
        return matrix
    return matrix.take(rows[:, None] * len(matrix) + rows)


def off_diagonal(matrix: np.ndarray) -> np.ndarray:
    """Return each pair's value once."""
    return matrix[np.tri(len(matrix), k=-1, dtype=bool)]


def is_constant(matrix: np.ndarray) -> bool:
    """Tell whether all pairs have one value, to rounding."""
    # Between two places of the diagonal lie as many values as the matrix has rows.
    values = matrix.ravel()[1:].reshape(len(matrix) - 1, -1)[:, :-1]
    return bool(values.min() >= (1 - ROUNDING) * values.max())


def mean_distances(matrix: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the groups that occur, and the mean distances between their members."""
    present, first, codes = np.unique(groups, return_index=True, return_inverse=True)
    if len(present) == len(groups):
        return present, matrix.take(first, axis=0).take(first, axis=1)
    average = sparse.csr_array((1 / np.bincount(codes)[codes], (codes, np.arange(len(codes)))))
    means = average @ (average @ matrix).T
    np.fill_diagonal(means, 0)
    return present, means


def spread_out(count: int, most: int) -> np.ndarray:
    """Return a fixed random choice of at most `most` indices below `count`, in order.

    Even steps would fall in with the cycle of classes and sessions.
    """
    if count <= most:
        return np.arange(count)
    return np.sort(np.random.default_rng(0).permutation(count)[:most])


def sample_of_groups(groups: np.ndarray, most: int) -> np.ndarray:
    """Return at most `most` rows, in order: those of a fixed random choice of whole groups."""
    rows = members(groups)
    chosen = spread_out(len(rows), max(2, most * len(rows) // len(groups)))
    kept = np.sort(np.concatenate([rows[group] for group in chosen]))
    return kept[spread_out(len(kept), most)]
