"""Events from a file that goes with a recording."""

import re
from pathlib import Path

import mne
import numpy as np

from gdm import tables
from gdm.errors import InputError
from gdm.signals.annotations import is_annotation_text, read_annotation_file
from gdm.signals.folders import split_suffix
from gdm.signals.recording import Event

_ONSET = ("onset", "time", "onset_(s)", "time_(s)", "seconds")
_EVENT = ("trial_type", "event", "label", "description", "type", "value", "code", "class")
_COLUMNS = {"onset": _ONSET, "event": _EVENT}


def read_event_file(path: Path, raw: mne.io.BaseRaw) -> list[Event]:
    """Read MNE's events or annotations, or a table with onsets in seconds or samples."""
    stem, suffix = split_suffix(path.name)
    if suffix.startswith(".fif"):
        if stem.endswith("annot"):
            return read_annotation_file(path, raw)
        return _from_mne_events(mne.read_events(path)[:, [0, 2]].tolist(), raw)
    text = tables.read_text(str(path))
    if is_annotation_text(text):
        return read_annotation_file(path, raw, text)
    if re.search(r"(?i)\b(onset|sample|time|seconds)\b", text[:4096]):
        return _from_table(path, raw)
    return _from_mne_events(_numeric_rows(text, path), raw)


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
