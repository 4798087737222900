"""Look at the recordings, and choose settings with which a study of them runs."""

import math
import re
from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any

from gdm import locations
from gdm.errors import InputError
from gdm.signals.common_channels import choose_channels
from gdm.signals.files import RecordingFile
from gdm.signals.formats import open_recording
from gdm.signals.guessing.axes import guess_layout
from gdm.signals.guessing.coverage import left_out, unsaid
from gdm.signals.guessing.trials import Look, guess_trials, split_generic
from gdm.signals.headers import describe
from gdm.signals.labels import read_labels
from gdm.signals.sessions import Session, find_sessions
from gdm.signals.settings import SIDE_FILES, Preprocess, Recordings

BAND = (4.0, 40.0)
RATE = 128.0
N_ATOMS = 5


@dataclass
class Proposal:
    """A study's tables, the sessions that it reads, and what was guessed."""

    tables: dict[str, dict[str, Any]]
    looks: dict[Session, list[Look]]
    channels: list[str]
    guesses: list[str]


def propose_study(source: dict[str, Any]) -> Proposal:
    """Complete the [recordings] settings that find the files. Raises InputError if none opens."""
    guesses: list[str] = []
    sessions = find_sessions(Recordings.model_validate(source))
    source = source | guess_layout([file for own in sessions for file in own.parts], guesses)
    looks, exclude = _look(sessions, Recordings.model_validate(source), guesses)
    every = [look for own in looks.values() for look in own]
    split_generic(every)
    if "{session" in source.get("files", "") and all(map(_is_named_by_class, every)):
        proposal = propose_study(_sessions_as_labels(source))
        proposal.guesses.insert(0, "Each file is named after its one class: {session} is {label}.")
        return proposal
    recordings: dict[str, Any] = (
        source | guess_trials(every, guesses) | ({"exclude": exclude} if exclude else {})
    )
    guesses += left_out(every, Recordings.model_validate(recordings)) + unsaid(every)
    if all(re.match(r"(19|20)\d\d\D?\d\d\D?\d\d", session.session) for session in looks):
        guesses.append("Sessions are named by time, so they are numbered within each subject.")
        recordings["number_sessions"] = True
    headers = {look.file.location: look.header for look in every}
    channels = choose_channels(headers, Preprocess(bad_channels="drop"), guesses)
    preprocess = _preprocess(every, set(channels.values()), guesses)
    seconds = recordings.get("fixed_windows") or recordings.get("window", [0, 0])[1]
    learn = _learn(every, seconds, preprocess, len(channels), guesses)
    tables = {
        "recordings": recordings,
        "preprocess": preprocess,
        "learn": learn,
        "compare": {"grounds": ["chordal", "spatial", "frequency"], "metrics": ["wasserstein"]},
        "sweep": {"preprocess.whiten": [False, True]},
    }
    if len(channels) == 1:
        tables["compare"]["grounds"].remove("spatial")
    return Proposal(tables, looks, list(channels), guesses)


def _look(
    sessions: list[Session], recordings: Recordings, guesses: list[str]
) -> tuple[dict[Session, list[Look]], list]:
    """Open every file. Return those of use, and rules that exclude the others."""
    looks, exclude, problems = defaultdict(list), [], []
    first: dict[str, str] = {}
    for session in sessions:
        for file in session.parts:
            try:
                look = _look_at(file, recordings)
                original = first.setdefault(look.header["fingerprint"], file.location)
                if original != file.location:
                    raise InputError(f"{file.location}: it holds the same samples as {original}")
                looks[session].append(look)
            except InputError as error:
                exclude.append(file.fields)
                problems.append(str(error))
    if not looks:
        raise InputError(f"no recording can be read. {problems[0]}")
    guesses += [f"Excluded {problem.rstrip('.')}." for problem in problems]
    return looks, exclude


def _look_at(file: RecordingFile, recordings: Recordings) -> Look:
    side_files, labels = dict(file.side_files), []
    if location := side_files.pop("labels", None):  # Which events they label is not known yet.
        with locations.local_copies([location]) as paths:
            labels = read_labels(paths[location])
    with open_recording(replace(file, side_files=side_files), recordings, Preprocess()) as opened:
        # BrainVision's prefix would make two classes of one where formats are mixed.
        events = [e._replace(text=e.text.removeprefix("Comment/")) for e in opened.events]
        return Look(file, describe(opened), events, opened.raw is not None, labels)


def _is_named_by_class(look: Look) -> bool:
    labels = [label.casefold() for label in look.header["events"]]
    return not look.continuous and labels == [look.file.fields["session"].casefold()]


def _sessions_as_labels(source: dict[str, Any]) -> dict[str, Any]:
    return {
        key: value.replace("{session", "{label") if key in ("files", *SIDE_FILES) else value
        for key, value in source.items()
    }


def _preprocess(looks: list[Look], types: set[str], guesses: list[str]) -> dict[str, Any]:
    rates = {look.header["sfreq"] for look in looks}
    rate, settings = min(rates), {}
    if types != {"misc"} and rate >= 40:
        rate = min(rate, RATE)
        settings["band"] = [BAND[0], min(BAND[1], float(math.floor(0.4 * rate)))]
        guesses.append("The band holds the usual rhythms, without drift or mains noise.")
    return settings | ({"resample": rate} if rates != {rate} else {}) | {"bad_channels": "drop"}


def _learn(
    looks: list[Look], seconds: float, preprocess: dict[str, Any], n_channels: int, guesses: list
) -> dict[str, Any]:
    """An atom of T seconds in B Hz has 2BT dimensions, of which its channels should fill half."""
    seconds = seconds or min(look.header["seconds"] for look in looks)
    rate = preprocess.get("resample", looks[0].header["sfreq"])
    if "band" in preprocess:
        low, high = preprocess["band"]
        wanted = max(1.0, math.ceil(4 * n_channels / (high - low)) / 4)
    else:
        wanted = max(seconds / 4, 2 * n_channels / rate)
    length = max(2, math.floor(min(wanted, seconds / 2) * rate))
    channels = f"{n_channels} channel{'s' * (n_channels > 1)}"
    fit = f"suit {channels}" if wanted <= seconds / 2 else "fill half a trial"
    guesses.append(f"Atoms of {length} samples {fit}.")
    size = {"atom_length": length} if rate == 1 else {"atom_seconds": round(length / rate, 6)}
    sparsity = min(8, round(2 * seconds * rate / length))
    return {"algorithm": "mdla", "n_atoms": N_ATOMS, **size, "sparsity": max(sparsity, 1)}
