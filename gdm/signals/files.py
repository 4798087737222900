"""One recording's file, the files that belong to it, and the rules that select it."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from unicodedata import normalize

from gdm import locations
from gdm.signals.folders import Folders, split, split_suffix
from gdm.signals.settings import Recordings, Rule


@dataclass(frozen=True)
class RecordingFile:
    """A recording's main file, and what is known about it without opening it."""

    location: str
    fields: dict[str, str]
    side_files: dict[str, str] = field(default_factory=dict)
    companions: tuple[str, ...] = ()
    bids_root: str | None = None
    problem: str | None = None  # Raised on opening, so that it fails only this session.

    @property
    def inputs(self) -> tuple[str, ...]:
        if self.problem:
            return ()
        return (self.location, *self.companions, *self.side_files.values())


def applies(rule: Rule, fields: dict[str, str]) -> bool:
    """Say whether a file's fields have one of the rule's values for each field that it names."""
    return all(
        any(_equal(value, fields.get(name.lower(), "")) for value in values)
        for name, values in rule.items()
        if name != "event"
    )


def is_selected(fields: dict[str, str], recordings: Recordings) -> bool:
    """Say whether `include` and `exclude` keep a file."""
    included = not recordings.include or any(applies(r, fields) for r in recordings.include)
    return included and not any(applies(rule, fields) for rule in recordings.exclude)


def _equal(value: int | str, text: str) -> bool:
    if isinstance(value, str):  # macOS stores an accent apart from its letter.
        return normalize("NFC", text) == normalize("NFC", value)
    return bool(re.fullmatch(f"0*{value}", text))


def find_companions(location: str, folders: Folders) -> list[str]:
    """Return the existing files that a reader opens along with this one."""
    suffix = split_suffix(location)[1]
    if suffix == ".vhdr":
        with locations.local_copies([location]) as paths:
            named = brainvision_names(paths[location])
        return list(filter(folders.exists, (f"{split(location)[0]}/{name}" for name in named)))
    if suffix == ".set":
        return _eeglab_data(location, folders)
    return _fif_parts(location, folders) if suffix in (".fif", ".fif.gz") else []


def brainvision_names(header: Path) -> list[str]:
    """Return the names of the data file and the marker file."""
    content = header.read_bytes()
    encoding = "utf-8" if re.search(rb"(?i)codepage\s*=\s*utf-8", content) else "cp1252"
    names = re.findall(rb"(?im)^(?:Data|Marker)File[ \t]*=[ \t]*(\S[^\r\n]*)", content)
    return [name.decode(encoding, "replace").strip() for name in names]


def _eeglab_data(location: str, folders: Folders) -> list[str]:
    own = f"{split_suffix(location)[0]}.fdt"
    if folders.exists(own):
        return [own]
    # A renamed .set still names its old .fdt, which is then one without a .set of its own.
    folder = split(location)[0]
    names = folders.names(folder)
    return [f"{folder}/{n}" for n in names if n.endswith(".fdt") and f"{n[:-4]}.set" not in names]


def _fif_parts(location: str, folders: Folders) -> list[str]:
    stem, suffix = split_suffix(location)
    parts = [location]
    while True:
        if "_split-01_" in stem:
            following = location.replace("_split-01_", f"_split-{len(parts) + 1:02}_")
        else:
            following = f"{stem}-{len(parts)}{suffix}"
        if not (folders.exists(following) and _continues_in(parts[-1], following)):
            return parts[1:]
        parts.append(following)


def _continues_in(part: str, following: str) -> bool:
    """A split FIF file ends with the name of its next part, unlike a mere namesake."""
    if locations.is_remote(part) or part.endswith(".gz"):
        return True
    with Path(part).open("rb") as file:
        file.seek(max(0, Path(part).stat().st_size - 2**20))
        return split(following)[1].encode() in file.read()
