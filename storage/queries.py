"""Slices, nearest neighbours and group means of stored distances, read a band at a time."""

from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np
import pandas as pd
import xarray as xr

from gdm.analysis.ranking import smallest
from gdm.errors import InputError
from gdm.messages import listing
from gdm.storage.schema import CHUNK_SIDE

Selection = Mapping[str, Any]

# Each read costs some milliseconds, whatever its size.
_BAND_VALUES = 2**20


class Band(NamedTuple):
    """The distances from a few dictionaries to all the selected others, placed by position."""

    ground: int
    metric: int
    rows: np.ndarray
    columns: np.ndarray
    values: np.ndarray


class Pairs(NamedTuple):
    """Some of a band's distances, each with its positions and its rank among neighbours, if any."""

    ground: np.ndarray
    metric: np.ndarray
    row: np.ndarray
    neighbour: np.ndarray
    column: np.ndarray
    distance: np.ndarray


def list_distances(
    results: xr.Dataset, other: Selection | None = None, **select: Any
) -> pd.DataFrame:
    """Return one row for each selected pair of dictionaries, ground and metric.

    `select` picks grounds, metrics and dictionaries by their coordinates, each with one value or a
    list: `list_distances(results, subject="01", ground=["chordal", "spatial"])`. `other` picks the
    dictionaries on the other side of each pair; by default, all. Labels are ordered categoricals,
    which keeps a row to about 20 bytes.
    """
    return _table(results, _pairs(results, None, other, select), ranked=False)


def nearest(
    results: xr.Dataset, count: int = 10, other: Selection | None = None, **select: Any
) -> pd.DataFrame:
    """Return each selected dictionary's `count` nearest others. Select as in `list_distances`."""
    return _table(results, _pairs(results, count, other, select), ranked=True)


def group_means(
    results: xr.Dataset, by: str, other: Selection | None = None, **select: Any
) -> pd.DataFrame:
    """Return the mean distance between each two values of the coordinate `by`, such as "subject".

    A dictionary's distance to itself is left out. The selection is as in `list_distances`.
    """
    codes, groups = pd.factorize(_coordinate(results, by), sort=True)
    totals: dict[tuple[int, int], np.ndarray] = {}
    for band in _bands(results, other, select):
        if band[:2] not in totals:
            totals[band[:2]] = np.zeros((2, len(groups), len(groups)))
        sums, pairs = totals[band[:2]]
        own, others = codes[band.rows], codes[band.columns]
        selves = band.rows[:, None] == band.columns
        values = np.where(selves, 0, band.values)
        counts = np.bincount(others, minlength=len(groups))
        for group, size in zip(*np.unique(own, return_counts=True), strict=True):
            by_column = values[own == group].sum(axis=0, dtype=float)
            sums[group] += np.bincount(others, by_column, len(groups))
            pairs[group] += size * counts
        np.subtract.at(pairs, (own, own), selves.any(axis=1))
    tables = []
    for (ground, metric), (sums, pairs) in totals.items():
        own, others = cells = np.nonzero(pairs)
        columns = {
            "ground": _labels(results, "ground").take(np.full(len(own), ground)),
            "metric": _labels(results, "metric").take(np.full(len(own), metric)),
            by: pd.Index(groups).take(own),
            f"other_{by}": pd.Index(groups).take(others),
        }
        means = {"pairs": pairs[cells].astype(int), "distance": sums[cells] / pairs[cells]}
        tables.append(pd.DataFrame(columns | means, copy=False))
    return pd.concat(tables, ignore_index=True)


def pair_tables(
    results: xr.Dataset, count: int | None, other: Selection | None, select: Selection
) -> Iterator[pd.DataFrame]:
    """Yield `list_distances`, or with a count `nearest`, in pieces of bounded size."""
    for pairs in _pairs(results, count, other, select):
        yield _table(results, [pairs], ranked=count is not None)


def _pairs(
    results: xr.Dataset, count: int | None, other: Selection | None, select: Selection
) -> Iterator[Pairs]:
    if count is not None and count < 1:
        raise InputError(f"The count of neighbours must be at least 1, not {count}.")
    for band in _bands(results, other, select):
        pairs = _all_pairs(band) if count is None else _nearest_pairs(band, count)
        yield Pairs(*(np.full(len(pairs[0]), place, np.int16) for place in band[:2]), *pairs)


def _table(results: xr.Dataset, parts: Iterable[Pairs], ranked: bool) -> pd.DataFrame:
    pairs = Pairs(*map(np.concatenate, zip(*parts, strict=True)))
    names = [name for name in ("subject", "session", "label") if name in results.coords]
    column = partial(_labels if ranked else _categories, results)
    ids, labels = column("dictionary"), {name: column(name) for name in names}
    return pd.DataFrame(
        {name: column(name)[getattr(pairs, name)] for name in ("ground", "metric")}
        | {"dictionary": ids[pairs.row]}
        | {name: values[pairs.row] for name, values in labels.items()}
        | ({"neighbour": pairs.neighbour} if ranked else {})
        | {"other": ids[pairs.column]}
        | {f"other_{name}": values[pairs.column] for name, values in labels.items()}
        | {"distance": pairs.distance},
        copy=False,
    )


def _labels(results: xr.Dataset, name: str) -> Any:
    """Return a coordinate as pandas holds it, or it would inspect every cell of a table."""
    return pd.Series(results.variables[name].values).array


def _categories(results: xr.Dataset, name: str) -> pd.Categorical:
    return pd.Categorical(results.variables[name].values, ordered=True)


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
        return (held == str(value)) | (held == normalize("NFC", str(value)))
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
    height = CHUNK_SIDE * (1 + _BAND_VALUES // (CHUNK_SIDE * results.sizes["other"]))
    bands = np.split(rows, 1 + np.flatnonzero(np.diff(rows // height)))
    for ground in grounds:
        for metric in metrics:
            matrix = results["distance"].variable[ground, metric]
            for band in bands:
                yield Band(
                    ground, metric, band, columns, matrix[_index(band), _index(columns)].values
                )


def _index(chosen: np.ndarray) -> np.ndarray | slice:
    """Zarr reads a slice much faster than the same positions listed."""
    whole = chosen[-1] - chosen[0] + 1 == len(chosen)
    return slice(chosen[0], chosen[-1] + 1) if whole else chosen


def _all_pairs(band: Band) -> tuple[np.ndarray, ...]:
    rows, columns = band.rows.repeat(len(band.columns)), np.tile(band.columns, len(band.rows))
    return rows, np.empty(0, int), columns, band.values.ravel()


def _nearest_pairs(band: Band, count: int) -> tuple[np.ndarray, ...]:
    order = smallest(np.fmin(band.values, np.inf), count + 1)  # One may be the dictionary itself.
    values = np.take_along_axis(band.values, order, axis=1)
    real = (band.columns[order] != band.rows[:, None]) & ~np.isnan(values)
    ranks = real.cumsum(axis=1)
    kept = np.nonzero(real & (ranks <= count))
    return band.rows[kept[0]], ranks[kept], band.columns[order[kept]], values[kept]
