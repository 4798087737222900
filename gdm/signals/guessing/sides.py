"""Pair recordings with their event files and label files."""

import re
from collections import Counter, defaultdict

from gdm import locations
from gdm.errors import InputError
from gdm.signals import arrays, patterns
from gdm.signals.folders import split, split_suffix
from gdm.signals.labels import LABEL_NAMES

_ROLE = "x|y|data|eeg|signals?|trials|epochs|labels?|events"
# A name's first and last words may say what the file holds; the rest says which recording it is.
_NAME = re.compile(
    rf"(?is)(?:(?:{_ROLE})(?![a-z])[-_]?)?(?P<core>.*?)"
    rf"(?:(?:[-_]|(?<![^-_]))(?:{_ROLE}|raw|meg|epo|eve|annot))*"
)
_MARKED = r"(?i)(?:{0})(?![a-z]).*\.{1}|.*[-_](?:{0})\.{1}"
# The likelier come first.
_KINDS = {
    "events": (
        r"(?i).*[-_]eve\.(?:fif|txt)|.*\.eve",
        r"(?i).*[-_]annot\.fif",
        *(_MARKED.format("events", suffix) for suffix in ("tsv", "csv", "txt")),
    ),
    "labels": (
        *(_MARKED.format("labels?|y", suffix) for suffix in ("csv", "txt", "npy", "mat")),
        r"(?i).*\.mat",
    ),
}
_CLASS_VARIABLE = re.compile(r"(?i).*(?:label|class|cond|(?<![a-z])y(?![a-z])).*")


def find_sides(files: list[str], everything: list[str]) -> dict[str, dict[str, str]]:
    """Return, for events and for labels, each recording's file.

    It lies beside the recording or, if both names are unique, in any other folder. Some of `files`
    may turn out to be another's labels.
    """
    return {side: _pair(files, everything, kinds) for side, kinds in _KINDS.items()}


def is_named_as_side(file: str) -> bool:
    """Say whether a file's name leaves no doubt that it holds events or labels."""
    name = split(file)[1]
    kinds = (*_KINDS["events"], _MARKED.format("labels?", "(?:csv|txt|npy|mat)"))
    return any(re.fullmatch(kind, name) for kind in kinds)


def _pair(files: list[str], everything: list[str], kinds: tuple[str, ...]) -> dict[str, str]:
    found: dict[str, str] = {}
    for kind in kinds:
        by_core = defaultdict(list)
        for other in everything:
            if re.fullmatch(kind, split(other)[1]):
                by_core[_core(other)].append(other)
        signals = [f for f in files if f not in by_core.get(_core(f), ())]
        namesakes = Counter(map(_core, signals))
        for file in signals:
            others = by_core[_core(file)]
            if not len(others) == namesakes[_core(file)] == 1:
                others = [other for other in others if split(other)[0] == split(file)[0]]
            if file not in found and (side := next(filter(_is_side, others), None)):
                found[file] = side
    return found


def _core(file: str) -> str:
    match = _NAME.fullmatch(split_suffix(split(file)[1])[0])
    return match["core"] if match else file


def _is_side(file: str) -> bool:
    """Y01.mat may be a young subject, and sub1.mat reaction times, so those are looked into."""
    suffix = split_suffix(file)[1]
    if is_named_as_side(file) or suffix not in arrays.SUFFIXES:
        return True
    try:
        with locations.local_copies([file]) as paths:
            variables = arrays.read_variables(paths[file])
            name = arrays.choose(variables, None, LABEL_NAMES, paths[file])
        labels = arrays.as_labels(variables[name])
    except (InputError, ValueError):
        return False
    if re.fullmatch(_MARKED.format("y", r"\w+"), split(file)[1]):
        return len(variables) == 1
    return bool(_CLASS_VARIABLE.fullmatch(name)) and len(set(labels)) < len(labels)


def side_pattern(pattern: str, file: str, side_file: str) -> str:
    """Return the pattern that is to `side_file` as `pattern` is to `file`."""
    folder, name = split(pattern)
    if split(file)[0] != split(side_file)[0]:
        folder = patterns.escape(split(side_file)[0])
    if not (core := _core(file)):
        return f"{folder}/{patterns.escape(split(side_file)[1])}"
    start, _, end = split(file)[1].partition(core)
    side_start, _, side_end = split(side_file)[1].partition(core)
    return f"{folder}/{side_start}{name.removeprefix(start).removesuffix(end)}{side_end}"
