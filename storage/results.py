"""Finding and opening the results of a run."""

import json
import shlex
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from gdm.errors import InputError
from gdm.storage.objects import DamagedStoreError, Objects, StoreLocation, open_store
from gdm.storage.reading import open_dataset
from gdm.storage.runs import Output, Run, choose_run


class PartialResultWarning(UserWarning):
    """The run that made these results had failures."""


@dataclass(frozen=True)
class Variant:
    """One combination of a sweep's settings, with what was computed for it."""

    name: str
    where: dict[str, Any]
    dataset: xr.Dataset
    analysis: dict[str, Any] | None


def open_results(
    store: StoreLocation, where: Mapping[str, Any] | None = None, run: int | None = None
) -> xr.Dataset:
    """Open one variant of a study as a lazy dataset.

    `where` picks the variant by its settings, as in `{"learn.sparsity": 4}`, and `run` an earlier
    run by its number. If several variants match, a ValueError lists them. Opening a run in which
    some recordings failed gives a warning, and sets `attrs["status"]` to "partial".
    """
    objects, record, output, rest = _locate(store, where, run)
    dataset = _select_swept(open_dataset(objects, output.dataset), rest)
    return dataset.assign_attrs(run=record.number, status=record.status)


def open_analysis(
    store: StoreLocation, where: Mapping[str, Any] | None = None, run: int | None = None
) -> dict[str, Any]:
    """Return the clusters and statistics of one variant, chosen as in `open_results`."""
    objects, record, output, _ = _locate(store, where, run)
    if output.analysis is None:
        raise InputError(f"Run {record.number} of {objects.location} has no analysis.")
    return read_analysis(objects, output.analysis)


def open_variants(objects: Objects, run: Run) -> list[Variant]:
    return [
        Variant(
            output.name,
            output.where,
            open_dataset(objects, output.dataset),
            read_analysis(objects, output.analysis) if output.analysis else None,
        )
        for output in run.outputs
    ]


def read_analysis(objects: Objects, name: str) -> dict[str, Any]:
    try:
        return json.loads(objects.read(name))
    except ValueError as error:
        raise DamagedStoreError(f"{objects.url(name)} is damaged. Run the study again.") from error


def _locate(
    store: StoreLocation, where: Mapping[str, Any] | None, number: int | None
) -> tuple[Objects, Run, Output, dict[str, Any]]:
    """Return the chosen variant, and the part of `where` that did not pick among variants."""
    objects = open_store(store)
    run = choose_run(objects, number)
    if run.failures:
        first = run.failures[0]
        message = (
            f"Run {run.number} is partial: {len(run.failures)} failed, such as {first.what} "
            f"({first.reason}). `gdm status` lists them."
        )
        warnings.warn(message, PartialResultWarning, stacklevel=3)
    where = dict(where or {})
    swept = {key: where.pop(key) for key in run.outputs[0].where if key in where}
    matches = [o for o in run.outputs if all(_same(o.where[k], v) for k, v in swept.items())]
    if len(matches) != 1:
        problem = f"{len(matches)} variants match" if matches else "No variant matches"
        unswept = f" The variants do not differ in {', '.join(where)}." if where else ""
        choices = "".join(f"\n  {_as_choice(output.where)}" for output in run.outputs)
        raise InputError(f"{problem}.{unswept} Choose one, in Python or in a command:{choices}")
    return objects, run, matches[0], where


def _as_choice(where: dict[str, Any]) -> str:
    flags = (f"--where {shlex.quote(f'{key}={json.dumps(value)}')}" for key, value in where.items())
    return f"where={where}   {' '.join(flags)}"


def _select_swept(dataset: xr.Dataset, where: dict[str, Any]) -> xr.Dataset:
    """Apply settings that a synthetic study holds as coordinates, and check the fixed ones."""
    coordinates = json.loads(dataset.attrs.get("swept_settings", "{}"))
    settings = json.loads(dataset.attrs["settings"])
    for key, value in where.items():
        if key in coordinates:
            held = dataset[coordinates[key]].values
            keep = np.flatnonzero([_same(item, value) for item in held])
            if not keep.size:
                raise InputError(
                    f"No dictionary has {key} = {value!r}: {np.unique(held)} are held."
                )
            dataset = dataset.isel(dictionary=keep, other=keep, missing_dims="ignore")
            continue
        section, _, name = key.rpartition(".")
        table = settings.get(section, {}) if section else settings
        if name not in table:
            raise InputError(f"`where` names {key}, which is not a setting of these results.")
        if not _same(table[name], value):
            raise InputError(f"No variant has {key} = {value!r}: it is {table[name]!r}.")
    return dataset


def _same(stored: Any, wanted: Any) -> bool:
    """Compare as JSON does, where a tuple is a list and infinity is text."""
    if isinstance(wanted, list | tuple):
        return np.shape(stored) == np.shape(wanted) and all(map(_same, stored, wanted))
    return bool(stored == wanted or (stored == "Infinity" and wanted == float("inf")))
