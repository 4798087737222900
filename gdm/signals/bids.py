"""BIDS trees. Finding the files takes no more than their names; mne-bids reads the sidecars."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from gdm import locations
from gdm.errors import InputError
from gdm.signals import patterns
from gdm.signals.files import RecordingFile
from gdm.signals.folders import Folders, split, split_suffix

if TYPE_CHECKING:
    from mne.io import BaseRaw

_DATATYPES = ("eeg", "meg", "ieeg")
_FORMATS = (".vhdr", ".edf", ".bdf", ".set", ".fif")
_FIELDS = {"sub": "subject", "ses": "session", "task": "task", "run": "run", "acq": "acquisition"}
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
    return [
        RecordingFile(
            location,
            {"task": "", "run": "", "acquisition": "", "datatype": location.split("/")[-2]}
            | {_FIELDS[key]: value for key, value in _entities(location).items() if key in _FIELDS},
            companions=tuple(_sidecars(location, root, folders)),
            bids_root=root,
        )
        for location in found
    ]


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


def read_described(file: RecordingFile, paths: dict[str, Path]) -> "BaseRaw":
    """Return the recording with its sidecars' events, channel types, bads and positions."""
    if not locations.is_remote(file.location):
        return _read(Path(file.location))
    with TemporaryDirectory(prefix="gdm-") as folder:
        tree = {
            location: Path(folder + location.removeprefix(file.bids_root or ""))
            for location in (file.location, *file.companions)
        }
        for location, path in tree.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(paths[location], path)
        return _read(tree[file.location])


def _read(path: Path) -> "BaseRaw":
    try:
        import mne_bids
    except ImportError as error:
        raise InputError("BIDS needs: pip install 'grassmann-dictionary-metrics[bids]'") from error
    described = mne_bids.get_bids_path_from_fname(path, check=False)
    return mne_bids.read_raw_bids(described, on_ch_mismatch="reorder")
