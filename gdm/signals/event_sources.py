"""Events from annotations, a trigger channel or a side file."""

import re
from pathlib import Path

import mne
import numpy as np

from gdm import tables
from gdm.errors import InputError
from gdm.messages import listing
from gdm.signals import channels
from gdm.signals.events import spellings
from gdm.signals.folders import split_suffix
from gdm.signals.recording import Event, Recording

_ONSET = ("onset", "time", "onset_(s)", "time_(s)", "seconds")
_EVENT = ("trial_type", "event", "label", "description", "type", "value", "code", "class")
_COLUMNS = {"onset": _ONSET, "event": _EVENT}


def from_annotations(raw: mne.io.BaseRaw) -> list[Event]:
    notes, sfreq = raw.annotations, raw.info["sfreq"]
    return [
        Event(round(onset * sfreq) - int(raw.first_samp), round(duration * sfreq), str(text))
        for onset, duration, text in zip(
            notes.onset, np.nan_to_num(notes.duration), notes.description, strict=True
        )
    ]


def from_trigger(recording: Recording, trigger: str | None) -> list[Event]:
    """Return the trigger channel's codes, except those that the annotations have too."""
    source = recording.trigger or recording.raw
    index = 0 if recording.trigger else _trigger_index(recording, trigger)
    if index is None or source is None:
        return []
    values = np.nan_to_num(source.get_data([index])[0])
    if 0 < np.abs(values).max() < 0.1:  # Filed as microvolts, and so read as volts.
        values *= 1e6
    codes = np.rint(values).astype(np.int64)
    if isinstance(source, mne.io.edf.edf.RawBDF):
        codes &= 0xFFFF  # BioSemi keeps the amplifier's state in the bits above.
    starts = np.flatnonzero(np.diff(codes, prepend=0))
    new, old = codes[starts], np.append(0, codes[starts][:-1])
    # Between pulses, losing some bits is the end of an overlap. Between held levels it is a cue.
    ends = ((new & old) == new) if np.mean(codes == 0) > 0.5 else (new == 0)
    annotated = set().union(*(spellings(event.text) for event in recording.events))
    times = np.rint(np.append(starts, len(codes)) * recording.sfreq / source.info["sfreq"])
    starts, lengths = times[:-1].astype(int), np.diff(times).astype(int)
    found = zip(starts[~ends].tolist(), lengths[~ends].tolist(), map(str, new[~ends]), strict=True)
    return [event for event in map(Event._make, found) if event.text not in annotated]


def _trigger_index(recording: Recording, trigger: str | None) -> int | None:
    keys = [channels.key(name) for name in recording.names]
    if trigger is not None:
        if channels.key(trigger) not in keys:
            raise InputError(f"it has no channel '{trigger}'; it has {listing(recording.names)}")
        index = keys.index(channels.key(trigger))
        recording.types[index] = "stim"
        return index
    found = [index for index, kind in enumerate(recording.types) if kind == "stim"]
    combined = [index for index in found if keys[index] in ("sti101", "sti 014", "status")]
    return next(iter(combined or found), None)


def read_event_file(path: Path, raw: mne.io.BaseRaw) -> list[Event]:
    """Read MNE's events or annotations, or a table with onsets in seconds or samples."""
    stem, suffix = split_suffix(path.name)
    if suffix.startswith(".fif"):
        if stem.endswith("annot"):
            return _from_annotation_file(path, raw)
        return _from_mne_events(mne.read_events(path)[:, [0, 2]].tolist(), raw)
    text = tables.read_text(str(path))
    if text.startswith("# MNE-Annotations"):
        return _from_annotation_file(path, raw)
    if re.search(r"(?i)\b(onset|sample|time|seconds)\b", text[:4096]):
        return _from_table(path, raw)
    return _from_mne_events(_numeric_rows(text, path), raw)


def _from_annotation_file(path: Path, raw: mne.io.BaseRaw) -> list[Event]:
    return from_annotations(raw.copy().set_annotations(mne.read_annotations(path)))


def _from_mne_events(rows: list[list[int]], raw: mne.io.BaseRaw) -> list[Event]:
    """MNE counts samples from the start of the acquisition, which may precede the file's."""
    return [Event(sample - int(raw.first_samp), 0, str(code)) for sample, code in rows if code]


def _numeric_rows(text: str, path: Path) -> list[list[int]]:
    rows: list[list[int]] = []
    for number, line in enumerate(text.split("\n"), 1):
        cells = re.findall(r"[^\s,;|\"]+", line.partition("#")[0])
        if not cells or (not rows and not cells[0][0].isdigit()):
            continue
        try:
            sample, code = float(cells[0]), float(cells[-1])
        except ValueError:
            sample = code = np.nan
        if len(cells) not in (3, 4) or not (sample.is_integer() and code.is_integer()):
            raise InputError(
                f"{path.name}, line {number}: expected MNE's 'sample 0 code', "
                "or a table with the columns onset and trial_type"
            )
        rows.append([int(sample), int(code)])
    if not rows:
        raise InputError(f"{path.name} holds no events")
    return rows


def _from_table(path: Path, raw: mne.io.BaseRaw) -> list[Event]:
    table = tables.read_table(str(path), _COLUMNS, [(*_ONSET, "sample"), _EVENT])
    sfreq = raw.info["sfreq"]
    column, scale = ("onset", sfreq) if "onset" in table.columns else ("sample", 1)
    onsets, texts = table.numbers(column), table.columns["event"]
    durations = table.numbers("duration") if "duration" in table.columns else [0] * len(texts)
    events = []
    for row, (onset, duration, text) in enumerate(zip(onsets, durations, texts, strict=True)):
        if onset is None:
            raise InputError(f"{table.place(row)}: the {column} is empty")
        events.append(Event(round(onset * scale), round((duration or 0) * sfreq), text))
    return events
