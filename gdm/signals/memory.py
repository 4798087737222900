"""Epochs and arrays that are in memory, written out so that a study can read them."""

import csv
import hashlib
import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from gdm.arrays import as_signals
from gdm.errors import InputError
from gdm.sensors import recordings_in
from gdm.signals.arrays import as_labels
from gdm.signals.sessions import ONLY_SESSION


def save_recordings(
    data: Mapping[Any, Any], folder: str | os.PathLike[str], *, sfreq: float | None = None
) -> dict[str, Any]:
    """Write trials into a folder, and return the [recordings] table that reads them.

    A key of `data` is a subject, `(subject, session)` or `(subject, session, label)`; nested
    dictionaries mean the same. A value is MNE `Epochs`, an array of shape (n_trials, n_channels,
    n_times), a list of trials of unequal lengths, a tuple of one of those and its labels, or a list
    of `Epochs` to pool. `sfreq` is the sampling rate of arrays. Equal data gives equal bytes, and
    no value is rounded.
    """
    if not isinstance(data, Mapping) or not (entries := list(_entries(data, ()))):
        raise InputError("data must be a dictionary such as {(subject, session): epochs}")
    folder = Path(folder).absolute()
    folder.mkdir(parents=True, exist_ok=True)
    rows = {}
    for names, value in entries:
        stem = hashlib.sha256(json.dumps(names).encode()).hexdigest()[:20]
        for number, part in enumerate(recordings_in(value) or [value]):
            if (name := f"{stem}-{number}.npz") in rows:
                raise InputError(f"data has two entries for {names}")
            try:
                np.savez(folder / name, allow_pickle=False, **_variables(part, names[2:], sfreq))
            except ValueError as error:
                raise InputError(f"data for {'/'.join(names)}: {error}") from error
            rows[name] = [name, *names[:2]]
    with (folder / "manifest.csv").open("w", newline="", encoding="utf-8-sig") as file:
        csv.writer(file).writerows([["file", "subject", "session"], *sorted(rows.values())])
    return {"manifest": (folder / "manifest.csv").as_posix()}


def _entries(data: Mapping[Any, Any], above: tuple[str, ...]) -> Iterator[tuple[tuple, Any]]:
    for key, value in data.items():
        names = (*above, *map(str, key if isinstance(key, tuple) else [key]))
        if isinstance(value, Mapping):
            yield from _entries(value, names)
        elif not 1 <= len(names) <= 3 or not all(n and n == n.strip() for n in names):
            raise InputError(f"data has the key {names}; expected (subject, session, label)")
        else:
            yield (names if len(names) > 1 else (*names, ONLY_SESSION)), value


def _variables(value: Any, label: tuple[str, ...], sfreq: float | None) -> dict[str, Any]:
    labelled = isinstance(value, tuple) and len(value) == 2 and np.ndim(value[1]) == 1
    trials, labels = value if labelled else (value, None)
    variables = _from_epochs(trials) if hasattr(trials, "get_data") else _from_arrays(trials, sfreq)
    count = len(variables["data"])
    if label or labelled:
        variables["labels"] = np.array(label * count or as_labels(labels))
        if len(variables["labels"]) != count:
            raise InputError(f"there are {count} trials, but {len(variables['labels'])} labels")
    return variables


def _from_epochs(epochs: Any) -> dict[str, Any]:
    if not hasattr(epochs, "event_id"):
        raise InputError("it is not cut into trials; pass mne.Epochs, or save it and name the file")
    if not all(projector["active"] for projector in epochs.info["projs"]):
        epochs = epochs.copy().apply_proj(verbose="error")
    data = epochs.get_data(copy=False, verbose="error")  # This drops bad epochs from the events.
    names = {code: name for name, code in epochs.event_id.items()}
    return {
        "data": np.ascontiguousarray(data),
        "labels": np.array([names[code] for code in epochs.events[:, 2]]),
        "codes": epochs.events[:, 2].astype(np.int64),
        "sfreq": epochs.info["sfreq"],
        "tmin": epochs.tmin,
        "channels": np.array(epochs.ch_names),
        "types": np.array(epochs.get_channel_types()),
        "bad": np.isin(epochs.ch_names, epochs.info["bads"]),
        "positions": np.array([channel["loc"][:3] for channel in epochs.info["chs"]]),
    }


def _from_arrays(signals: Any, sfreq: float | None) -> dict[str, Any]:
    if recordings_in(signals):
        raise InputError("a list of Epochs takes its labels from their events")
    as_signals(signals)
    trials = [np.atleast_2d(trial) for trial in signals]
    lengths = np.array([trial.shape[1] for trial in trials], np.int64)
    data = np.zeros(
        (len(trials), len(trials[0]), lengths.max()), np.result_type(*{t.dtype for t in trials})
    )
    for row, trial in zip(data, trials, strict=True):
        row[:, : trial.shape[1]] = trial
    return {"data": data, "lengths": lengths} | ({"sfreq": float(sfreq)} if sfreq else {})
