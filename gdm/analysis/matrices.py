"""Square distance matrices: checked, read from a dataset, and averaged over groups."""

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
    _refuse(matrix, ~np.isfinite(matrix), "finite")
    _refuse(matrix, matrix < 0, "0 or more")
    tolerance = 1e-3 * matrix.max()
    _refuse(matrix, np.abs(matrix - matrix.T) > tolerance, "symmetric")
    _refuse(matrix, np.diag(np.diag(matrix) > tolerance), "0 on the diagonal")
    return matrix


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
        grounds, metrics = dataset["ground"].values, dataset["metric"].values
        names = [(str(ground), str(metric)) for ground in grounds for metric in metrics]
    return names + [(name, BASELINE) for name in BASELINES if f"baseline_{name}" in dataset]


def distance_matrix(
    dataset: xr.Dataset, ground: str, metric: str, rows: np.ndarray | slice = slice(None)
) -> np.ndarray:
    """Read one of `distance_names` as a square matrix, between all dictionaries or only `rows`."""
    if metric == BASELINE:
        return row_distances(dataset[f"baseline_{ground}"].values[rows])
    return dataset["distance"].sel(ground=ground, metric=metric).values[rows][:, rows]


def loaded_if_small(dataset: xr.Dataset) -> xr.Dataset:
    """Read a small dataset at once, which is quicker than many lazy reads."""
    return dataset.compute() if dataset.nbytes < _SMALL_BYTES else dataset


def row_distances(features: np.ndarray) -> np.ndarray:
    """Return the Euclidean distances between rows, as float32.

    SciPy's `pdist` takes minutes on a large cohort, where one matrix product takes seconds.
    """
    centred = features - features.mean(axis=0, dtype=float)
    squares = centred @ centred.T
    lengths = np.diag(squares).copy()
    squares *= -2
    squares += lengths
    squares += lengths[:, None]
    return np.sqrt(np.maximum(squares, 0, out=squares), dtype=np.float32)


def off_diagonal(matrix: np.ndarray) -> np.ndarray:
    """Return each pair's value once."""
    return matrix[np.tri(len(matrix), k=-1, dtype=bool)]


def is_constant(matrix: np.ndarray) -> bool:
    """Tell whether all pairs have one value, to rounding."""
    values = off_diagonal(matrix)
    return bool(np.ptp(values) <= ROUNDING * values.max())


def averager(groups: np.ndarray) -> sparse.csr_array:
    """Return the (groups, rows) matrix that averages rows. Groups are 0, 1, ... with no gaps."""
    weights = 1 / np.bincount(groups)[groups]
    return sparse.csr_array((weights, (groups, np.arange(len(groups)))))


def mean_distances(matrix: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the groups that occur, and the mean distances between their members."""
    present, first, codes = np.unique(groups, return_index=True, return_inverse=True)
    if len(present) == len(groups):
        return present, matrix[np.ix_(first, first)]
    average = averager(codes)
    means = average @ (average @ matrix).T
    np.fill_diagonal(means, 0)
    return present, means


def spread_out(count: int, most: int) -> np.ndarray:
    """Return a fixed random choice of at most `most` indices below `count`, in order.

    Even steps would fall in with the cycle of classes and sessions.
    """
    return np.sort(np.random.default_rng(0).permutation(count)[:most])


def sample_of_groups(groups: np.ndarray, most: int) -> np.ndarray:
    """Return at most `most` rows, in order: those of a fixed random choice of whole groups."""
    rows = members(groups)
    chosen = spread_out(len(rows), max(2, most * len(rows) // len(groups)))
    kept = np.sort(np.concatenate([rows[group] for group in chosen]))
    return kept[spread_out(len(kept), most)]
