"""Open a recording of any format, with its events and tidied channels."""

import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import mne
import numpy as np
import pymatreader

from gdm import locations
from gdm.errors import InputError, RunError
from gdm.signals import arrays, bids, channels, edf, event_sources, events
from gdm.signals.files import RecordingFile, brainvision_names
from gdm.signals.folders import split_suffix
from gdm.signals.labels import apply_labels
from gdm.signals.positions import read_positions, standard_spellings
from gdm.signals.recording import Recording
from gdm.signals.settings import Preprocess, Recordings


@contextmanager
def quietly() -> Iterator[list[warnings.WarningMessage]]:
    """Keep MNE from printing, and collect its warnings."""
    with warnings.catch_warnings(record=True) as caught, mne.use_log_level("warning"):
        warnings.simplefilter("always")
        yield caught


@contextmanager
def open_recording(
    file: RecordingFile, recordings: Recordings, preprocess: Preprocess
) -> Iterator[Recording]:
    """Open a file. Whatever goes wrong until it is closed is an InputError that names it."""
    try:
        if file.problem:
            raise InputError(file.problem)
        with locations.local_copies(list(file.inputs)) as paths, quietly() as caught:
            recording = _read(paths[file.location], recordings)
            _check_whole(recording, paths[file.location], recordings, caught)
            _check_inputs(recording, paths)
            _describe(recording, file, paths, recordings, preprocess)
            lost = [str(w.message) for w in caught if str(w.message).startswith("Omitted")]
            recording.notes += dict.fromkeys(lost)
            yield recording
    except InputError as error:
        raise InputError(f"{file.location}: {error}") from error
    except (RunError, MemoryError):
        raise
    except Exception as error:  # MNE's readers raise every kind of error on a damaged file.
        reason = str(error) or type(error).__name__
        raise InputError(f"{file.location}: cannot read it: {reason}") from error


def _read(path: Path, recordings: Recordings) -> Recording:
    suffix = split_suffix(path.name)[1]
    if suffix in arrays.SUFFIXES:
        return arrays.read_recording(path, recordings)
    if suffix in (".edf", ".bdf"):
        return edf.read_edf(path, recordings.trigger)
    if suffix == ".vhdr":
        for name in brainvision_names(path):
            if not (path.parent / name).exists():
                raise InputError(
                    f"it names the file {name}, which is missing. If the files were renamed, "
                    "correct its DataFile and MarkerFile lines"
                )
    try:
        raw = mne.io.read_raw(path)
    except (TypeError, ValueError) as error:
        if suffix == ".set" and isinstance(error, TypeError):
            return _from_epochs(
                epochs := mne.read_epochs_eeglab(path), _eeglab_labels(epochs, path)
            )
        if suffix.startswith(".fif") and mne.what(path) == "epochs":
            return _from_epochs(epochs := mne.read_epochs(path), _labels(epochs))
        raise
    return Recording(raw.info, raw)


def _labels(epochs: mne.BaseEpochs) -> list[tuple[str, ...]]:
    names = {code: name for name, code in epochs.event_id.items()}
    return [(names[code], str(code)) for code in epochs.events[:, 2]]


def _eeglab_labels(epochs: mne.BaseEpochs, path: Path) -> list[tuple[str, ...]]:
    """MNE joins all the events within a trial into its name; only the one at time 0 is its cue."""
    variables = pymatreader.read_mat(path, ["EEG", "epoch"])
    described = variables.get("EEG", variables).get("epoch")
    if not isinstance(described, dict) or "eventlatency" not in described:
        return [(name,) for name, _ in _labels(epochs)]
    return [
        (arrays.as_labels(texts)[np.abs(latencies).argmin()],)
        for texts, latencies in zip(described["eventtype"], described["eventlatency"], strict=True)
    ]


def _from_epochs(epochs: mne.BaseEpochs, labels: list[tuple[str, ...]]) -> Recording:
    trials = list(epochs.get_data(copy=False))
    return Recording(epochs.info, trials=trials, trial_labels=labels, trial_start=epochs.tmin)


