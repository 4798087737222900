"""Ranking a new dictionary, or those of a new recording, against a stored cohort."""

import json
import os
import warnings
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from gdm.arrays import as_atoms
from gdm.errors import InputError
from gdm.flows.comparison import Comparison
from gdm.flows.fits import seed_of
from gdm.flows.recording_plan import recipe_for
from gdm.flows.study import Compare, Study
from gdm.messages import listing
from gdm.metrics.subspaces import atom_ranks
from gdm.signals import patterns
from gdm.signals.deficits import absent_directions, directions_to_leave_out
from gdm.signals.layout import Layout
from gdm.signals.sessions import Session, find_sessions
from gdm.storage.cache import Record
from gdm.storage.queries import Selection, positions

if TYPE_CHECKING:
    from gdm.signals.trials import SessionTrials

BAND_BYTES = 2**26


def rank_dictionary(
    results: xr.Dataset,
    atoms: Any,
    usage: Any = None,
    count: int | None = None,
    other: Selection | None = None,
    **select: Any,
) -> pd.DataFrame:
    """Return the stored dictionaries by their distance from `atoms`, nearest first.

    Distances are measured as the study measured its own. `usage` weighs the atoms if the study
    did; the default is equal weights. `count` keeps the nearest few, `other` picks among the stored
    dictionaries by their coordinates, and `ground=` and `metric=` replace the study's.
    """
    atoms = as_atoms(atoms)
    own, stored = len(atoms[0]), results.sizes["channel"]
    if own != stored:
        raise InputError(f"The atoms have {own} channels, and the stored ones have {stored}.")
    new = {"atoms": atoms, "usage": np.ones(len(atoms)) if usage is None else usage}
    return _rank(results, {"new": new}, count, other, _comparison(results, select))


def rank_recording(
    results: xr.Dataset,
    path: str | os.PathLike[str],
    recordings: Mapping[str, Any] | None = None,
    count: int | None = None,
    other: Selection | None = None,
    **select: Any,
) -> pd.DataFrame:
    """Learn each class of a new recording as the study did, and rank as `rank_dictionary` does.

    `recordings` gives further [recordings] settings, such as `{"events": "new-eve.fif"}`, which is
    needed if the study had event files. For a study of a BIDS tree, a file in one brings its
    sidecars. Where classes depend on a field, write it in the path: "S110R{run}.edf". A channel
    that is bad or missing raises InputError, unless the study interpolates. Dropped trials and
    other notes are warnings.
    """
    from gdm.signals.trials import load_trials

    study, layout, session = _as_in_the_study(results, os.fspath(path), recordings or {})
    assert study.recordings
    loaded = load_trials(session, study.recordings, study.preprocess, layout)
    if loaded.interpolated:
        names = listing(layout.channels[index] for index in loaded.interpolated)
        if study.preprocess.bad_channels != "interpolate":
            raise InputError(f"{path} lacks channels, or marks them bad: {names}.")
        loaded.notes.append(f"Channels interpolated: {names}.")
    for label, reasons in loaded.dropped.items():
        loaded.notes += [f"Trials of {label} dropped ({why}): {n}." for why, n in reasons.items()]
    for note in loaded.notes:
        warnings.warn(note, stacklevel=2)
    learned = {}
    for label, trials in loaded.trials.items():
        if len(trials):
            learner = recipe_for(study, layout).learner(seed_of(study.seed, label)).fit(trials)
            learned[label] = {"atoms": learner.atoms_, "usage": learner.usage_}
    if not learned:
        raise InputError(f"{path} has no trial of the classes {', '.join(layout.labels)}.")
    comparison = _admitting(_comparison(results, select), learned, loaded, study.preprocess.whiten)
    return _rank(results, learned, count, other, comparison)


