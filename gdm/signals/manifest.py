"""A table that lists the recordings, in place of a file pattern."""

from collections import Counter
from pathlib import Path
from unicodedata import normalize

from gdm import locations, tables
from gdm.errors import InputError
from gdm.signals.files import RecordingFile
from gdm.signals.folders import Folders, split
from gdm.signals.settings import SIDE_FILES

_COLUMNS = {
    "file": ("file", "files", "filename", "file_name", "path", "file_path", "filepath"),
    "subject": tables.SUBJECT,
    "session": ("session", "session_id", "ses"),
}


def read_manifest(location: str, folders: Folders) -> list[RecordingFile]:
    """Return one file a row. Paths are relative to the manifest."""
    table = tables.read_table(location, _COLUMNS, [_COLUMNS["file"], tables.SUBJECT])
    fields = {
        name: _one_spelling(
            table, name, _with_decimal_points(cells) if name not in _COLUMNS else table.filled(name)
        )
        for name, cells in table.columns.items()
        if name not in ("file", *SIDE_FILES)
    }
    files: dict[tuple[str, ...], RecordingFile] = {}
    for row in range(len(table.filled("file"))):
        paths = {
            name: _beside(location, table.columns[name][row])
            for name in ("file", *SIDE_FILES)
            if name in table.columns and table.columns[name][row]
        }
        missing = [path for path in paths.values() if not folders.exists(path)]
        problem = f"{split(missing[0])[1]} is missing ({table.place(row)})" if missing else None
        own = {name: cells[row] for name, cells in fields.items()}
        path = paths.pop("file")
        if (key := (path, own["subject"], own.get("session", ""))) in files:
            raise InputError(f"{table.place(row)}: {path} is listed twice for one session")
        files[key] = RecordingFile(path, own, paths, problem=problem)
    return list(files.values())


def _beside(manifest: str, path: str) -> str:
    folder, path = split(manifest)[0], path.replace("\\", "/")
    if locations.is_remote(manifest) and not locations.is_remote(path):
        return f"{folder}/{path.removeprefix('./')}"
    # Only ~/ is the home folder; ~draft.edf is a file here.
    is_whole = locations.is_remote(path) or path.startswith("~/")
    return locations.resolve(path if is_whole else str(Path(folder, path)), "/")


def _one_spelling(table: tables.Table, column: str, cells: list[str]) -> list[str]:
    """Give 'Pre' among 'pre' the commoner spelling. Two such subjects may be two people."""
    cells = [normalize("NFC", cell) for cell in cells]
    usual = {cell.casefold(): cell for cell, _ in reversed(Counter(sorted(cells)).most_common())}
    for row, cell in enumerate(cells):
        if column == "subject" and cell != usual[cell.casefold()]:
            raise InputError(
                f"{table.place(row)}: the subjects '{cell}' and '{usual[cell.casefold()]}' differ "
                "only in letter case; spell them alike, or further apart"
            )
    return [usual[cell.casefold()] for cell in cells]


def _with_decimal_points(cells: list[str]) -> list[str]:
    """Spell a column that has decimal commas as it would be with points."""
    readings = [tables.number_readings(c) for c in cells if c.casefold() not in tables.MISSING]
    if all("," in found for found in readings) and any("." not in found for found in readings):
        return [cell.replace(".", "").replace(",", ".") for cell in cells]
    return cells
