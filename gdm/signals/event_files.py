"""Events from a file that goes with a recording."""

import re
from dataclasses import replace
from pathlib import Path

import mne
import numpy as np

from gdm import tables
from gdm.errors import InputError
from gdm.messages import listing
from gdm.signals.annotations import is_annotation_text, read_annotation_file
from gdm.signals.events import canonical, event_at, spellings
from gdm.signals.folders import split_suffix
from gdm.signals.recording import Event, Recording

_ONSET = ("onset", "time", "onset_(s)", "time_(s)", "seconds")
_EVENT = ("trial_type", "event", "label", "description", "type", "value", "code", "class")
_COLUMNS = {"onset": _ONSET, "event": _EVENT}
_TIMES = ("onset", "sample", "duration")


def read_event_file(path: Path, recording: Recording) -> list[Event]:
    """Read MNE's events or annotations, or a table with onsets in seconds or samples."""
    (stem, suffix), raw = split_suffix(path.name), recording.raw
    assert raw is not None
    if suffix in (".edf", ".bdf") or (suffix.startswith(".fif") and stem.endswith("annot")):
        return read_annotation_file(path, raw)
    if suffix.startswith(".fif"):
        return _from_mne_events(mne.read_events(path)[:, [0, 2]].tolist(), raw)
    text = tables.read_text(str(path))
    if is_annotation_text(text):
        return read_annotation_file(path, raw, text)
    if re.search(r"(?i)\b(onset|sample|time|seconds)\b", text[:4096]):
        table = tables.read_table(str(path), _COLUMNS, [(*_ONSET, "sample"), _EVENT])
        return from_table(table, recording)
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


def from_table(table: tables.Table, recording: Recording) -> list[Event]:
    """Return the rows that have an onset, and note how many have none."""
    # Commas in other columns must not cast doubt on the times.
    times = replace(table, columns={n: c for n, c in table.columns.items() if n in _TIMES})
    column, scale = ("onset", recording.sfreq) if "onset" in table.columns else ("sample", 1)
    onsets = times.numbers(column)
    durations = times.numbers("duration") if "duration" in times.columns else [0] * len(onsets)
    rows = list(zip(onsets, durations, _names(table), strict=True))
    if timeless := [text for onset, _, (text, _) in rows if onset is None]:
        names = listing(sorted(set(timeless)))
        recording.notes.append(f"Events left out for want of an onset: {len(timeless)} ({names}).")
    return [
        event_at(onset * scale, (duration or 0) * recording.sfreq, *name)
        for onset, duration, name in rows
        if onset is not None
    ]


def _names(table: tables.Table) -> list[tuple[str, str]]:
    """Return each row's text and code."""
    columns = (table.columns.get(name, [""] * len(table.lines)) for name in ("event", "value"))
    types, values = ([cell * (cell.casefold() != "n/a") for cell in own] for own in columns)
    # Where the types are numbers themselves, a class's number must not match a value too.
    numbered = any(name.isdigit() for kind in set(types) for name in spellings(kind))
    return [
        (value or "n/a", "")
        if not kind or value.casefold() == "boundary"
        else (kind, "" if numbered else canonical(value))
        for kind, value in zip(types, values, strict=True)
    ]
