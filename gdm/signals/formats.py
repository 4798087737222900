"""Open a recording of any format, with its events and tidied channels."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import mne

from gdm import locations
from gdm.errors import InputError, RunError
from gdm.signals import arrays, brainvision, edf, eeglab
from gdm.signals.array_recordings import read_recording
from gdm.signals.completion import complete
from gdm.signals.files import RecordingFile
from gdm.signals.folders import split_suffix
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
            complete(recording, file, paths, recordings, preprocess)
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
    stem, suffix = split_suffix(path.name)
    if suffix in arrays.SUFFIXES:
        return read_recording(path, recordings)
    if suffix in (".edf", ".bdf"):
        return edf.read_edf(path, recordings.trigger)
    if suffix == ".gdf":
        return edf.read_gdf(path)
    if suffix == ".vhdr":
        brainvision.check_names(path)
    try:
        raw = mne.io.read_raw(path)
    except (TypeError, ValueError) as error:
        if suffix == ".set" and isinstance(error, TypeError):
            return eeglab.read_epochs(path)
        if suffix.startswith(".fif") and (stem.endswith("epo") or mne.what(path) == "epochs"):
            return _from_epochs(mne.read_epochs(path))
        if "allow_maxshield" in str(error):
            raise InputError("it has active shielding, so Maxwell-filter it first") from error
        raise
    return Recording(raw.info, raw)


def _from_epochs(epochs: mne.BaseEpochs) -> Recording:
    names = {code: name for name, code in epochs.event_id.items()}
    labels: list[tuple[str, ...]] = [(names[code], str(code)) for code in epochs.events[:, 2]]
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
    if raw is not None and suffix == ".vhdr":
        truncated |= brainvision.is_truncated(path, raw)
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
