"""Slices, nearest neighbours and group means of stored distances, read a band at a time."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from gdm.errors import InputError
from gdm.messages import listing
from gdm.storage.schema import CHUNK_SIDE

Selection = Mapping[str, Any]


class Band(NamedTuple):
    """The distances from a few dictionaries to all the selected others."""

    ground: str
    metric: str
    rows: np.ndarray
    columns: np.ndarray
    values: np.ndarray


def list_distances(
    results: xr.Dataset, other: Selection | None = None, **select: Any
) -> pd.DataFrame:
    """Return one row for each selected pair of dictionaries, ground and metric.

    `select` picks grounds, metrics and dictionaries by their coordinates, each with one value or a
    list: `list_distances(results, subject="01", ground=["chordal", "spatial"])`. `other` picks the
    dictionaries on the other side of each pair; by default, all.
    """
    return pd.concat(pair_tables(results, None, other, select), ignore_index=True)


def nearest(
    results: xr.Dataset, count: int = 10, other: Selection | None = None, **select: Any
) -> pd.DataFrame:
    """Return each selected dictionary's `count` nearest others. Select as in `list_distances`."""
    return pd.concat(pair_tables(results, count, other, select), ignore_index=True)


def group_means(
    results: xr.Dataset, by: str, other: Selection | None = None, **select: Any
) -> pd.DataFrame:
    """Return the mean distance between each two values of the coordinate `by`, such as "subject".

    A dictionary's distance to itself is left out. The selection is as in `list_distances`.
    """
    codes, groups = pd.factorize(_coordinate(results, by), sort=True)
    totals: dict[tuple[str, str], np.ndarray] = {}
    for band in _bands(results, other, select):
        sums, pairs = totals.setdefault(band[:2], np.zeros((2, len(groups), len(groups))))
        for row, values in zip(band.rows, band.values, strict=True):
            distinct = band.columns != row
            sums[codes[row]] += np.bincount(codes[band.columns], values * distinct, len(groups))
            pairs[codes[row]] += np.bincount(codes[band.columns], distinct, len(groups))
    tables = []
    for (ground, metric), (sums, pairs) in totals.items():
        own, others = cells = np.nonzero(pairs)
        columns = {
            "ground": ground,
            "metric": metric,
            by: groups[own],
            f"other_{by}": groups[others],
        }
        means = {"pairs": pairs[cells].astype(int), "distance": sums[cells] / pairs[cells]}
        tables.append(pd.DataFrame(columns | means))
    return pd.concat(tables, ignore_index=True)


def pair_tables(
    results: xr.Dataset, count: int | None, other: Selection | None, select: Selection
) -> Iterator[pd.DataFrame]:
    """Yield `list_distances`, or with a count `nearest`, in pieces of bounded size."""
    if count is not None and count < 1:
        raise InputError(f"The count of neighbours must be at least 1, not {count}.")
    names = [name for name in ("subject", "session", "label") if name in results.coords]
    ids, labels = results["dictionary"].values, {name: results[name].values for name in names}
    for band in _bands(results, other, select):
        i, j, ranks = _all_pairs(band) if count is None else _nearest_pairs(band, count)
        rows, columns = band.rows[i], band.columns[j]
        yield pd.DataFrame(
            {"ground": band.ground, "metric": band.metric, "dictionary": ids[rows]}
            | {name: values[rows] for name, values in labels.items()}
            | ranks
            | {"other": ids[columns]}
            | {f"other_{name}": values[columns] for name, values in labels.items()}
            | {"distance": band.values[i, j]}
        )


def positions(results: xr.Dataset, select: Selection, dim: str = "dictionary") -> np.ndarray:
    """Return where along `dim` every selected coordinate has one of its wanted values."""
    chosen = np.ones(results.sizes[dim], bool)
    for name, wanted in select.items():
        held = _coordinate(results, name, dim)
        wanted = wanted if isinstance(wanted, list | tuple) else [wanted]
        matches = [_equal(held, value) for value in wanted]
        for value, match in zip(wanted, matches, strict=True):
            if not match.any():
                known = listing(list(map(str, pd.unique(held))))
                raise InputError(f"There is no {name} {value!r}. The results have {known}.")
        chosen &= np.any(matches, axis=0)
    if not chosen.any():
        raise InputError(f"No dictionary matches all of {dict(select)}.")
    return np.flatnonzero(chosen)


def _equal(held: np.ndarray, value: Any) -> np.ndarray:
    """Compare, reading text from the command line as the coordinate's own type."""
    if held.dtype.kind == "O":
        return held == str(value)
    if isinstance(value, str):
        value = {"true": 1, "false": 0}.get(value.lower(), pd.to_numeric(value, errors="coerce"))
    return held == value


def _coordinate(results: xr.Dataset, name: str, dim: str = "dictionary") -> np.ndarray:
    known = [str(key) for key, values in results.coords.items() if values.dims == (dim,)]
    if name not in known:
        raise InputError(
            f"The results have no coordinate {name!r}. They have {listing(known, 40)}."
        )
    return results[name].values


def _bands(results: xr.Dataset, other: Selection | None, select: Selection) -> Iterator[Band]:
    if "distance" not in results:
        raise InputError("These results have no distances: the study's compare.grounds is empty.")
    if not results.indexes["other"].equals(results.indexes["dictionary"]):
        raise InputError(
            "`other` and `dictionary` differ. Pass the selection, not a selected dataset."
        )
    select = dict(select)
    grounds, metrics = (
        positions(results, {dim: select.pop(dim)} if dim in select else {}, dim)
        for dim in ("ground", "metric")
    )
    rows, columns = positions(results, select), positions(results, other or {})
    bands = np.split(rows, 1 + np.flatnonzero(np.diff(rows // CHUNK_SIDE)))
    for ground in grounds:
        for metric in metrics:
            matrix = results["distance"].variable[ground, metric]
            names = results["ground"].values[ground], results["metric"].values[metric]
            for band in bands:
                yield Band(*names, band, columns, matrix[_index(band), _index(columns)].values)


def _index(chosen: np.ndarray) -> np.ndarray | slice:
    """Zarr reads a slice much faster than the same positions listed."""
    whole = chosen[-1] - chosen[0] + 1 == len(chosen)
    return slice(chosen[0], chosen[-1] + 1) if whole else chosen


def _all_pairs(band: Band) -> tuple[np.ndarray, np.ndarray, dict[str, np.ndarray]]:
    i, j = np.indices(band.values.shape).reshape(2, -1)
    return i, j, {}


def _nearest_pairs(band: Band, count: int) -> tuple[np.ndarray, np.ndarray, dict[str, np.ndarray]]:
    # NaN sorts last, which puts each dictionary itself behind all its neighbours.
    values = np.where(band.rows[:, None] == band.columns, np.nan, band.values)
    order = np.argsort(values, axis=1, kind="stable")[:, :count]
    i, rank = np.nonzero(~np.isnan(np.take_along_axis(values, order, axis=1)))
    return i, order[i, rank], {"neighbour": rank + 1}
