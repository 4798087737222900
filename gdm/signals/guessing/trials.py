"""Guess the classes and the window from the events that the recordings have."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np

from gdm.messages import listing
from gdm.signals import events
from gdm.signals.files import RecordingFile
from gdm.signals.folders import natural
from gdm.signals.recording import Event
from gdm.signals.settings import Preprocess

MAX_CLASSES = 12
MAX_NAMED = 100
LONGEST_TRIAL = 4.0
WINDOW_WITHOUT_RATE = 512.0  # Samples.
_GDF_CLASSES = {"769": "left_hand", "770": "right_hand", "771": "feet", "772": "tongue"}
# GDF's cues, OpenViBE's labels and BrainVision's stimuli: beside them, other events are no class.
_CUE = re.compile(r"(769|77\d|78[0-3])|330(2[4-9]|[34]\d|5[0-5])|Stimulus/.*")
# In PhysioNet's motor imagery set, T1 and T2 mean something else in each group of runs.
_PHYSIONET = {
    ("left_fist", "right_fist"): [3, 7, 11],
    ("imagined_left_fist", "imagined_right_fist"): [4, 8, 12],
    ("both_fists", "both_feet"): [5, 9, 13],
    ("imagined_both_fists", "imagined_both_feet"): [6, 10, 14],
}


@dataclass
class Look:
    """What one file turned out to hold."""

    file: RecordingFile
    header: dict[str, Any]
    events: list[Event]
    continuous: bool
    labels: list[str]


def split_generic(looks: list[Look]) -> None:
    """Rename events such as `stimulus` to `stimulus/1`, if their values are few."""
    codes = defaultdict(set)
    for event in (event for look in looks for event in look.events):
        if event.code and events.GENERIC.fullmatch(event.text):
            codes[event.text].add(event.code)
    split = {text for text, own in codes.items() if 1 < len(own) <= 2 * MAX_CLASSES}
    for look in looks if split else ():
        look.events = [
            e._replace(text=f"{e.text}/{e.code}") if e.code and e.text in split else e
            for e in look.events
        ]
        look.header["events"] = dict(Counter(event.text for event in look.events))


def guess_trials(looks: list[Look], guesses: list[str]) -> dict[str, Any]:
    """Return [recordings] settings, and add to `guesses` what they rest on."""
    if not any(look.continuous for look in looks):
        labels = {label for look in looks for label in look.labels or look.header["events"]}
        each = f"each label is a class: {listing(sorted(labels, key=natural))}"
        alike = "they have no labels, so all trials are one class"
        guesses.append(f"The files are cut into trials already; {each if labels else alike}.")
        return {}
    texts = _class_events(looks, guesses)
    if not texts:
        shortest = min(look.header["seconds"] for look in looks)
        has_rate = any(look.header["sfreq"] != 1 for look in looks)
        longest, unit = (LONGEST_TRIAL, "s") if has_rate else (WINDOW_WITHOUT_RATE, "sample")
        seconds = _round_down(min(longest, shortest / 4))
        guesses.append(
            f"No event recurs, so the recordings are cut into {seconds:g} {unit} windows."
        )
        tasks = sorted({look.file.fields.get("task", "") for look in looks} - {""})
        classes = {"classes": {task: {"task": task} for task in tasks}} if tasks else {}
        return classes | {"fixed_windows": seconds}
    duration, spacing = _timing(looks, texts)
    settings = _classes(looks, texts, guesses)
    if duration >= 4 * LONGEST_TRIAL:
        guesses.append(f"The events last about {duration:.0f} s, so each is cut into windows.")
        return settings | {"fixed_windows": LONGEST_TRIAL}
    end = _round_down(min(LONGEST_TRIAL, duration if duration >= 1 else max(spacing, 0.75)))
    guesses.append(f"Cues are about {spacing:.1f} s apart, so a trial is the {end:g} s after one.")
    return settings | {"window": [0.0, end]}


def _round_down(seconds: float) -> float:
    return int(seconds * 4 + 0.05) / 4 or float(f"{0.9 * seconds:.1g}")


def _class_events(looks: list[Look], guesses: list[str]) -> list[str]:
    """Events that recur or are long, in a fair share of the files."""
    files: Counter[str] = Counter()
    totals: Counter[str] = Counter()
    defaults = Preprocess()
    for look in looks:
        own = [event for event in look.events if not events.is_warning(event, defaults)]
        counts = Counter(event.text for event in own)
        totals += counts
        long = {e.text for e in own if e.duration >= 4 * LONGEST_TRIAL * look.header["sfreq"]}
        files.update(long | {text for text, count in counts.items() if count >= 3})
    texts = [text for text, count in files.items() if 5 * count >= len(looks)]
    texts = [text for text in texts if _CUE.fullmatch(text)] or texts
    texts.sort(key=lambda text: (-files[text], -totals[text], natural(text)))
    if len(texts) > MAX_CLASSES:
        guesses.append(f"{len(texts)} events recur, of which the {MAX_CLASSES} commonest are used.")
    return sorted(texts[:MAX_CLASSES], key=natural)


def _timing(looks: list[Look], texts: list[str]) -> tuple[float, float]:
    """Return how long the shorter events last, and how close the nearer ones are."""
    durations, spacings = [], []
    for look in looks:
        own = [event for event in look.events if event.text in texts]
        sfreq = look.header["sfreq"]
        # GDF's cues last as long as they are shown, which is less than the trial.
        durations += [0 if _CUE.fullmatch(e.text) else e.duration / sfreq for e in own]
        spacings += list(np.diff(np.unique([event.sample for event in own])) / sfreq)
    return float(np.quantile(durations, 0.1)), float(np.quantile(spacings or LONGEST_TRIAL, 0.1))


def _classes(looks: list[Look], texts: list[str], guesses: list[str]) -> dict[str, Any]:
    if labels := sorted({label for look in looks for label in look.labels}, key=natural):
        guesses.append(f"The label files name the class of each {listing(texts)} event.")
        return {"cues": texts, "classes": {label: label for label in labels}}
    runs = {look.file.fields.get("run", "") for look in looks}
    if texts == ["T0", "T1", "T2"] and all(re.fullmatch("0[1-9]|1[0-4]", run) for run in runs):
        guesses.append("These look like PhysioNet's runs, whose T1 and T2 differ from run to run.")
        classes = {
            name: {"event": event, "run": present}
            for names, group in _PHYSIONET.items()
            if (present := [run for run in group if f"{run:02}" in runs])
            for name, event in zip(names, ("T1", "T2"), strict=True)
        }
        return {"classes": {"rest": "T0"} | classes}
    guesses.append(f"These recurring events are classes: {listing(texts)}. Rename or remove them.")
    named = defaultdict(list)
    for text in texts:
        named[_GDF_CLASSES.get(text) or re.sub(r"^Stimulus/|\s+", "", text) or text].append(text)
    return {"classes": {name: own if len(own) > 1 else own[0] for name, own in named.items()}}
