"""A proposed study as a commented TOML file."""

import json
import re
import textwrap
from typing import Any

from gdm.signals.guessing.study import Proposal

_COMMENTS = {
    "files": "Only {fields} and * are special. Files of one subject and session are pooled.",
    "axes": "The order of the arrays' axes. Without trial, each is one continuous recording.",
    "classes": "Each class's name, and the annotation text or trigger code of its cue.",
    "window": "The start and end of a trial, in seconds from its cue.",
    "fixed_windows": "The length of a trial in seconds.",
    "band": "The pass band in Hz.",
    "bad_channels": 'For a channel that some files lack: "drop", "interpolate", "fail".',
    "n_atoms": "Atoms in each dictionary. There is one for each subject, session and class.",
    "sparsity": "How many placed atoms describe one trial.",
    "grounds": "These compare atoms by their subspaces, their topographies and their spectra.",
    "preprocess.whiten": "Two variants. Plain suits telling subjects apart, and whitened, classes.",
}
_ALSO = {
    "preprocess": [
        '# reference = "average"',
        "# reject = 150e-6  # Drops trials that swing by more than 150 µV.",
        "# equalize = true  # Gives every dictionary the same number of trials.",
    ],
}


def study_text(proposal: Proposal) -> str:
    """Return the file's text, which opens with what was guessed."""
    lines = ["# Written by `gdm init`, which guessed the following. Check it, and edit freely."]
    for guess in proposal.guesses:
        printable = "".join(c if c.isprintable() else " " for c in guess)
        lines += textwrap.wrap(printable, 100, initial_indent="# - ", subsequent_indent="#   ")
    lines += ["", 'store = "results"', "seed = 0"]
    for name, table in proposal.tables.items():
        lines += ["", f"[{name}]"]
        for key, value in table.items():
            lines += [f"# {_COMMENTS[key]}"] if key in _COMMENTS else []
            lines += _setting(key, value)
        lines += _ALSO.get(name, [])
    return "\n".join(lines) + "\n"


def _setting(key: str, value: Any) -> list[str]:
    line = f"{_key(key)} = {_value(value)}"
    if len(line) > 100 and isinstance(value, dict):
        return [f"{key}.{_key(name)} = {_value(item)}" for name, item in value.items()]
    if len(line) > 100 and isinstance(value, list):
        return [f"{key} = [", *(f"    {_value(item)}," for item in value), "]"]
    return [line]


def _key(key: str) -> str:
    return key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else _value(key)


def _value(value: Any) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{_key(k)} = {_value(v)}" for k, v in value.items()) + " }"
    if isinstance(value, list):
        return f"[{', '.join(map(_value, value))}]"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")
