"""Arrays in .npy, .npz and .mat files. Nothing is ever unpickled."""

import os
import re
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from gdm.errors import InputError
from gdm.messages import listing
from gdm.signals.recording import Recording
from gdm.signals.settings import Recordings

SUFFIXES = (".npy", ".npz", ".mat")
AXES = ("trial", "channel", "time")
_SIGNALS = ("atoms", "signals", "trials", "data", "x")
_LABELS = ("labels", "label", "y", "classlabel", "y_train", "ytrain")
_RATES = ("sfreq", "srate", "fs")


def read_array(path: str | os.PathLike[str], key: str | None = None) -> Any:
    """Return the numeric array in a .npy, .npz or .mat file; a list of them for a cell array.

    Without `key`, it is the only matrix in the file, or the one named atoms, signals, trials,
    data or X. A field of a MATLAB struct is `struct.field`. Raises InputError otherwise.
    """
    return _signals(read_variables(Path(path)), key, Path(path))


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
    found = (n for name in usual for n in variables if n.rpartition(".")[2].casefold() == name)
    return next(found, None)


def _is_numeric(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.dtype.kind in "iuf"


def _is_cell(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(map(_is_numeric, value))


def _signals(variables: dict[str, Any], key: str | None, path: Path) -> Any:
    matrices = {
        n: v for n, v in variables.items() if _is_cell(v) or (_is_numeric(v) and v.ndim > 1)
    }
    value = variables[choose(matrices if matrices and not key else variables, key, _SIGNALS, path)]
    if not (_is_numeric(value) or _is_cell(value)):
        raise InputError(f"{path.name} does not hold real numbers")
    return value


def label_text(label: Any) -> str:
    """Return a label as text, a whole number without its decimals."""
    text = label.decode() if isinstance(label, bytes) else str(label)
    whole = re.fullmatch(r"-?\d+(\.\d*(e\+\d\d)?|e\+\d\d)", text) and float(text).is_integer()
    return str(int(float(text))) if whole else text.strip()


def as_labels(vector: Any) -> list[str]:
    if np.squeeze(vector).ndim > 1:
        raise InputError(f"labels must be a vector; got shape {np.shape(vector)}")
    return [label_text(label) for label in np.ravel(vector).tolist()]


def read_recording(path: Path, recordings: Recordings) -> Recording:
    """Read trials or one continuous signal, with what the file says about them."""
    import mne

    variables = read_variables(path)
    trials = _as_trials(_signals(variables, recordings.key, path), recordings.axes)
    if "lengths" in variables and len(variables["lengths"]) == len(trials):
        trials = [trial[:, :n] for trial, n in zip(trials, variables["lengths"], strict=True)]
    info = _info(variables, len(trials[0]), recordings.sfreq)
    if recordings.axes and "trial" not in recordings.axes:
        return Recording(info, mne.io.RawArray(trials[0], info, copy="auto"), is_array=True)
    start = float(np.squeeze(variables.get("tmin", 0)))
    recording = Recording(info, trials=trials, trial_start=start, is_array=True)
    key = None if recordings.labels else recordings.labels_key or _find(variables, _LABELS)
    recording.trial_labels = [()] * len(trials)
    if key:
        names = [choose(variables, key, (), path), *variables.keys() & {"codes"}]
        spellings = [as_labels(variables[name]) for name in names]
        if (count := len(spellings[0])) != len(trials):
            raise InputError(f"it has {len(trials)} trials, but '{key}' has {count} labels")
        recording.trial_labels = list(zip(*spellings, strict=True))
    return recording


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


def _info(variables: dict[str, Any], n_channels: int, sfreq: float | None) -> Any:
    import mne

    if sfreq is None:
        name = _find(variables, _RATES)
        sfreq = float(np.squeeze(variables[name])) if name else 1.0
    own = {
        name: variables[name]
        for name in ("channels", "types", "bad", "positions")
        if np.shape(variables.get(name, 0))[:1] == (n_channels,)
    }
    names = as_labels(own.get("channels", np.arange(1, n_channels + 1)))
    info = mne.create_info(names, sfreq, as_labels(own.get("types", ["misc"] * n_channels)))
    info["bads"] = [name for name, bad in zip(names, own.get("bad", ()), strict=False) if bad]
    for channel, position in zip(info["chs"], own.get("positions", ()), strict=False):
        channel["loc"][:3] = position
    return info
