"""Tiny studies, and ways to look at their stores."""

import copy
from pathlib import Path

import xarray as xr

import gdm
from gdm.flows.sweep import read_tables
from gdm.signals.cohort import write_cohort

SYNTHETIC = {
    "synthetic": {
        "n_atoms": 3,
        "n_channels": 2,
        "n_times": 8,
        "n_signals": 30,
        "sparsity": 1,
        "snr_db": 20,
        "repeats": 4,
    },
    "learn": {"max_iter": 3, "curves": False},
    "compare": {"grounds": ["chordal", "unsigned"], "metrics": ["wasserstein", "hausdorff"]},
    "analysis": {"enabled": False},
}


def changed(study, changes):
    """Return the study's tables with dotted keys set."""
    study = copy.deepcopy(study)
    for key, value in changes.items():
        section, _, name = key.partition(".")
        if name:
            study.setdefault(section, {})[name] = value
        else:
            study[key] = value
    return study


def cohort_study(folder, n_subjects=3):
    """Write a few short EDF files, and return a study of them."""
    write_cohort(folder, n_subjects=n_subjects, n_sessions=2, n_channels=4, n_trials=3)
    tables = read_tables(folder / "study.toml")
    files = str(folder / tables["recordings"]["files"])
    return {
        "recordings": tables["recordings"] | {"files": files},
        "preprocess": {"band": [5, 30]},
        "learn": {"n_atoms": 2, "atom_seconds": 0.25, "sparsity": 2, "max_iter": 3},
        "compare": {"grounds": ["chordal", "frequency"], "metrics": ["wasserstein", "hausdorff"]},
        "analysis": {"enabled": False},
    }


def run(study, store, **options):
    return gdm.run(study, store=store, **{"workers": 0, "quiet": True, **options})


def files_of(store):
    return {
        path.relative_to(store).as_posix(): path.read_bytes()
        for path in Path(store).rglob("*")
        if path.is_file()
    }


def assert_same_results(store, other):
    a, b = (gdm.open_results(place).load() for place in (store, other))
    xr.testing.assert_identical(a.assign_attrs(run=0), b.assign_attrs(run=0))


def flip_a_byte(path, position=None):
    content = bytearray(path.read_bytes())
    content[len(content) // 3 if position is None else position] ^= 0xFF
    path.write_bytes(content)
