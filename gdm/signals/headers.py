"""A cheap first look at a session, from which the cohort's layout is settled."""

from collections import Counter
from typing import Any

from gdm.signals.cues import Cue, class_events, find_cues
from gdm.signals.formats import open_recording
from gdm.signals.layout import Layout
from gdm.signals.recording import Recording
from gdm.signals.sessions import Session
from gdm.signals.settings import Preprocess, Recordings


def inspect_session(
    session: Session, recordings: Recordings, preprocess: Preprocess, layout: Layout | None = None
) -> dict[str, Any]:
    """Return each file's channels, rate and events, and the count of trials for each label.

    Amplitudes and gaps drop trials too. Given the cohort's layout, the counts allow for those, at
    the cost of reading the samples. Raises InputError for a file that cannot be read.
    """
    files, reasons = [], set()
    counts: Counter[str] = Counter()
    for file in session.parts:
        with open_recording(file, recordings, preprocess) as recording:
            cues = find_cues(recording, file.fields, recordings, preprocess)
            labels = list(class_events(recordings, file.fields))
            files.append(describe(recording) | _count(recording, cues, labels))
        counts.update(label for cue in cues if not cue.dropped for label in cue.labels)
        reasons |= {cue.dropped for cue in cues if cue.dropped}
    if layout and counts:
        from gdm.signals.trials import load_trials

        plain = preprocess.model_copy(update={"whiten": False})
        loaded = load_trials(session, recordings, plain, layout)
        counts = Counter({label: len(trials) for label, trials in loaded.trials.items()})
        reasons |= {reason for dropped in loaded.dropped.values() for reason in dropped}
    return {"files": files, "trials": dict(counts), "reasons": sorted(reasons)}


def describe(recording: Recording) -> dict[str, Any]:
    """Return what can be said of a file without knowing the study's classes."""
    raw = recording.raw
    n_times = min(t.shape[1] for t in recording.trials) if raw is None else int(raw.n_times)
    return {
        "channels": [list(pair) for pair in zip(recording.names, recording.types, strict=True)],
        "bads": recording.bads,
        "skipped": recording.skipped,
        "sfreq": recording.sfreq,
        "seconds": n_times / recording.sfreq,
        "trial_start": float(recording.trial_start),
        "events": dict(Counter(recording.event_texts())),
        "fingerprint": recording.fingerprint(),
    }


def _count(recording: Recording, cues: list[Cue], labels: list[str]) -> dict[str, Any]:
    counts = dict.fromkeys(labels, 0) | Counter(label for cue in cues for label in cue.labels)
    return {"cues": counts, "unused": max(len(recording.trials) - len(cues), 0)}
