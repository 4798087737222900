"""What the whole cohort has to agree on: channels, sampling rate, classes and trial counts."""
# ruff: noqa: RUF012 (pydantic copies defaults)

import math
from collections import Counter, defaultdict
from typing import Any

from gdm.errors import InputError
from gdm.messages import listing
from gdm.settings import Section
from gdm.signals.common_channels import choose_channels
from gdm.signals.cues import window_of
from gdm.signals.folders import natural
from gdm.signals.sessions import Session
from gdm.signals.settings import SIDE_FILES, SOURCES, Preprocess, Recordings


class Layout(Section):
    """The shape of every session's trials."""

    channels: list[str]
    types: list[str]
    sfreq: float
    labels: list[str]
    n_times: int
    """The length of the shortest trial."""
    window_start: float
    """Seconds from the cue to a trial's first sample."""
    trials_per_class: int | None = None
    notes: list[str] = []


def resolve_layout(
    headers: dict[Session, dict], recordings: Recordings, preprocess: Preprocess
) -> Layout:
    """Settle the layout from `inspect_session`'s headers. Raises InputError if files disagree."""
    files = {
        location: header
        for session, own in headers.items()
        for location, header in zip(session.files, own["files"], strict=True)
    }
    notes: list[str] = []
    layout = _shape_of(files, recordings, preprocess, notes)
    labels = _labels(headers, files, recordings, notes)
    limit = None if preprocess.equalize is True else preprocess.equalize
    notes += _duplicates(headers)
    return layout.model_copy(
        update={"labels": labels, "trials_per_class": limit or None, "notes": notes}
    )


def with_equal_counts(layout: Layout, headers: list[dict], recordings: Recordings) -> Layout:
    """Limit every class to the fewest trials in headers that were read with this layout."""
    return layout.model_copy(update={"trials_per_class": min(_trial_counts(headers, recordings))})


def _trial_counts(headers: list[dict], recordings: Recordings) -> list[int]:
    """Return the count of each class that has trials in a session, and refuse to have none."""
    if not (counts := [n for header in headers for n in header["trials"].values() if n]):
        reasons = {reason for header in headers for reason in header["reasons"]}
        window = f"; recordings.window is {list(recordings.window)} s" if recordings.window else ""
        raise InputError(f"every trial is dropped: {listing(sorted(reasons))}{window}")
    return counts


def _shape_of(
    files: dict[str, dict], recordings: Recordings, preprocess: Preprocess, notes: list[str]
) -> Layout:
    """Return the part of the layout that does not depend on the classes."""
    types = choose_channels(files, preprocess, notes)
    sfreq = preprocess.resample or _agreed(
        files, "sfreq", "Hz", "sampling rates; set preprocess.resample"
    )
    top = max((edge for edge in preprocess.band or () if math.isfinite(edge)), default=0)
    if top >= (fastest := max(header["sfreq"] for header in files.values())) / 2:
        raise InputError(
            f"preprocess.band reaches {top:g} Hz, but the files are sampled at only {fastest:g} Hz"
        )
    if window := window_of(recordings):
        start, seconds = window[0], window[1] - window[0]
    else:
        start = _agreed(files, "trial_start", "s", "trial starts; set recordings.window")
        seconds = min(header["seconds"] for header in files.values())
    if round(seconds * sfreq) < 1:
        raise InputError(f"a trial of {seconds:g} s has no samples at {sfreq:g} Hz")
    return Layout(
        channels=list(types),
        types=list(types.values()),
        sfreq=sfreq,
        labels=[],
        n_times=round(seconds * sfreq),
        window_start=start,
    )


def class_settings(recordings: Recordings, label: str) -> dict[str, Any]:
    """Return the settings that affect one class's trials, without any that only find files."""
    finding = {*SOURCES, *SIDE_FILES, "include", "exclude", "number_sessions"}
    settings = recordings.model_dump(mode="json", exclude=finding)
    return settings | {"classes": settings["classes"].get(label)}


def _agreed(files: dict[str, dict], key: str, unit: str, what: str) -> float:
    groups = defaultdict(list)
    for location, header in files.items():
        groups[f"{header[key]:.7g}"].append(location)
    if len(groups) > 1:
        rarest_first = sorted(groups.items(), key=lambda group: len(group[1]))
        lines = [f"\n  {value} {unit}: {listing(names, 6)}" for value, names in rarest_first]
        raise InputError(f"the files have different {what}.{''.join(lines)}")
    return float(next(iter(groups)))


def _labels(
    headers: dict[Session, dict], files: dict[str, dict], recordings: Recordings, notes: list[str]
) -> list[str]:
    cues: Counter[str] = Counter()
    for header in files.values():
        cues.update(header["cues"])
    found = listing(sorted({e for h in files.values() for e in h["events"]}, key=natural), 30)
    unmatched = [label for label, count in cues.items() if not count]
    if not cues.total() or (unmatched and len(headers) > 1):
        if recordings.fixed_windows and not recordings.classes:
            raise InputError("recordings.fixed_windows is longer than every recording")
        names = listing(unmatched or recordings.classes)
        raise InputError(f"recordings.classes: no file has a trial of {names}. Events: {found}")
    if unused := sum(header["unused"] for header in files.values()):
        notes.append(f"{unused} trials in the files belong to none of the classes.")
    _trial_counts(list(headers.values()), recordings)
    return [label for label in recordings.classes if label in cues] or sorted(cues, key=natural)


def _duplicates(headers: dict[Session, dict]) -> list[str]:
    places = defaultdict(list)
    for session, own in headers.items():
        for location, header in zip(session.files, own["files"], strict=True):
            name = location.rpartition("/")[2]
            places[header["fingerprint"]].append(f"{session.subject}/{session.session} ({name})")
    return [
        f"The same recording is filed more than once: {listing(names)}."
        for names in places.values()
        if len(names) > 1
    ]
