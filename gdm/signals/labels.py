"""Label files: one label for each cue or trial, in order."""

import re
from pathlib import Path

from gdm import tables
from gdm.errors import InputError
from gdm.signals import arrays, events
from gdm.signals.array_recordings import check_label_count
from gdm.signals.recording import Recording
from gdm.signals.settings import Recordings

LABEL_NAMES = ("label", "labels", "class", "classlabel", "class_label", "trial_type", "condition")


def apply_labels(recording: Recording, path: Path, recordings: Recordings) -> None:
    """Replace the text of each cue, or the label of each trial, with the file's."""
    labels = read_labels(path, recordings.labels_key)
    if recording.raw is None:
        check_label_count(recording, len(labels), path.name)
        recording.trial_labels = [(label,) for label in labels]
        return
    if not recordings.cues:
        raise InputError("it has a label file, so recordings.cues must name the events to label")
    is_cue = [events.is_named(event, recordings.cues) for event in recording.events]
    if len(labels) != sum(is_cue):
        raise InputError(f"it has {sum(is_cue)} cues, but {path.name} has {len(labels)} labels")
    remaining, taken = iter(labels), sorted(set(labels))
    # Another event that is spelled like a label must not pass for one.
    recording.events = [
        event._replace(text=next(remaining), code="") if cue else event
        for event, cue in zip(recording.events, is_cue, strict=True)
        if cue or not events.is_named(event, taken)
    ]


def read_labels(path: Path, key: str | None = None) -> list[str]:
    """Read a vector from .mat, .npy or .npz, a table's `label` column, or a plain list."""
    if path.suffix.lower() in arrays.SUFFIXES:
        variables = arrays.read_variables(path)
        return arrays.as_labels(variables[arrays.choose(variables, key, LABEL_NAMES, path)])
    text = tables.read_text(str(path))
    cells = [re.findall(r"[^,;\t|\"]*[^,;|\"\s]", line) for line in text.split("\n")]
    rows = [[cell.strip() for cell in row] for row in cells if row]
    if any(cell.casefold().replace(" ", "_") in LABEL_NAMES for row in rows[:50] for cell in row):
        labels = tables.read_table(str(path), {"label": LABEL_NAMES}, [LABEL_NAMES]).filled("label")
    elif len(rows) == 1:
        labels = rows[0] if len(rows[0]) > 1 else rows[0][0].split()
    elif all(len(row) == 1 for row in rows):
        labels = [row[0] for row in rows]
    else:
        raise InputError(f"{path.name} has several columns; name one of them 'label'")
    return [arrays.label_text(label) for label in labels]
