"""BIDS trees. Finding the files takes no more than their names; mne-bids reads the channels."""

import re
import shutil
import warnings
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from gdm import locations, tables
from gdm.errors import InputError
from gdm.signals import patterns
from gdm.signals.files import RecordingFile
from gdm.signals.folders import Folders, split, split_suffix

_DATATYPES = ("eeg", "meg", "ieeg")
_FORMATS = (".vhdr", ".edf", ".bdf", ".set", ".fif")
_FIELDS = {"sub": "subject", "ses": "session", "task": "task", "run": "run", "acq": "acquisition"}
ENTITIES = ("subject", "session", "task", "run", "acquisition", "datatype")
_SIDECARS = ("events", "channels", "electrodes", "coordsystem", *_DATATYPES)


def list_files(root: str, folders: Folders) -> list[RecordingFile]:
    """Return the raw recordings under a BIDS root, each with the sidecars that apply to it."""
    found = [
        location
        for level in ("sub-*", "sub-*/ses-*")
        for kind in _DATATYPES
        for location, _ in patterns.match(
            f"{patterns.escape(root)}/{level}/{kind}/sub-*_{kind}.*", folders
        )
        if split_suffix(location)[1] in _FORMATS
        and _entities(location).get("acq") not in ("calibration", "crosstalk")
        and _entities(location)["sub"] != "emptyroom"
    ]
    if not found:
        raise InputError(f"recordings.bids: {root} holds no sub-*/[ses-*/]eeg/*_eeg.* recording")
    people = _participants(f"{root}/participants.tsv", folders)
    return [
        RecordingFile(
            location,
            people[f"sub-{_entities(location)['sub']}"]
            | {"task": "", "run": "", "acquisition": "", "datatype": location.split("/")[-2]}
            | {_FIELDS[key]: value for key, value in _entities(location).items() if key in _FIELDS},
            companions=tuple(_sidecars(location, root, folders)),
            bids_root=root,
        )
        for location in found
    ]


def _participants(location: str, folders: Folders) -> dict[str, dict[str, str]]:
    """Return each participant's cells, in the columns that say anything."""
    columns = read_tsv(location).columns if folders.exists(location) else {}
    ids = columns.pop("participant_id", [])
    columns = {
        name: [cell * (cell != "n/a") for cell in cells]
        for name, cells in columns.items()
        if name not in (*ENTITIES, "label", "event") and set(cells) - {"n/a", ""}
    }
    rows = {id_: {name: cells[i] for name, cells in columns.items()} for i, id_ in enumerate(ids)}
    return defaultdict(lambda: dict.fromkeys(columns, ""), rows)


def read_tsv(location: str) -> tables.Table:
    """Read a BIDS table. It may have no rows, and a quote in it is just a character."""
    lines = enumerate(tables.read_text(location).split("\n"), 1)
    rows = {number: line.split("\t") for number, line in lines if line.strip()}
    header = rows.pop(min(rows)) if rows else []
    columns = {
        name.strip().casefold(): ["".join(row[i : i + 1]).strip() for row in rows.values()]
        for i, name in enumerate(header)
    }
    return tables.Table(location, columns, list(rows), "\t")


def table_of(file: RecordingFile, kind: str) -> str | None:
    """Return the most specific of a recording's "events" or "channels" tables, if it has any."""
    own = [path for path in file.companions if re.search(rf"[/_]{kind}\.tsv$", path)]
    return max(own, key=lambda path: (path.count("/"), len(_entities(path))), default=None)


def _entities(location: str) -> dict[str, str]:
    pairs = [part.partition("-") for part in split(location)[1].split("_")[:-1]]
    return {key: value for key, _, value in pairs}


def _sidecars(location: str, root: str, folders: Folders) -> list[str]:
    """Follow the inheritance principle: any folder above, and any subset of the entities."""
    own, found, folder = _entities(location).items(), [], location
    while len(folder) > len(root):
        folder = split(folder)[0]
        for name in folders.names(folder):
            stem, suffix = split_suffix(name)
            if suffix in (".tsv", ".json") and stem.split("_")[-1] in _SIDECARS:
                entities = {key: value for key, value in _entities(name).items() if key != "space"}
                found += [f"{folder}/{name}"] if entities.items() <= own else []
    return found


def read_described(file: RecordingFile, paths: dict[str, Path], is_epoched: bool) -> Any:
    """Return the recording's `Info` with its sidecars' channel types, bads and positions."""
    if not locations.is_remote(file.location):
        return _read(Path(file.location), is_epoched)
    with TemporaryDirectory(prefix="gdm-") as folder:
        tree = {
            location: Path(folder + location.removeprefix(file.bids_root or ""))
            for location in (file.location, *file.companions)
        }
        for location, path in tree.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(paths[location], path)
        return _read(tree[file.location], is_epoched)


def _read(path: Path, is_epoched: bool) -> Any:
    try:
        import mne_bids
    except ImportError as error:
        raise InputError("BIDS needs: pip install 'grassmann-dictionary-metrics[bids]'") from error
    described = mne_bids.get_bids_path_from_fname(path, check=False)
    read = mne_bids.read_epochs_bids if is_epoched else mne_bids.read_raw_bids
    with warnings.catch_warnings(action="ignore"):  # Of its events, which are not used.
        return read(described, on_ch_mismatch="reorder").info
