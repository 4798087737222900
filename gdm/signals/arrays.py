"""Arrays in .npy, .npz and .mat files. Nothing is ever unpickled."""

import os
import re
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from gdm.errors import InputError
from gdm.messages import listing
from gdm.signals import channels
from gdm.signals.recording import Recording
from gdm.signals.settings import Recordings

SUFFIXES = (".npy", ".npz", ".mat")
AXES = ("trial", "channel", "time")
# Usual names of variables, the likelier first. Letter case and underscores do not count.
_SIGNALS = ("atoms", "signals", "trials", "data", "x", "trial")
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


def read_array(path: str | os.PathLike[str], key: str | None = None) -> Any:
    """Return the numeric array in a .npy, .npz or .mat file; a list of them for a cell array.

    Without `key`, it is the only matrix in the file, or the one named atoms, signals, trials,
    data or X. A field of a MATLAB struct is `struct.field`. Raises InputError otherwise.
    """
    variables = read_variables(Path(path))
    return variables[_signals_key(variables, key, Path(path))]


def read_variables(path: Path) -> dict[str, Any]:
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        raise InputError(f"{path} is none of {listing(SUFFIXES)}")
    try:
        with warnings.catch_warnings(action="ignore"):
            return _read_matlab(path) if suffix == ".mat" else _read_numpy(path)
    except MemoryError:
        raise
    except Exception as error:  # A damaged file can raise nearly anything.
        reason = "it is damaged, or holds Python objects" if "pickle" in str(error) else error
        raise InputError(f"cannot read {path}: {reason}") from error


def _read_numpy(path: Path) -> dict[str, Any]:
    loaded = np.load(path, mmap_mode="r", allow_pickle=False)
    if isinstance(loaded, np.ndarray):
        return {"data": np.asarray(loaded)}
    with loaded:
        return dict(loaded)


def _read_matlab(path: Path) -> dict[str, Any]:
    import pymatreader
    import scipy.io

    variables = dict(_flatten(pymatreader.read_mat(path)))
    # pymatreader drops axes of length one, which tell one trial or channel from none.
    for name, shape in _matlab_shapes(path, scipy.io.matlab.matfile_version(path)[0]).items():
        if len(shape) == 3 and _is_numeric(variables.get(name)):
            variables[name] = np.reshape(variables[name], shape)
    return variables


def _matlab_shapes(path: Path, version: int) -> dict[str, tuple[int, ...]]:
    import h5py
    import scipy.io

    if version < 2:
        return {name: shape for name, shape, _ in scipy.io.whosmat(path)}
    with h5py.File(path) as file:
        return {name: getattr(item, "shape", ())[::-1] for name, item in file.items()}


def _flatten(struct: dict[str, Any], prefix: str = "") -> Any:
    for name, value in struct.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{name}.")
        elif not name.startswith("__"):
            yield prefix + name, value


def choose(variables: dict[str, Any], key: str | None, usual: tuple[str, ...], path: Path) -> str:
    """Return the name of the variable that was asked for, is the only one, or has a usual name."""
    if key is None:
        key = next(iter(variables)) if len(variables) == 1 else _find(variables, usual)
        if key is None:
            raise InputError(f"{path.name} holds {listing(variables)}; give the key of one")
    if key not in variables:
        raise InputError(f"{path.name} has no variable '{key}'; it has {listing(variables)}")
    return key


def _find(variables: dict[str, Any], usual: tuple[str, ...]) -> str | None:
    """The outermost wins, since inner structs tell of the past, such as the rate at recording."""
    found = [
        name
        for ending in usual
        for name in variables
        if f".{name}".casefold().replace("_", "").endswith(f".{ending}".replace("_", ""))
    ]
    return min(found, key=lambda name: name.count("."), default=None)


def _is_numeric(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.dtype.kind in "iuf"


def _is_cell(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(map(_is_numeric, value))


def _is_text(value: Any) -> bool:
    items = value if isinstance(value, list) else np.ravel(value)
    return len(items) > 0 and all(isinstance(item, str | bytes) for item in items)


def matrices(variables: dict[str, Any]) -> dict[str, Any]:
    """Return the variables that could be signals."""
    return {n: v for n, v in variables.items() if _is_cell(v) or (_is_numeric(v) and v.ndim > 1)}


def _signals_key(variables: dict[str, Any], key: str | None, path: Path) -> str:
    key = choose(variables if key else matrices(variables) or variables, key, _SIGNALS, path)
    if not (_is_numeric(variables[key]) or _is_cell(variables[key])):
        raise InputError(f"{path.name} does not hold real numbers")
    return key


def find_contents(variables: dict[str, Any], path: Path, key: str | None = None) -> Contents:
    """Tell what is what among a file's variables. Raises InputError if the signals are unclear."""
    key = _signals_key(variables, key, path)
    signals, struct = variables[key], key.removesuffix("trial")
    if key.endswith("trial") and {f"{struct}time", f"{struct}label"} <= variables.keys():
        variables = _from_fieldtrip(variables, struct)
    names_key = _find({n: v for n, v in variables.items() if _is_text(v)}, _NAMES)
    labels_key = _find({n: v for n, v in variables.items() if n != names_key}, _LABELS)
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


def label_text(label: Any) -> str:
    """Return a label as text, a whole number without its decimals."""
    text = label.decode() if isinstance(label, bytes) else str(label)
    whole = re.fullmatch(r"-?\d+(\.\d*(e\+\d\d)?|e\+\d\d)", text) and float(text).is_integer()
    return str(int(float(text))) if whole else text.strip()


def as_labels(vector: Any) -> list[str]:
    """Return labels as text. A row with a single 1 among zeros stands for that column's index."""
    rows = np.squeeze(vector)
    is_binary = rows.ndim == 2 and rows.dtype.kind in "biuf" and np.isin(rows, (0, 1)).all()
    if is_binary and (rows.sum(axis=1) == 1).all():
        vector = rows.argmax(axis=1)
    elif rows.ndim > 1:
        raise InputError(f"labels must be a vector; got shape {np.shape(vector)}")
    return [label_text(label) for label in np.ravel(vector).tolist()]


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
    if not (name := _find(variables, _RATES)):
        return 1.0
    rates = np.unique(variables[name])
    if not (_is_numeric(rates) and len(rates) == 1 and 0 < rates[0] < np.inf):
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
