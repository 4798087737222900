"""Find the recordings in a folder, and the [recordings] settings that would find them again."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from gdm.errors import InputError
from gdm.messages import listing
from gdm.signals import arrays, patterns
from gdm.signals.files import find_companions
from gdm.signals.folders import Folders, split, split_suffix
from gdm.signals.guessing.names import guess_fields, guess_pattern

FORMATS = (".edf", ".bdf", ".gdf", ".vhdr", ".set", ".fif", ".fif.gz")
_NOT_SIGNALS = re.compile(
    r"(?i)([-_](eve|annot|ave|cov|ica|fwd|inv|trans|proj|src|bem|sol|labels|y)\.\w+(\.gz)?)$"
)
_SIDE_ENDINGS = {
    "events": (
        *("-eve.fif", "_eve.fif", ".eve", "-eve.txt", "-annot.fif", "_annot.fif"),
        *(f"{mark}events.{suffix}" for mark in "_-" for suffix in ("tsv", "csv", "txt")),
    ),
    "labels": (
        *(f"{mark}labels.{suffix}" for mark in "_-" for suffix in ("csv", "txt", "npy", "mat")),
        *("_y.npy", ".mat"),
    ),
}


@dataclass
class FoundFiles:
    """Settings with absolute patterns or, if no pattern fits, the rows of a manifest."""

    settings: dict[str, str] = field(default_factory=dict)
    manifest: list[dict[str, str]] = field(default_factory=list)
    guesses: list[str] = field(default_factory=list)


def find_files(root: str) -> FoundFiles:
    """Look through a folder. Raises InputError if it holds no recording."""
    folders = Folders()
    if folders.exists(f"{root}/dataset_description.json"):
        return FoundFiles({"bids": root}, guesses=["It is a BIDS tree."])
    found, everything = FoundFiles(), list(folders.walk(root))
    files = _without_copies(_recordings(everything, root, folders), found.guesses)
    sides = {side: _side_files(files, everything, ends) for side, ends in _SIDE_ENDINGS.items()}
    relative = [file.removeprefix(f"{root}/") for file in files]
    if pattern := guess_pattern(relative):
        found.settings = _settings(f"{patterns.escape(root)}/{pattern}", files, sides, folders)
    if found.settings:
        found.guesses.append(f"The files follow the pattern {pattern}.")
        return found
    found.guesses.append("The files follow no one pattern, so a manifest lists them. Check it.")
    found.manifest = [
        {"file": file, **fields} | {side: own.get(file, "") for side, own in sides.items() if own}
        for file, fields in zip(files, guess_fields(relative), strict=True)
    ]
    return found


def _recordings(everything: list[str], root: str, folders: Folders) -> list[str]:
    for suffixes in (FORMATS, arrays.SUFFIXES):
        files = [f for f in everything if split_suffix(f)[1] in suffixes]
        parts = {part for file in files for part in find_companions(file, folders)}
        if files := [f for f in files if f not in parts and not _NOT_SIGNALS.search(f)]:
            return files
    raise InputError(f"{root} holds no recording: no {listing(FORMATS + arrays.SUFFIXES)} file")


def _base(file: str) -> str:
    """The path without its suffix or MNE's ending, as other files of the recording have it."""
    return re.sub(r"[-_](raw|eeg|meg|epo)$", "", split_suffix(file)[0])


def _without_copies(files: list[str], guesses: list[str]) -> list[str]:
    """Of one recording in several formats, keep the format that most files have."""
    counts = Counter(split_suffix(file)[1] for file in files)
    best: dict[str, str] = {}
    for file in sorted(files, key=lambda file: -counts[split_suffix(file)[1]]):
        best.setdefault(_base(file), file)
    if copies := [split(file)[1] for file in files if best[_base(file)] != file]:
        guesses.append(f"Left out as another format of the same recording: {listing(copies)}.")
    return sorted(best.values())


def _side_files(
    files: list[str], everything: list[str], endings: tuple[str, ...]
) -> dict[str, str]:
    """Look beside each recording and, if its name is unique, in any other folder."""
    by_name = defaultdict(list)
    for other in set(everything) - set(files):
        by_name[split(other)[1]].append(other)
    namesakes = Counter(split(file)[1] for file in files)
    found: dict[str, str] = {}
    for file in files:
        for path in (
            stem + end for stem in (split_suffix(file)[0], _base(file)) for end in endings
        ):
            others = by_name[split(path)[1]]
            if path in others or (len(others) == namesakes[split(file)[1]] == 1):
                found.setdefault(file, path if path in others else others[0])
    return found


def _settings(
    pattern: str, files: list[str], sides: dict[str, dict[str, str]], folders: Folders
) -> dict[str, str]:
    """Return the patterns, if they find just these files."""
    fields = dict(patterns.match(pattern, folders))
    sided = {path for own in sides.values() for path in own.values()}
    if fields.keys() - sided != set(files):
        return {}
    settings = {"files": pattern}
    for side, own in sides.items():
        if own:
            settings[side] = _side_pattern(pattern, *next(iter(own.items())))
            if any(patterns.fill(settings[side], fields[f]) != own.get(f) for f in files):
                return {}
    return settings


def _side_pattern(pattern: str, file: str, side_file: str) -> str:
    folder, name = split(pattern)
    if split(file)[0] != split(side_file)[0]:
        folder = patterns.escape(split(side_file)[0])
    base = split(_base(file))[1]
    ending = split(file)[1].removeprefix(base)
    return f"{folder}/{name.removesuffix(ending)}{split(side_file)[1].removeprefix(base)}"
