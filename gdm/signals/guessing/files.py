"""Find the recordings in a folder, and the [recordings] settings that would find them again."""

import re
from collections import Counter
from dataclasses import dataclass, field

from gdm.errors import InputError
from gdm.messages import listing
from gdm.signals import arrays, patterns
from gdm.signals.files import find_companions
from gdm.signals.folders import Folders, split_suffix
from gdm.signals.guessing.names import guess_pattern
from gdm.signals.guessing.people import Row, guess_fields
from gdm.signals.guessing.sides import find_sides, is_named_as_side, side_pattern
from gdm.signals.guessing.words import stages, without_stages

FORMATS = (".edf", ".bdf", ".gdf", ".vhdr", ".set", ".fif", ".fif.gz")
_NOT_SIGNALS = re.compile(r"(?i)[-_](ave|cov|ica|fwd|inv|trans|proj|src|bem|sol)\.fif(\.gz)?$")
_OTHER_FORMAT = re.compile(r"(?i).*?\.(cnt|xdf|nwb|mff|ds|cdt|sqd|con)(?=/|$)")


@dataclass
class FoundFiles:
    """Settings with absolute patterns or, if no pattern fits, the rows of a manifest."""

    settings: dict[str, str] = field(default_factory=dict)
    manifest: list[Row] = field(default_factory=list)
    guesses: list[str] = field(default_factory=list)


def find_files(root: str) -> FoundFiles:
    """Look through a folder. Raises InputError if it holds no recording."""
    folders = Folders()
    if folders.exists(f"{root}/dataset_description.json"):
        return FoundFiles({"bids": root}, guesses=["It is a BIDS tree."])
    found, everything = FoundFiles(), list(folders.walk(root))
    candidates = _recordings(everything, root, folders)
    sides = find_sides(candidates, everything)
    sided = {path for own in sides.values() for path in own.values()}
    files = _one_version_each([f for f in candidates if f not in sided], root, found.guesses)
    sides = {side: {f: own[f] for f in files if f in own} for side, own in sides.items()}
    found.guesses += _unused(sorted(set(everything) - set(candidates) - sided), root)
    relative = [file.removeprefix(f"{root}/") for file in files]
    rows = dict(zip(files, guess_fields(relative, found.guesses), strict=True))
    if pattern := guess_pattern(relative):
        found.settings = _settings(f"{patterns.escape(root)}/{pattern}", rows, sides, folders)
    if found.settings:
        found.guesses.append(f"The files follow the pattern {pattern}.")
        return found
    found.guesses.append("No one pattern describes the files, so a manifest lists them. Check it.")
    found.manifest = [
        {"file": file, **row} | {side: own.get(file, "") for side, own in sides.items() if own}
        for file, row in rows.items()
    ]
    return found


def _recordings(everything: list[str], root: str, folders: Folders) -> list[str]:
    for suffixes in (FORMATS, arrays.SUFFIXES):
        files = [f for f in everything if split_suffix(f)[1] in suffixes]
        parts = {part for file in files for part in find_companions(file, folders)}
        files = [f for f in files if not (f in parts or _NOT_SIGNALS.search(f))]
        if files := [file for file in files if not is_named_as_side(file)]:
            return files
    raise InputError(f"{root} holds no recording: no {listing(FORMATS + arrays.SUFFIXES)} file")


def _one_version_each(files: list[str], root: str, guesses: list[str]) -> list[str]:
    """Keep the version that most recordings have, or else the least processed."""
    paths = {file: file.removeprefix(f"{root}/") for file in files}
    versions = {file: (split_suffix(file)[1], *stages(path)) for file, path in paths.items()}
    counts = Counter(versions.values())

    def rank(file: str) -> tuple[int, int]:
        return -counts[versions[file]], sum(word != "raw" for word in versions[file])

    best: dict[str, str] = {}
    for file in sorted(files, key=rank):
        best.setdefault(without_stages(paths[file]), file)
    kept = set(best.values())
    if others := [paths[file] for file in files if file not in kept]:
        guesses.append(
            f"Left out as another format or processing stage of a recording that is used: "
            f"{listing(others)}. To use them instead, name them in files or the manifest."
        )
    return sorted(kept)


def _unused(others: list[str], root: str) -> list[str]:
    """Name the files that a user may have meant to be part of the study."""
    paths = [file.removeprefix(f"{root}/") for file in others]
    reasons = {
        "named like events or labels, but paired with no recording": filter(
            is_named_as_side, paths
        ),
        "arrays that are no recording's labels. If they are signals, they need a study of "
        "their own, or channel names and a row in a manifest": (
            p for p in paths if split_suffix(p)[1] in arrays.SUFFIXES and not is_named_as_side(p)
        ),
        "in a format that has to be saved as FIF first": (
            match[0] for path in paths if (match := _OTHER_FORMAT.match(path))
        ),
    }
    named = {reason: dict.fromkeys(own) for reason, own in reasons.items()}
    return [f"Left out {listing(own)}: {reason}." for reason, own in named.items() if own]


def _settings(
    pattern: str, rows: dict[str, Row], sides: dict[str, dict[str, str]], folders: Folders
) -> dict[str, str]:
    """Return the patterns, if they find just these files and say of them what the rows say."""
    fields = dict(patterns.match(pattern, folders))
    sided = {path for own in sides.values() for path in own.values()}
    if fields.keys() - sided != rows.keys() or not _agree(fields, rows):
        return {}
    settings = {"files": pattern}
    for side, own in sides.items():
        if own:
            settings[side] = side_pattern(pattern, *next(iter(own.items())))
            if any(patterns.fill(settings[side], fields[f]) != own.get(f) for f in rows):
                return {}
    return settings


def _agree(fields: dict[str, Row], rows: dict[str, Row]) -> bool:
    """Subjects and sessions may be spelled otherwise, but only a manifest gives coordinates."""
    for name in ("subject", "session"):
        pairs = {
            (row[name], fields[file].get(name, file if name == "subject" else ""))
            for file, row in rows.items()
        }
        if any(stages(own.get(name, "")) for own in fields.values()):
            return False
        if any(len(set(side)) < len(pairs) for side in zip(*pairs, strict=True)):
            return False
    return not any("group" in row for row in rows.values())
