"""A small study to disturb, and ways to see how far a run of it has come."""

import sys
from pathlib import Path

import numpy as np
from processes import eventually

import gdm
from gdm import locations

GDM = (sys.executable, "-m", "gdm")
STUDY = """
[synthetic]
n_atoms = 40
n_channels = 4
n_times = 10
n_signals = 2000
sparsity = 2
snr_db = 20
repeats = {repeats}

[learn]
max_iter = 30
tol = 0
curves = false

[compare]
grounds = ["chordal", "unsigned"]

[analysis]
enabled = false

[cluster]
{cluster}
"""


def write_study(folder, cluster="workers = 2", repeats=24):
    path = Path(folder) / "study.toml"
    path.write_text(STUDY.format(repeats=repeats, cluster=cluster))
    return path


def names_in(store):
    if locations.is_remote(str(store)):
        return [url.removeprefix(f"{store}/") for url in locations.list_remote(store)]
    return [str(path.relative_to(store)) for path in Path(store).glob("*/*")]


def wait_until_learning(run, store):
    """Return when the first dictionaries are stored, and the run is still going."""
    eventually(lambda: any(store.glob("cache/*.pack")) or run.process.poll(), pause=0.01)
    assert run.process.poll() is None, run.finish()


def succeeded(run):
    done = run.finish()
    assert done.returncode == 0 and "Traceback" not in done.stderr, done.stderr
    return done


def assert_same(store, expected):
    """Every array and coordinate is equal to the last bit."""
    found = gdm.open_results(store)
    assert found.attrs["status"] == "complete"
    assert set(found.variables) == set(expected.variables) >= {"atoms", "distance"}
    for name in expected.variables:
        np.testing.assert_array_equal(found[name].values, expected[name].values, err_msg=str(name))
