"""Each command as a process, on three cohorts, beside a plain script where one does the same.

Times are processor seconds, start-up included. flow_speed.py times `demo`, `run` and `schedule`
through Prefect and Dask. Arguments give other numbers of subjects.
"""

import timing  # isort: skip

import os
import resource
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import scipy.io

import gdm
from gdm.signals.cohort import write_cohort

HEADERS = """
import glob, mne
for path in glob.glob("recordings/**/*.edf", recursive=True):
    raw = mne.io.read_raw(path, verbose="error")
    print(raw.ch_names, raw.info["sfreq"], raw.annotations.count())
"""
OPEN = """
import glob, sys, xarray
results = xarray.open_zarr(glob.glob("results/*.zarr")[0], chunks=None)
distance = results["distance"].reset_coords(drop=True)
"""
EVERY_PAIR = OPEN + "distance.sel(ground='spatial').to_dataframe().to_csv(sys.stdout)"
NEAREST = OPEN + "print(distance['other'].values[distance.values.argsort()[..., 1:4]].tolist())"
MEANS = f"""{OPEN}
rows = distance.groupby(results["subject"].reset_coords(drop=True)).mean()
print(rows.groupby(xarray.DataArray(results["subject"].values, dims="other", name="b")).mean())
"""
DISTANCE = """
import numpy as np, scipy.optimize
a, b = (np.linalg.svd(np.load(f"{name}.npy"), full_matrices=False)[2] for name in "ab")
costs = np.sqrt(abs(a.shape[1] - np.array([((x @ b.mT) ** 2).sum((1, 2)) for x in a])))
print(costs[scipy.optimize.linear_sum_assignment(costs)].mean())
"""


def python(*words, repeats=2):
    """Return the least processor time of a Python process."""
    times = []
    for _ in range(repeats):
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        subprocess.run([sys.executable, *words], check=True, capture_output=True)
        times.append(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)
        if times[-1] > 3:
            break
    return min(times)


def command(line, size, script=None, repeats=2):
    job, ours = f"`gdm {line}`, {size}", python("-m", "gdm", *line.split(), repeats=repeats)
    if script:
        timing.show(job, ours, "a plain script", python("-c", script))
    else:
        timing.show_alone(job, ours)


def cohort(n_subjects):
    write_cohort(".", n_subjects)
    size = f"{4 * n_subjects:,} dictionaries"
    recording = min(Path("recordings").rglob("*.edf"))
    command("init recordings --force -o guessed.toml", f"{2 * n_subjects} files", HEADERS)
    command("run --dry-run", size)
    command("run --workers 0", size, repeats=1)
    command("run --workers 0", f"{size}, nothing to do")
    command("run --workers 0 --verify", size)
    command("status results", size)
    command("query results --ground spatial -f csv", size, EVERY_PAIR)
    command("query results --nearest 3", size, NEAREST)
    command("query results --mean-by subject -f csv", size, MEANS)
    command(f"query results --against {recording} --nearest 3", size)
    command("report results", size)
    command("prune results --keep 1 --yes", size)
    ranking(gdm.open_results("results"), recording, size)


def ranking(results, recording, size):
    atoms = results["atoms"].values
    gdm.rank_recording(results, recording)

    def loop():
        for other in results["atoms"].values:
            gdm.distance(atoms[0], other, rank=results.attrs["rank"])

    def ours():
        gdm.rank_dictionary(results, atoms[0], ground="chordal")

    job, peer = f"`rank_dictionary`, {size}", "`gdm.distance` in a loop"
    timing.show(job, timing.timed(ours), peer, timing.timed(loop))
    seconds = timing.timed(lambda: gdm.rank_recording(results, recording))
    timing.show_alone(f"`rank_recording`, {size}", seconds)


def saved_dictionaries(*shape):
    a, b = np.random.default_rng(0).standard_normal((2, *shape))
    np.save("a.npy", a)
    np.save("b.npy", b)
    scipy.io.savemat("a.mat", {"atoms": a})
    size = " x ".join(map(str, shape))
    command("compare a.npy b.npy", size, DISTANCE)
    for name, reader in (("a.npy", np.load), ("a.mat", scipy.io.loadmat)):
        gdm.signals.read_array(name)
        ours = timing.timed(lambda name=name: gdm.signals.read_array(name))
        least = timing.timed(lambda name=name, reader=reader: reader(name))
        timing.show_limit(f"`read_array`, {name}, {size}", ours, f"`{reader.__name__}`", least)


if __name__ == "__main__":
    for n_subjects in map(int, sys.argv[1:] or (3, 20, 200)):
        with TemporaryDirectory() as folder:
            os.chdir(folder)
            cohort(n_subjects)
    with TemporaryDirectory() as folder:
        os.chdir(folder)
        command("studies", "the list")
        for shape in [(2, 3, 16), (135, 10, 20), (50, 64, 1000), (2000, 3, 16)]:
            saved_dictionaries(*shape)