def _as_in_the_study(
    results: xr.Dataset, location: str, recordings: Mapping[str, Any]
) -> tuple[Study, Layout, Session]:
    if "layout" not in results.attrs:
        raise InputError("A recording can be ranked only against a study of recordings.")
    settings, layout = json.loads(results.attrs["settings"]), json.loads(results.attrs["layout"])
    sides = json.loads(results.attrs.get("side_files", "[]"))
    path = Path(os.path.normpath(Path(location).absolute()))
    trees = (up for up in path.parents if (up / "dataset_description.json").exists())
    root = next(trees, None) if "bids" in sides and path.name.startswith("sub-") else None
    if root:
        source = {"bids": root.as_posix()}
    elif lacking := sorted({*sides} - {"bids", *recordings}):
        raise InputError(
            f"The study's recordings have {lacking[0]} files, so name this one's too, "
            f"with --{lacking[0]} or `recordings`."
        )
    else:
        source = {"files": patterns.escape(location) if path.exists() else location}
    settings["recordings"] |= source | dict(recordings)
    study = Study.model_validate(settings)
    assert study.recordings
    sessions = find_sessions(study.recordings)
    if root:
        parts = ((s, part) for s in sessions for part in s.parts if Path(part.location) == path)
        sessions = [replace(session, parts=(part,)) for session, part in parts]
    if len(sessions) != 1:
        raise InputError(f"{location} matches {len(sessions)} sessions; name one.")
    return study, Layout.model_validate(layout), sessions[0]


def _admitting(
    comparison: Comparison, new: dict[str, Record], loaded: "SessionTrials", whitened: bool
) -> Comparison:
    """Treat the cohort as a run would if it held this recording, with any directions it lacks."""
    if comparison.rank is None:
        return comparison
    ranks = [atom_ranks(record["atoms"].astype(np.float32)).min() for record in new.values()]
    rank = int(min(comparison.rank, *ranks))
    every_trial = (trial for trials in loaded.trials.values() for trial in trials)
    absent = absent_directions(every_trial) if loaded.interpolated else None
    if absent is None:
        return replace(comparison, rank=rank)
    own = directions_to_leave_out([absent, absent[:0]], [loaded.interpolated, ()], whitened)
    rows = np.array([*comparison.left_out, *own]).reshape(-1, absent.shape[1])
    _, sizes, directions = np.linalg.svd(rows, full_matrices=False)
    return replace(comparison, rank=rank, left_out=directions[sizes**2 > 0.5].tolist())


def _rank(
    results: xr.Dataset,
    new: dict[str, Record],
    count: int | None,
    other: Selection | None,
    comparison: Comparison,
) -> pd.DataFrame:
    chosen = positions(results, other or {})
    bands = np.array_split(chosen, 1 + results["atoms"].nbytes // BAND_BYTES)
    parts = [
        comparison.distances(list(new.values()), _records(results, band))
        for band in bands
        if band.size
    ]
    values = np.concatenate(parts, axis=-1).reshape(len(comparison.planes), len(new), -1)
    names = [name for name in ("subject", "session", "label") if name in results.coords]
    others = {"other": results["dictionary"].values[chosen]}
    others |= {f"other_{name}": results[name].values[chosen] for name in names}
    tables = []
    for (ground, metric), matrix in zip(comparison.planes, values, strict=True):
        for name, row in zip(new, matrix, strict=True):
            own = {"ground": ground, "metric": metric, "dictionary": name}
            table = pd.DataFrame(own | others | {"distance": row})
            table = table.sort_values("distance", kind="stable")[:count]
            table.insert(len(own), "neighbour", range(1, len(table) + 1))
            tables.append(table)
    return pd.concat(tables, ignore_index=True)


def _comparison(results: xr.Dataset, select: Selection) -> Comparison:
    table = json.loads(results.attrs["settings"])["compare"]
    for name, wanted in select.items():
        if name not in ("ground", "metric"):
            raise InputError(f"Select the stored dictionaries through `other`, not by {name}.")
        table[f"{name}s"] = [wanted] if isinstance(wanted, str) else wanted
    settings = Compare.model_validate(table)
    if not settings.grounds:
        raise InputError("The study compared nothing, so name a ground.")
    rank = None if settings.rank == "full" else results.attrs["rank"]
    return Comparison(settings, rank, json.loads(results.attrs.get("left_out", "[]")))


def _records(results: xr.Dataset, band: np.ndarray) -> list[Record]:
    atoms, usage = (results[name].variable[band].values for name in ("atoms", "usage"))
    present = ~np.isnan(usage)
    return [{"atoms": atoms[i, kept], "usage": usage[i, kept]} for i, kept in enumerate(present)]
