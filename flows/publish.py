"""From cached records to a dataset: blocks of dictionaries, then the rest and the root."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from gdm.flows.compare import distance_array
from gdm.flows.comparison import Comparison
from gdm.flows.contents import Contents
from gdm.flows.fits import Facts
from gdm.flows.recording_fits import LATENCY_QUANTILES
from gdm.flows.tasks import Task
from gdm.flows.versions import versions
from gdm.storage.cache import Entry, Record, read_records
from gdm.storage.objects import Objects
from gdm.storage.schema import FIT_COORDINATES, VARIABLES, block_rows, row_tiling
from gdm.storage.writing import Array, DatasetWriter, json_text

Columns = dict[str, np.ndarray]


def publish_task(objects: Objects, contents: Contents, shards: Sequence[Task]) -> Task:
    """Return the task that completes the dataset once the distance `shards` are written."""
    writer = DatasetWriter(objects, contents.dataset)
    [first] = read_records(objects, contents.entries[:1])
    arrays, rows = _row_arrays(contents, first)
    write = partial(_write_block, writer, arrays, contents.comparison)
    blocks = [
        Task(partial(write, at, contents.entries[at : at + rows]), (), "publish")
        for at in range(0, len(contents.ids), rows)
    ]
    halves = list(contents.halves.values())
    sample = Task(partial(_sample_variables, objects, contents.comparison, halves), (), "publish")
    if contents.comparison.planes:
        arrays = [*arrays, distance_array(contents)]
    attributes = {
        name: json_text(value) if isinstance(value, list | dict) else value
        for name, value in (contents.attributes | {"versions": versions()}).items()
    }
    commit = partial(_commit, writer, arrays, _coordinates(contents, arrays, first), attributes)
    return Task(commit, [sample, *blocks, *shards], "publish")


def _row_arrays(contents: Contents, first: Record) -> tuple[list[Array], int]:
    """Declare the variables along `dictionary`, and say how many rows a shard of them holds."""
    facts = list(map(Facts.of, contents.entries))
    longest = {"atom": max(fact.n_atoms for fact in facts)}
    if contents.plan.study.learn.curves:
        longest["iteration"] = max(1, *(fact.n_iter for fact in facts))
    shapes: dict[str, tuple[Any, ...]] = {
        name: tuple(map(longest.get, VARIABLES[name].dims[1:], first[name].shape))
        for name in VARIABLES
        if name in first
    }
    rows = block_rows(len(facts), sum(4 * math.prod(shape) for shape in shapes.values()))
    whole = {name: (len(facts), *shape) for name, shape in shapes.items()}
    return [
        Array(name, VARIABLES[name].dims, shape, tiling=row_tiling(shape, rows))
        for name, shape in whole.items()
    ], rows


def _coordinates(
    contents: Contents, arrays: list[Array], first: Record
) -> dict[str, tuple[str, np.ndarray]]:
    sizes = {
        dim: size for array in arrays for dim, size in zip(array.dims, array.shape, strict=True)
    }
    axes: dict[str, Sequence[Any]] = {
        "dictionary": contents.ids,
        "other": contents.ids,
        "ground": contents.comparison.settings.grounds,
        "metric": contents.comparison.settings.metrics,
        "quantile": LATENCY_QUANTILES,
        "measure": first.get("measures", "").split(),
        "iteration": range(1, 1 + sizes.get("iteration", 0)),
        "atom": range(sizes["atom"]),
        **contents.plan.axes,
    }
    coordinates = {dim: (dim, _column(values)) for dim, values in axes.items() if dim in sizes}
    if contents.halves:
        sampled = ["sampled", "other_sampled"] if "ground" in sizes else ["sampled"]
        coordinates |= {dim: (dim, _column(list(contents.halves))) for dim in sampled}
        coordinates["trial_time"] = ("trial_time", _column(axes["trial_time"]))
    return coordinates | {name: ("dictionary", _column(v)) for name, v in contents.labels.items()}


def _write_block(
    writer: DatasetWriter,
    arrays: list[Array],
    comparison: Comparison,
    start: int,
    entries: list[Entry],
) -> Columns:
    """Publish one shard of each variable, and return the block's coordinates."""
    records = read_records(writer.objects, entries)
    for array in arrays:
        values = np.full((len(records), *array.shape[1:]), np.nan, np.float32)
        for row, record in zip(values, records, strict=True):
            own = record[array.name]
            if array.dims[-1] == "iteration":
                row[...] = own[:, -1:]
            row[tuple(map(slice, own.shape))] = own
        if array.name == "baseline_covariance":
            values[...] = comparison.baseline(values)
        writer.write_shard(array, (start, *[0] * (values.ndim - 1)), values)
    described = [record | _described(entry) for record, entry in zip(records, entries, strict=True)]
    names = [name for name in FIT_COORDINATES if name in described[0]]
    return {name: _column([row[name] for row in described]) for name in names}


def _described(entry: Entry) -> dict[str, Any]:
    facts = Facts.of(entry)
    described = facts._asdict()
    if facts.fingerprint:
        return described | {"n_dropped": facts.n_dropped}
    return {name: described[name] for name in described.keys() - {"dropped", "fingerprint"}}


def _sample_variables(objects: Objects, comparison: Comparison, entries: list[Entry]) -> Columns:
    """Return what the dictionaries learned on halves of their trials show."""
    if not entries:
        return {}
    records = read_records(objects, entries)
    names = ("held_out", "half_covariance", "half_spectrum")
    variables = {name: np.array([record[name] for record in records], np.float32) for name in names}
    variables["half_covariance"][...] = comparison.baseline(variables["half_covariance"])
    variables["example_trial"] = records[0]["example_trial"]
    if comparison.planes:
        halves = [[record["halves"][half] for record in records] for half in (0, 1)]
        within = [comparison.distances(half) for half in halves]
        between = [comparison.distances([a], [b]) for a, b in zip(*halves, strict=True)]
        variables["half_distance"] = np.stack(within, axis=2)
        variables["noise_floor"] = np.concatenate(between, axis=2)[..., 0]
    return variables


def _commit(
    writer: DatasetWriter,
    arrays: list[Array],
    coordinates: dict[str, tuple[str, np.ndarray]],
    attributes: dict[str, Any],
    sample: Columns,
    *written: Columns | None,
) -> None:
    blocks = [columns for columns in written if columns]
    fitted = {name: ("dictionary", np.concatenate([b[name] for b in blocks])) for name in blocks[0]}
    writer.commit(arrays, sample, coordinates | fitted, attributes)


def _column(values: Sequence[Any]) -> np.ndarray:
    """Return numbers as they are, and anything that is or holds text as text of any length."""
    if any(isinstance(value, str) for value in values):
        return np.array([str(value) for value in values], dtype=np.dtypes.StringDType())
    return np.array(values)
