"""Deleting what the last runs do not refer to."""

import re
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from gdm import locations
from gdm.errors import InputError, RunError
from gdm.storage import leases
from gdm.storage.cache import PACK_NAME
from gdm.storage.objects import Objects
from gdm.storage.runs import RUN_NAME, read_runs
from gdm.storage.schema import ROOT

# Only names that gdm gives are ever deleted, so users' own files in a store are safe.
_DATASET = re.compile(r"[\w.-]+-[0-9a-f]{16}\.zarr")
_LOOSE_OBJECTS = {
    "runs": RUN_NAME,
    "reports": re.compile(r"reports/run-\d+\.html"),
    "analysis": re.compile(r"analysis/[0-9a-f]{32}\.json"),
    "cache": PACK_NAME,
    "leases": leases.LEASE_NAME,
}


class Unused(NamedTuple):
    """A dataset or a single object, with the names to delete in a safe order."""

    name: str
    size: int
    objects: list[str]


def prune(objects: Objects, keep: int, confirm: Callable[[list[Unused]], bool]) -> list[Unused]:
    """Show `confirm` what the last `keep` runs with results do not need; delete it if it agrees."""
    if keep < 1:
        raise InputError(f"keep must be at least 1, not {keep}.")
    if not objects.list("runs"):
        raise InputError(f"The store {objects.location} has no runs.")
    with leases.lease(objects, "prune") as holder:
        live = leases.holders(objects, holder)
        if any(other.startswith("run") for other in live):
            raise RunError(
                "A run is in progress and may reuse anything in the store, so nothing was deleted. "
                f"A killed run's lease lapses after {leases.LIFETIME.seconds // 60} minutes."
            )
        unused = _unused(objects, keep, live)
        if not confirm(unused):
            return []
        for item in unused:
            objects.delete(item.objects)
        if not locations.is_remote(objects.location):
            _remove_remains(Path(objects.location), unused)
    return unused


def _remove_remains(store: Path, deleted: list[Unused]) -> None:
    """Remove what a listing hides: emptied folders, and the `name#1` files of cut-off writes."""
    for item in deleted:
        if _DATASET.fullmatch(item.name):
            shutil.rmtree(store / item.name, ignore_errors=True)
    for path in store.glob("cache/*.pack#*"):
        path.unlink(missing_ok=True)


def _unused(objects: Objects, keep: int, live: set[str]) -> list[Unused]:
    runs = read_runs(objects)
    kept = [run for run in runs if run.has_results][-keep:]
    if not kept:
        return []
    needed = {name for run in kept for name in [*run.packs, run.report]}
    needed |= {name for run in kept for o in run.outputs for name in (o.dataset, o.analysis)}
    # Later runs stay on record, so that no number is given twice.
    numbers = {run.number for run in runs if run.number >= kept[0].number}

    def is_needed(match: re.Match[str]) -> bool:
        fields = match.groupdict()
        kept_run = int(fields.get("number", 0)) in numbers
        return match[0] in needed or kept_run or fields.get("holder") in live

    # Records go first and a dataset's root before its shards, so no reader meets half of one.
    unused = [
        Unused(name, listed.size, [name])
        for folder, pattern in _LOOSE_OBJECTS.items()
        for name, listed in objects.list(folder).items()
        if (match := pattern.fullmatch(name)) and not is_needed(match)
    ]
    for dataset in filter(_DATASET.fullmatch, objects.folders()):
        if dataset not in needed:
            parts = objects.list(dataset)
            names = sorted(parts, key=lambda name: name != f"{dataset}/{ROOT}")
            unused.append(Unused(dataset, sum(part.size for part in parts.values()), names))
    return unused
