"""A recording from an array file's variables: signals, labels, channel names and rate."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from gdm.errors import InputError
from gdm.messages import listing
from gdm.signals import channels
from gdm.signals.arrays import (
    as_labels,
    choose,
    find_variable,
    is_numeric,
    read_variables,
    signals_key,
)
from gdm.signals.recording import Recording
from gdm.signals.settings import Recordings

AXES = ("trial", "channel", "time")
# Usual names of variables, the likelier first.
_LABELS = ("labels", "label", "y", "classlabel", "y_train")
_RATES = (
    *("sfreq", "srate", "fs", "fsample", "sr", "sample_rate", "sampling_rate"),
    *("sampling_freq", "sampling_frequency"),
)
_NAMES = (
    *("channels", "ch_names", "channel_names", "chan_names", "ch_labels", "channel_labels"),
    *("chan_labels", "chans", "clab", "electrodes", "chanlocs.labels"),
)


@dataclass
class Contents:
    """A file's signals, and the labels and channel names that come with them, if any."""

    signals: Any
    variables: dict[str, Any]
    labels_key: str | None
    names_key: str | None

    @property
    def labels(self) -> list[str]:
        return as_labels(self.variables[self.labels_key]) if self.labels_key else []

    @property
    def names(self) -> list[str]:
        return as_labels(self.variables[self.names_key]) if self.names_key else []


def find_contents(variables: dict[str, Any], path: Path, key: str | None = None) -> Contents:
    """Tell what is what among a file's variables. Raises InputError if the signals are unclear."""
    key = signals_key(variables, key, path)
    signals, struct = variables[key], key.removesuffix("trial")
    if key.endswith("trial") and {f"{struct}time", f"{struct}label"} <= variables.keys():
        variables = _from_fieldtrip(variables, struct)
    names_key = find_variable({n: v for n, v in variables.items() if _is_text(v)}, _NAMES)
    labels_key = find_variable({n: v for n, v in variables.items() if n != names_key}, _LABELS)
    if labels_key and not names_key and _are_electrodes(variables[labels_key]):
        return Contents(signals, variables, None, labels_key)
    return Contents(signals, variables, labels_key, names_key)


def _are_electrodes(labels: Any) -> bool:
    """Some call the channels' names labels. Classes such as T1 and T2 would recur."""
    from gdm.signals.positions import standard_spellings

    names = [channels.key(name) for name in as_labels(labels)] if _is_text(labels) else []
    is_unique = len(set(names)) == len(names) > 2
    return is_unique and 2 * sum(name in standard_spellings() for name in names) > len(names)


def _from_fieldtrip(variables: dict[str, Any], struct: str) -> dict[str, Any]:
    """FieldTrip's `label` names the channels, and the first column of `trialinfo` the classes."""
    own = {n: v for n, v in variables.items() if "." not in n.removeprefix(struct)}
    times = own[f"{struct}time"]
    times = times if isinstance(times, list) else [times]
    own["channels"] = own.pop(f"{struct}label")
    # Differences of times are inexact, and every file must come out with the same rate.
    own["sfreq"] = own.get(f"{struct}fsample") or round(1 / np.diff(times[0]).mean(), 4)
    if np.ptp([time[0] for time in times]) < 0.5 / own["sfreq"]:
        own["tmin"] = times[0][0]
    if np.size(info := own.get(f"{struct}trialinfo", [])):
        trials = own[f"{struct}trial"]
        count = len(trials) if isinstance(trials, list) or trials.ndim == 3 else 1
        own["labels"] = np.reshape(info, (count, -1))[:, 0]
    return own


def _is_text(value: Any) -> bool:
    items = value if isinstance(value, list) else np.ravel(value)
    return len(items) > 0 and all(isinstance(item, str | bytes) for item in items)


