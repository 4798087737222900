"""A session's trials, class by class, with a count of those that were dropped."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from gdm.errors import InputError
from gdm.messages import listing
from gdm.sensors import type_scales
from gdm.signals.cues import Cue, find_cues
from gdm.signals.cutting import make_cutter
from gdm.signals.folders import split
from gdm.signals.formats import open_recording
from gdm.signals.layout import Layout
from gdm.signals.sessions import Session
from gdm.signals.settings import Preprocess, Recordings
from gdm.signals.whitening import Whitener, fit_whitener

# Fitting holds several float64 copies of what it is given.
VALUES_TO_WHITEN = 8_000_000
LOUD = 100


@dataclass
class SessionTrials:
    """`trials[label]` is (n_trials, n_channels, n_times) float32, or a list if lengths differ."""

    trials: dict[str, Any]
    dropped: dict[str, dict[str, int]]
    unwhiten: np.ndarray | None
    notes: list[str]
    fingerprint: str
    interpolated: tuple[int, ...]
    """The channels that were interpolated in any of the files."""


def load_trials(
    session: Session, recordings: Recordings, preprocess: Preprocess, layout: Layout
) -> SessionTrials:
    """Read, preprocess and cut a session's files. Raises InputError for an unreadable one."""
    whitener = _fit(session, recordings, preprocess, layout) if preprocess.whiten else None
    empty = (0, len(layout.channels), layout.n_times)
    trials: dict[str, Any] = {label: np.empty(empty, np.float32) for label in layout.labels}
    dropped: dict[str, Counter[str]] = {label: Counter() for label in layout.labels}
    notes, fingerprints, interpolated = [], [], set[int]()
    for file in session.parts:
        with open_recording(file, recordings, preprocess) as recording:
            cues = find_cues(recording, file.fields, recordings, preprocess)
            cues = [cue for cue in cues if trials.keys() & cue.labels]
            cutter = make_cutter(recording, recordings, preprocess, layout)
            interpolated.update(cutter.mixing.interpolated)
            outcomes = _outcomes(cues, cutter, whitener, preprocess, layout, recording.notes)
            for cue, outcome in outcomes:
                for label in trials.keys() & cue.labels:
                    if isinstance(outcome, str):
                        dropped[label][outcome] += 1
                    else:
                        trials[label] = _append(trials[label], outcome)
            fingerprints.append(recording.fingerprint())
        notes += [f"{split(file.location)[1]}: {note}" for note in recording.notes]
    if not whitener and (loud := _loud_channels(trials, layout)):
        notes.append(
            f"{session.subject}/{session.session}: {listing(loud)} is over {LOUD} times as large "
            "as the median channel, and so fills the atoms. Check its unit, or leave it out."
        )
    if layout.trials_per_class:
        _equalize(trials, dropped, layout.trials_per_class)
    return SessionTrials(
        trials,
        {label: dict(sorted(reasons.items())) for label, reasons in dropped.items()},
        whitener.unwhiten / type_scales(layout.types)[:, None] if whitener else None,
        notes,
        hashlib.sha256("".join(sorted(fingerprints)).encode()).hexdigest()[:32],
        tuple(sorted(interpolated)),
    )


def _fit(
    session: Session, recordings: Recordings, preprocess: Preprocess, layout: Layout
) -> Whitener:
    segments = []
    for file in session.parts:
        with open_recording(file, recordings, preprocess) as recording:
            cutter = make_cutter(recording, recordings, preprocess, layout)
            segments += cutter.sample(VALUES_TO_WHITEN // len(session.parts))
    if not segments:
        raise InputError(f"{session.files[0]}: it has no clean data to whiten by")
    return fit_whitener(segments, layout.sfreq, preprocess.band)


def _outcomes(
    cues: list[Cue],
    cutter: Any,
    whitener: Whitener | None,
    preprocess: Preprocess,
    layout: Layout,
    notes: list[str],
) -> Iterator[tuple[Cue, np.ndarray | str]]:
    """Yield each cue with its trial, or with the reason why it has none."""
    highest, lowest = (
        _limits(preprocess.reject, layout, np.inf),
        _limits(preprocess.flat, layout, 0),
    )
    nearest = 0.0
    for cue in cues:
        cut = None if cue.dropped else cutter.cut(cue.position, whitener.margin if whitener else 0)
        if cut is None:
            yield cue, cue.dropped or "gap"
            continue
        data, window = cut
        amplitudes = np.ptp(data[:, window], axis=1) if preprocess.reject or preprocess.flat else 0
        nearest = max(nearest, np.max(amplitudes / highest))
        if np.any(amplitudes > highest):
            yield cue, "amplitude"
        elif np.any(amplitudes < lowest):
            yield cue, "flat"
        else:
            yield cue, (whitener.apply(data) if whitener else data)[:, window]
    if 0 < nearest < 1e-3:
        notes.append("No trial reaches a thousandth of preprocess.reject; 150 µV is 150e-6.")


def _limits(limit: float | dict[str, float] | None, layout: Layout, default: float) -> np.ndarray:
    if not isinstance(limit, dict):
        return (limit or default) * type_scales(layout.types)
    if not limit.keys() & layout.types:
        raise InputError(f"an amplitude limit is for {list(limit)}, but no channel has that type")
    return np.array([limit.get(kind, default) for kind in layout.types]) * type_scales(layout.types)


def _append(trials: Any, trial: np.ndarray) -> Any:
    if isinstance(trials, np.ndarray):
        if not len(trials) or trials.shape[1:] == trial.shape:
            # Growing in place spares the second copy that stacking a list would make.
            trials.resize((len(trials) + 1, *trial.shape), refcheck=False)
            trials[-1] = trial
            return trials
        trials = list(trials)
    trials.append(trial.copy())
    return trials


def _loud_channels(trials: dict[str, Any], layout: Layout) -> list[str]:
    """Judge by a few trials of each class, so that one artefact does not count."""
    some = (trial for own in trials.values() for trial in own[:: 1 + len(own) // 5])
    sizes = [np.ptp(trial, axis=1) for trial in some]
    usual = np.median(sizes, axis=0) if sizes else np.zeros(1)
    bar = LOUD * np.median(usual) or np.inf
    return [layout.channels[index] for index in np.flatnonzero(usual > bar)]


def _equalize(trials: dict[str, Any], dropped: dict[str, Counter[str]], limit: int) -> None:
    """Keep trials spread evenly over the session, so that no drift favours one class."""
    for label, own in trials.items():
        if len(own) > limit:
            dropped[label]["equal trial counts"] = len(own) - limit
            spread = np.linspace(0, len(own) - 1, limit).round().astype(int)
            trials[label] = [own[index] for index in spread] if type(own) is list else own[spread]
