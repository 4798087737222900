"""Public data sets by name. Only the files that a study selects are downloaded."""

import difflib
import inspect
import json
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from gdm.errors import InputError, RunError
from gdm.messages import listing
from gdm.signals.files import RecordingFile, applies, is_selected
from gdm.signals.settings import Recordings

PHYSIONET_SUBJECTS = range(1, 110)
PHYSIONET_RUNS = range(1, 15)


def fetch(recordings: Recordings) -> list[RecordingFile]:
    """Return the data set's files, downloading those that are not in MNE's data folder yet."""
    name = recordings.dataset or ""
    try:
        with warnings.catch_warnings(action="ignore"):
            is_physionet = name.casefold() in ("physionet", "eegmmidb", "eegbci")
            files = _physionet(recordings) if is_physionet else _moabb(name, recordings)
    except OSError as error:
        raise RunError(
            f"Could not download {name}: {error}\nFiles that are downloaded already need no "
            "network; `include` under [recordings] selects them."
        ) from error
    if not files:
        raise InputError(f"recordings.include, exclude and classes select no file of {name}")
    return files


def _physionet(recordings: Recordings) -> list[RecordingFile]:
    from mne.datasets import eegbci

    rules = [rule for rules in recordings.classes.values() for rule in rules] or [{}]
    files = []
    for subject in PHYSIONET_SUBJECTS:
        own = {
            r: {"subject": f"{subject:03}", "session": "1", "run": f"{r:02}"}
            for r in PHYSIONET_RUNS
        }
        runs = [
            run
            for run, fields in own.items()
            if is_selected(fields, recordings) and any(applies(rule, fields) for rule in rules)
        ]
        paths = eegbci.load_data(subject, runs, update_path=False, verbose="error") if runs else []
        files += [RecordingFile(p.as_posix(), own[r]) for r, p in zip(runs, paths, strict=True)]
    return files


def _moabb(name: str, recordings: Recordings) -> list[RecordingFile]:
    """Each subject is saved once as FIF, so that later runs and the workers need no MOABB."""
    import mne

    if not name.isidentifier():
        raise InputError(f"recordings.dataset: '{name}' is no name of a MOABB class")
    folder = Path(mne.get_config("MNE_DATA", "~/mne_data")).expanduser().absolute() / "gdm" / name
    index = folder / "subjects.json"
    if not index.exists():
        subjects = _moabb_dataset(name).subject_list
        folder.mkdir(parents=True, exist_ok=True)
        index.write_text(json.dumps([int(subject) for subject in subjects]))
    files = []
    for subject in json.loads(index.read_text()):
        if _may_be_selected(str(subject), recordings):
            if not (folder / str(subject)).exists():
                _convert(name, subject, folder / str(subject))
            files += [
                RecordingFile(
                    path.as_posix(),
                    {"subject": str(subject), "session": path.parent.name, "run": path.name[:-8]},
                )
                for path in sorted((folder / str(subject)).glob("*/*_raw.fif"))
            ]
    return files


def _may_be_selected(subject: str, recordings: Recordings) -> bool:
    """Sessions and runs are unknown until the download, so only what is said of subjects counts."""
    by_subject = {
        "include": [{k: v for k, v in r.items() if k == "subject"} for r in recordings.include],
        "exclude": [rule for rule in recordings.exclude if list(rule) == ["subject"]],
    }
    return is_selected({"subject": subject}, recordings.model_copy(update=by_subject))


def _moabb_dataset(name: str) -> Any:
    try:
        from moabb.datasets.utils import dataset_dict
    except ImportError as error:
        raise InputError(
            f"recordings.dataset: {name} needs: pip install 'grassmann-dictionary-metrics[moabb]'"
        ) from error
    if name not in dataset_dict:
        near = difflib.get_close_matches(name, [*dataset_dict, "physionet"], cutoff=0.3)
        raise InputError(f"recordings.dataset: MOABB has no '{name}'. Nearest: {listing(near)}")
    marks_artefacts = "artifact_handling" in inspect.signature(dataset_dict[name]).parameters
    return dataset_dict[name](**({"artifact_handling": "annotate_bad"} if marks_artefacts else {}))


def _convert(name: str, subject: int, folder: Path) -> None:
    import mne

    with mne.use_log_level("error"), TemporaryDirectory(dir=folder.parent) as scratch:
        whole = Path(scratch, "subject")
        for session, runs in _moabb_dataset(name).get_data([subject])[subject].items():
            (whole / session).mkdir(parents=True)
            for run, raw in runs.items():
                # MOABB's annotations name the classes; its trigger codes lie at other times.
                kept = [i for i, kind in enumerate(raw.get_channel_types()) if kind != "stim"]
                raw.pick(kept).save(whole / session / f"{run}_raw.fif")
        if not folder.exists():
            whole.rename(folder)