def read_recording(path: Path, recordings: Recordings) -> Recording:
    """Read trials or one continuous signal, with what the file says about them."""
    import mne

    contents = find_contents(read_variables(path), path, recordings.key)
    variables, trials = contents.variables, _as_trials(contents.signals, recordings.axes)
    if "lengths" in variables and len(variables["lengths"]) == len(trials):
        trials = [trial[:, :n] for trial, n in zip(trials, variables["lengths"], strict=True)]
    info = _info(contents, trials, recordings)
    if recordings.axes and "trial" not in recordings.axes:
        return Recording(info, mne.io.RawArray(trials[0], info, copy="auto"), is_array=True)
    start = float(np.squeeze(variables.get("tmin", 0)))
    recording = Recording(info, trials=trials, trial_start=start, is_array=True)
    key = None if recordings.labels else recordings.labels_key or contents.labels_key
    recording.trial_labels = [()] * len(trials)
    if key:
        names = [choose(variables, key, (), path), *variables.keys() & {"codes"}]
        spellings = [as_labels(variables[name]) for name in names]
        check_label_count(recording, len(spellings[0]), f"'{key}'")
        recording.trial_labels = list(zip(*spellings, strict=True))
    return recording


def check_label_count(recording: Recording, count: int, source: str) -> None:
    """Raise InputError unless there is one label for each trial."""
    if count != len(recording.trials):
        hint = _axes_hint(recording.trials, count) if recording.is_array else ""
        raise InputError(
            f"it has {len(recording.trials)} trials, but {source} has {count} labels{hint}"
        )


def _axes_hint(trials: list[np.ndarray], count: int) -> str:
    if count not in (len(trials), *trials[0].shape):
        return ""
    return f"; another axis has that length, so set axes to the array's order of {listing(AXES)}"


def _as_trials(signals: Any, given: list | None) -> list[np.ndarray]:
    """Return (channels, times) views."""
    if isinstance(signals, list):
        inner = [axis for axis in given or AXES if axis != "trial"]
        trials = [_as_trials(a, inner if a.ndim > 1 else ["time"])[0] for a in signals]
        if len(counts := {len(trial) for trial in trials}) > 1:
            raise InputError(f"its trials have {listing(sorted(counts))} channels; check axes")
        return trials
    axes = given or (["trial", "time"] if signals.ndim == 2 else list(AXES))
    if signals.ndim != len(axes) or not signals.size:
        raise InputError(f"its array has shape {signals.shape}, but axes are {listing(axes)}")
    absent = [axis for axis in AXES if axis not in axes]
    whole = signals.reshape(signals.shape + (1,) * len(absent))
    return list(np.asarray(whole).transpose([[*axes, *absent].index(axis) for axis in AXES]))


def _rate(variables: dict[str, Any]) -> float:
    if not (name := find_variable(variables, _RATES)):
        return 1.0
    rates = np.unique(variables[name])
    if not (is_numeric(rates) and len(rates) == 1 and 0 < rates[0] < np.inf):
        raise InputError(f"its rate '{name}' is not one positive number; set sfreq")
    return float(rates[0])


def _info(contents: Contents, trials: list[np.ndarray], recordings: Recordings) -> Any:
    import mne

    variables, names, n_channels = contents.variables, contents.names, len(trials[0])
    sfreq = recordings.sfreq or _rate(variables)
    if names and len(names) != n_channels and not recordings.channel_names:
        raise InputError(
            f"it has {n_channels} channels, but '{contents.names_key}' has {len(names)} names"
            + (_axes_hint(trials, len(names)) or "; name them with channel_names")
        )
    own = {
        name: variables[name]
        for name in ("channels", "types", "bad", "positions")
        if np.shape(variables.get(name, 0))[:1] == (n_channels,)
    }
    if len(names) != n_channels:
        names = as_labels(own.get("channels", np.arange(1, n_channels + 1)))
    info = mne.create_info(names, sfreq, as_labels(own.get("types", ["misc"] * n_channels)))
    info["bads"] = [name for name, bad in zip(names, own.get("bad", ()), strict=False) if bad]
    for channel, position in zip(info["chs"], own.get("positions", ()), strict=False):
        channel["loc"][:3] = position
    return info
