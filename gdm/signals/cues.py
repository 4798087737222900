"""Which stretches of a recording are trials, of which classes, and which must be dropped."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from gdm.errors import InputError
from gdm.messages import listing
from gdm.signals import events
from gdm.signals.files import applies
from gdm.signals.recording import Recording
from gdm.signals.settings import Preprocess, Recordings

ONLY_LABEL = "all"
OUTSIDE = "outside the recording"


@dataclass
class Cue:
    """A trial to be. `position` is the sample of its cue, or its index in a file of trials."""

    position: int
    labels: list[str]
    dropped: str | None = None


def find_cues(
    recording: Recording, fields: dict[str, str], recordings: Recordings, preprocess: Preprocess
) -> list[Cue]:
    """Return the cues in order of time, with the reason for dropping those that events rule out."""
    names = class_events(recordings, fields)
    _check_letter_case(recording, recordings)
    if recording.raw is None:
        if recordings.fixed_windows:
            raise InputError("it is cut into trials already, so fixed_windows does not apply")
        cues = [
            Cue(index, _labels(texts, names) if recordings.classes else [_own(texts, fields)])
            for index, texts in enumerate(recording.trial_labels)
        ]
        if window := recordings.window:
            start, stop = (round((t - recording.trial_start) * recording.sfreq) for t in window)
            for cue, trial in zip(cues, recording.trials, strict=True):
                cue.dropped = None if 0 <= start < stop <= trial.shape[1] else OUTSIDE
        return [cue for cue in cues if cue.labels]
    if recordings.fixed_windows:
        length = recordings.fixed_windows
        cues = _tile(recording, names if recordings.classes else {_own((), fields): None}, length)
    else:
        cues = _at_events(recording, names, recordings)
    _screen(cues, recording, recordings, preprocess)
    return cues


def window_of(recordings: Recordings) -> tuple[float, float] | None:
    return (0, recordings.fixed_windows) if recordings.fixed_windows else recordings.window


def class_events(recordings: Recordings, fields: dict[str, str]) -> dict[str, list | None]:
    """Return the events of each class that applies to a file; None stands for the whole file."""
    names: dict[str, list | None] = {}
    for label, rules in recordings.classes.items():
        if own := [rule for rule in rules if applies(rule, fields)]:
            whole = any("event" not in rule for rule in own)
            names[label] = None if whole else [name for rule in own for name in rule["event"]]
    return names


def _check_letter_case(recording: Recording, recordings: Recordings) -> None:
    """A cue typed as 'Left' among 'left' would go missing, and yet 'A' and 'a' can be two cues."""
    rules = [rule for own in recordings.classes.values() for rule in own]
    named = [str(name) for rule in rules for name in rule.get("event", [])]
    folded = {name.casefold(): name for name in named}
    for text in sorted(set(recording.event_texts())):
        if text.casefold() in folded and not events.has_name((text,), named):
            raise InputError(
                f"it has the event '{text}', and the classes name '{folded[text.casefold()]}'. "
                "List both spellings in the class, or give each a class of its own"
            )


def _own(texts: tuple[str, ...], fields: dict[str, str]) -> str:
    return fields.get("label") or (texts[0] if texts else ONLY_LABEL)


def _labels(texts: tuple[str, ...], names: dict[str, list | None]) -> list[str]:
    return [label for label, own in names.items() if own is None or events.has_name(texts, own)]


def _at_events(
    recording: Recording, names: dict[str, list | None], recordings: Recordings
) -> list[Cue]:
    if not recordings.classes or not recordings.window or None in names.values():
        found = listing(sorted({event.text for event in recording.events}))
        raise InputError(
            "it is continuous, so [recordings] needs a window and classes with their events, "
            f"or else fixed_windows. Its events: {found}"
        )
    labels = {
        kind: [label for label, own in names.items() if events.is_named(event, own or [])]
        for kind, event in {(e.text, e.code): e for e in recording.events}.items()
    }
    first: dict[int, tuple[str, str]] = {}
    for sample, _, text, code in recording.events:
        if (own := labels[text, code]) and labels[first.setdefault(sample, (text, code))] != own:
            raise InputError(
                f"the cues '{first[sample][0]}' and '{text}' are both at "
                f"{sample / recording.sfreq:.3f} s (sample {sample})"
            )
    return [Cue(sample, labels[kind]) for sample, kind in first.items()]


def _tile(recording: Recording, names: dict[str, list | None], seconds: float) -> list[Cue]:
    assert recording.raw is not None
    step, labels = seconds * recording.sfreq, defaultdict(list)
    if step < 1:
        raise InputError(f"fixed_windows is shorter than one sample at {recording.sfreq:g} Hz")
    for label, own in names.items():
        spans = [(0, recording.raw.n_times)]
        if own is not None:
            spans = [e[:2] for e in recording.events if events.is_named(e, own)]
        starts = {s + round(k * step) for s, n in spans for k in range(int((n + 0.5) / step))}
        for start in starts:
            labels[start].append(label)
    return [Cue(start, labels[start]) for start in sorted(labels)]


def _screen(
    cues: list[Cue], recording: Recording, recordings: Recordings, preprocess: Preprocess
) -> None:
    assert recording.raw is not None
    window, sfreq = window_of(recordings), recording.sfreq
    assert window is not None
    samples = np.array([cue.position for cue in cues], dtype=np.int64)
    starts = samples + round(window[0] * sfreq)
    stops = starts + round((window[1] - window[0]) * sfreq)
    lead = 0 if recordings.fixed_windows else round(preprocess.marker_seconds * sfreq)
    markers = [
        (e.sample, e.sample + 1) for e in recording.events if events.is_marker(e, preprocess)
    ]
    bad, breaks = unusable_spans(recording)
    points = [(start, stop) for start, stop in bad if stop - start == 1]
    reasons = {
        OUTSIDE: (starts < 0) | (stops > recording.raw.n_times),
        "rejection marker": _overlap(
            np.minimum(starts, samples - lead), np.maximum(stops, samples + 1), markers
        ),
        "BAD annotation": _overlap(starts, stops, bad) | _overlap(samples, samples + 1, points),
        # A break between the cue and the window would put the window at another time.
        "gap": _overlap(
            np.minimum(starts, samples),
            np.maximum(stops, samples),
            [(sample, sample) for sample in breaks],
        ),
    }
    for index, cue in enumerate(cues):
        cue.dropped = next((reason for reason, hit in reasons.items() if hit[index]), None)


def unusable_spans(recording: Recording) -> tuple[list[tuple[int, int]], list[int]]:
    """Return the BAD spans, and the samples that do not follow on from the one before."""
    bad = [(e.sample, e.sample + max(e.duration, 1)) for e in recording.events if events.is_bad(e)]
    return bad, [event.sample for event in recording.events if events.is_break(event)]


def _overlap(starts: np.ndarray, stops: np.ndarray, spans: list[tuple[int, int]]) -> np.ndarray:
    """A window meets a span if more spans begin before its end than end by its start."""
    begins, ends = np.sort(np.reshape(spans, (-1, 2)), axis=0).T
    return np.searchsorted(begins, stops) > np.searchsorted(ends, starts, side="right")