def _check_whole(
    recording: Recording, path: Path, recordings: Recordings, caught: list[warnings.WarningMessage]
) -> None:
    """MNE reads what there is of a truncated file, and at most warns."""
    suffix, raw = split_suffix(path.name)[1], recording.raw
    signs = ("Invalid tag", "Split raw file", *(["Omitted"] if suffix == ".vhdr" else []))
    truncated = any(str(warning.message).startswith(signs) for warning in caught)
    if raw is not None and suffix in (".edf", ".bdf"):
        truncated = edf.is_truncated(path, raw)
    if truncated and recordings.truncated == "fail":
        raise InputError('it is truncated. To use what there is, set truncated = "keep"')
    if truncated:
        recording.notes.append("The file is truncated; what there is of it was used.")
    if raw is not None:
        raw.get_data(start=raw.n_times - 1)


def _check_inputs(recording: Recording, paths: dict[str, Path]) -> None:
    """A file read but not listed could change without its results being computed again."""
    listed = {path.resolve() for path in paths.values()}
    for read in recording.raw.filenames if recording.raw is not None else ():
        if read is not None and read.resolve() not in listed:
            raise InputError(f"its samples are in {read.name}, which must be named after it")


def _describe(
    recording: Recording,
    file: RecordingFile,
    paths: dict[str, Path],
    recordings: Recordings,
    preprocess: Preprocess,
) -> None:
    """Fill in channels and events, from the file and from those that go with it."""
    side_files = {side: paths[location] for side, location in file.side_files.items()}
    recording.types = recording.info.get_channel_types()
    if recording.raw is not None:
        recording.events = event_sources.from_annotations(recording.raw)
    if file.bids_root and recording.raw is not None:
        _take_from_bids(recording, bids.read_described(file, paths))
    _name_channels(recording, recordings, preprocess)
    if "electrodes" in side_files:
        recording.positions = read_positions(side_files["electrodes"])
    if recording.raw is not None and "events" in side_files:
        own = [event for event in recording.events if events.is_warning(event, preprocess)]
        recording.events = own + event_sources.read_event_file(side_files["events"], recording.raw)
    elif recording.raw is not None:
        recording.events += event_sources.from_trigger(recording, recordings.trigger)
    recording.events.sort()
    if "labels" in side_files:
        apply_labels(recording, side_files["labels"], recordings)


def _take_from_bids(recording: Recording, described: mne.io.BaseRaw) -> None:
    info, scale = recording.info, recording.sfreq / described.info["sfreq"]
    types = dict(zip(described.ch_names, described.get_channel_types(), strict=True))
    recording.types = [types[name] for name in info.ch_names]
    info["bads"] = [name for name in described.info["bads"] if name in info.ch_names]
    places = {channel["ch_name"]: channel["loc"] for channel in described.info["chs"]}
    for channel in info["chs"]:
        channel["loc"][:] = places[channel["ch_name"]]
    gaps = [event for event in recording.events if events.is_bad(event) or events.is_break(event)]
    recording.events = gaps + [
        event._replace(sample=round(event.sample * scale), duration=round(event.duration * scale))
        for event in event_sources.from_annotations(described)
    ]


def _name_channels(recording: Recording, recordings: Recordings, preprocess: Preprocess) -> None:
    rename = {channels.key(old): new for old, new in preprocess.rename.items()}
    names = [rename.get(channels.key(name), name) for name in recording.info.ch_names]
    recording.types = [
        channels.type_by_name(name) if kind == "eeg" else kind
        for name, kind in zip(names, recording.types, strict=True)
    ]
    if given := recordings.channel_names:
        signals = [i for i, kind in enumerate(recording.types) if kind == "eeg"]
        named = range(len(names)) if recording.is_array or len(given) == len(names) else signals
        if len(given) != len(named):
            raise InputError(f"it has {len(named)} channels, and channel_names has {len(given)}")
        for index, name in zip(named, given, strict=True):
            names[index] = name
    spelling = standard_spellings() if "eeg" in recording.types else {}
    recording.names = [spelling.get(channels.key(name), channels.tidy(name)) for name in names]
    if twice := [key for key, n in Counter(map(channels.key, names)).items() if n > 1]:
        raise InputError(f"two channels are both '{twice[0]}'; name them with channel_names")
