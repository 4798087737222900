"""Events from MNE's annotations, in a recording or in a file of their own."""

import re
from datetime import UTC, datetime
from pathlib import Path

import mne
import numpy as np

from gdm.errors import InputError
from gdm.signals.events import event_at
from gdm.signals.recording import Event

# MNE's CSV spells times as dates, from 1970 if the recording has none.
_YEAR_SECONDS = 365 * 86400


def from_annotations(raw: mne.io.BaseRaw) -> list[Event]:
    return _events(raw.annotations, raw, -raw.first_time)


def is_annotation_text(text: str) -> bool:
    return bool(re.match(r"# MNE-Annotations|onset,duration,description.*\n\d{4}-", text))


def read_annotation_file(path: Path, raw: mne.io.BaseRaw, text: str = "") -> list[Event]:
    """Return all its events, those outside the recording too, so that they are counted."""
    notes = mne.read_annotations(path)
    origin, date = notes.orig_time, raw.info["meas_date"]
    if written := re.search(r"(?m)^# orig_time : (.+)$", text):  # MNE overlooks a whole second.
        origin = datetime.fromisoformat(written[1].strip()).replace(tzinfo=UTC)
    if origin and date and (origin.timestamp() > _YEAR_SECONDS or date.year == 1970):
        return _events(notes, raw, (origin - date).total_seconds() - raw.first_time)
    if origin and origin.timestamp() > _YEAR_SECONDS:
        raise InputError(f"{path.name} gives dates and times, but the recording has no date")
    events = _events(notes, raw, origin.timestamp() if origin else 0)
    if date or not raw.first_samp or not events:
        return events
    return _either_origin(events, raw, path)


def _either_origin(events: list[Event], raw: mne.io.BaseRaw, path: Path) -> list[Event]:
    """Without a date, MNE saves times from the start of the acquisition, which may precede the
    file's, but takes them from the file's first sample."""
    saved = [event._replace(sample=event.sample - int(raw.first_samp)) for event in events]
    own = {event.sample for event in from_annotations(raw)}
    fitting = [each for each in (events, saved) if 0 <= min(each)[0] <= max(each)[0] <= raw.n_times]
    matching = [each for each in fitting if all(event.sample in own for event in each)]
    if len(matching or fitting) != 1:
        raise InputError(
            f"it starts {raw.first_time:g} s into its acquisition and has no date, so the times in "
            f"{path.name} could count from either. Save the annotations in the recording itself, "
            "or give an events table whose onsets count from the first sample"
        )
    return (matching or fitting)[0]


def _events(notes: mne.Annotations, raw: mne.io.BaseRaw, offset: float) -> list[Event]:
    sfreq = raw.info["sfreq"]
    return [
        event_at((onset + offset) * sfreq, duration * sfreq, str(text))
        for onset, duration, text in zip(
            notes.onset, np.nan_to_num(notes.duration), notes.description, strict=True
        )
    ]
