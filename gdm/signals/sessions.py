"""From the [recordings] table to sessions, without opening any signal."""

import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any
from unicodedata import normalize

from gdm.errors import InputError
from gdm.messages import listing
from gdm.signals import bids, patterns, public
from gdm.signals.files import RecordingFile, applies, find_companions, is_selected
from gdm.signals.folders import Folders, natural, split, split_suffix
from gdm.signals.manifest import read_manifest
from gdm.signals.settings import SIDE_FILES, Recordings, Rule

ONLY_SESSION = "1"


@dataclass(frozen=True)
class Session:
    """The recordings of one subject on one occasion, whose trials are pooled."""

    subject: str
    session: str
    parts: tuple[RecordingFile, ...] = field(hash=False)
    coordinates: dict[str, str] = field(default_factory=dict, hash=False)
    identity: dict[str, Any] = field(default_factory=dict, hash=False)

    @property
    def files(self) -> tuple[str, ...]:
        return tuple(part.location for part in self.parts)

    @property
    def inputs(self) -> tuple[str, ...]:
        """Every file whose content matters."""
        return tuple(location for part in self.parts for location in part.inputs)


def find_sessions(recordings: Recordings, notes: list[str] | None = None) -> list[Session]:
    """Return the sessions in order, and add to `notes` which files were left out.

    Raises InputError if there are none.
    """
    notes = [] if notes is None else notes
    folders = Folders()
    files = [_attach(file, recordings, folders) for file in _list_files(recordings, folders)]
    attached = {location for file in files for location in file.inputs[1:]}
    files = _select([file for file in files if file.location not in attached], recordings, notes)
    pooled = defaultdict(list)
    for file in files:
        pooled[_names(file)].append(file)
    order = sorted(pooled, key=lambda names: [natural(name) for name in names])
    sessions = [_pool(pooled[names], recordings) for names in order]
    if recordings.number_sessions:
        return _number(sessions, recordings.number_sessions)
    return sessions


def _list_files(recordings: Recordings, folders: Folders) -> list[RecordingFile]:
    if recordings.manifest:
        files = read_manifest(recordings.manifest, folders)
    elif recordings.bids:
        files = bids.list_files(recordings.bids, folders)
    elif recordings.dataset:
        files = public.fetch(recordings)
    else:
        pattern = recordings.files or ""
        files = [RecordingFile(*found) for found in patterns.match(pattern, folders)]
        if not files:
            raise InputError(f"recordings.files: no file matches {patterns.fill(pattern, {})}")
    return [replace(file, fields=_default_fields(file) | file.fields) for file in files]


def _default_fields(file: RecordingFile) -> dict[str, str]:
    return {"subject": split_suffix(split(file.location)[1])[0], "session": ONLY_SESSION}


def _attach(file: RecordingFile, recordings: Recordings, folders: Folders) -> RecordingFile:
    """Find the files that go with a recording."""
    if file.problem:
        return file
    side_files = dict(file.side_files)
    for side in SIDE_FILES:
        if side in side_files or not (pattern := getattr(recordings, side)):
            continue
        found = patterns.match(pattern, folders, file.fields)
        if len(found) != 1:
            wanted = patterns.fill(pattern, file.fields)
            state = f"matches {len(found)} files" if found else "is missing"
            return replace(file, problem=f"its {side} file {wanted} {state}")
        side_files[side] = found[0][0]
    try:
        companions = (*find_companions(file.location, folders), *file.companions)
    except OSError as error:
        return replace(file, problem=str(error))
    return replace(file, side_files=side_files, companions=companions)


def _select(
    files: list[RecordingFile], recordings: Recordings, notes: list[str]
) -> list[RecordingFile]:
    known = {name for file in files for name in file.fields}
    rule_sets = {"include": recordings.include, "exclude": recordings.exclude}
    rule_sets |= {f"classes.{label}": rules for label, rules in recordings.classes.items()}
    for key, rules in rule_sets.items():
        allowed = known | {"event"} if key.startswith("classes") else known
        for rule in rules:
            if unknown := [name for name in rule if name.lower() not in allowed]:
                raise InputError(
                    f"recordings.{key}: there is no field '{unknown[0]}'; "
                    f"there are {listing(sorted(allowed))}"
                )
            unused = not any(applies(rule, file.fields) for file in files)
            if unused and not recordings.dataset:
                notes.append(f"recordings.{key}: {rule} matches no file.")
            elif key in ("include", "exclude") and not recordings.dataset:
                notes += [f"recordings.{key}: no file has {name}." for name in _absent(rule, files)]
    wanted = [is_selected(file.fields, recordings) for file in files]
    if not any(wanted):
        raise InputError(f"recordings.include and exclude leave none of the {len(files)} files")
    if left_out := [_short(file) for file, keep in zip(files, wanted, strict=True) if not keep]:
        notes.append(
            f"{len(left_out)} of {len(files)} files left out by include or exclude: "
            f"{listing(left_out)}."
        )
    return [file for file, keep in zip(files, wanted, strict=True) if keep]


def _absent(rule: Rule, files: list[RecordingFile]) -> list[str]:
    return [
        f"{name} {value!r}"
        for name, values in rule.items()
        for value in values
        if not any(applies({name: [value]}, file.fields) for file in files)
    ]


def _short(file: RecordingFile) -> str:
    return "/".join(file.location.split("/")[-2:])


def _pool(files: list[RecordingFile], recordings: Recordings) -> Session:
    files = sorted(files, key=lambda file: (natural(split(file.location)[1]), file.location))
    deciding = {"run", "task", "label"}
    deciding |= {n.lower() for rules in recordings.classes.values() for r in rules for n in r}
    identity = [
        {
            "fields": {name: file.fields[name] for name in sorted(deciding & set(file.fields))},
            "format": split_suffix(file.location)[1],
            "side_files": list(file.side_files),
            "found": file.problem is None,
        }
        for file in files
    ]
    fields = files[0].fields
    known = bids.ENTITIES if recordings.bids else ("subject", "session", "label")
    columns = [name for name in fields if name not in known]
    coordinates = {
        name: ", ".join(dict.fromkeys(file.fields[name] for file in files))
        for name in (columns if recordings.manifest or recordings.bids else [])
    }
    return Session(*_names(files[0]), tuple(files), coordinates, {"files": identity})


def _names(file: RecordingFile) -> tuple[str, str]:
    """Return the subject and session as they are typed: macOS stores an accent apart."""
    return normalize("NFC", file.fields["subject"]), normalize("NFC", file.fields["session"])


def _number(sessions: list[Session], date_format: bool | str) -> list[Session]:
    by_subject = defaultdict(list)
    for session in sessions:
        by_subject[session.subject].append(session)
    return [
        replace(one, session=str(number), coordinates=one.coordinates | {"recorded": one.session})
        for own in by_subject.values()
        for number, one in enumerate(sorted(own, key=lambda s: _moment(s.session, date_format)), 1)
    ]


def _moment(name: str, date_format: bool | str) -> Any:
    if isinstance(date_format, str):
        try:
            return datetime.strptime(name, date_format)
        except (ValueError, re.error) as error:
            raise InputError(f"recordings.number_sessions: {error}") from error
    if re.match(r"\D*\d\d?\D(\d\d?|[A-Za-z]{3,9})\D\d\d", name):
        raise InputError(
            f"recordings.number_sessions: session '{name}' does not start with a four-digit year, "
            'so its order is unclear; give the format, as in number_sessions = "%d.%m.%Y"'
        )
    return natural(name)
