"""Whole commands, by the clock on the wall: python benchmarks/flow_speed.py [JOB ...]

Jobs: start, ssvep (needs GDM_TEST_DATA), angles, tensor, sweep, scaling, cohort, recovery.
Without any, the first three run. The others take minutes each.
"""

import timing  # isort: skip

import os
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import psutil

import gdm
from gdm.flows.fits import learn_batch
from gdm.flows.plan import Inputs, Plan
from gdm.flows.sweep import load_sweep
from gdm.flows.tasks import Serial
from gdm.metrics.grounds import GROUNDS
from gdm.signals.cohort import write_cohort
from gdm.storage.cache import Cache
from gdm.storage.objects import create_store

SSVEP = """\
[recordings]
files = "ssvep/subject{subject}/record-[{session}]_raw.fif"
events = "ssvep/subject{subject}/record-[{session}]-eve.fif"
classes = { rest = "1", 13Hz = "2", 21Hz = "3", 17Hz = "4" }
window = [1.0, 5.0]
exclude = [{ subject = "07", session = "2012.07.11-15.33.08" }]
[preprocess]
band = [8.0, 30.0]
resample = 128
[learn]
n_atoms = 5
atom_seconds = 1.0
sparsity = 8
[compare]
metrics = ["wasserstein", "hausdorff"]
"""
SYNTHETIC = """\
analysis = {{ enabled = false }}
synthetic = {{ {signals}, repeats = {repeats} }}
learn = {{ curves = false, max_iter = {passes} }}
compare = {{ grounds = {grounds} }}
"""
EEG_SIZED = "n_atoms = 5, n_channels = 22, n_times = 80, n_signals = 10, sparsity = 1"
TINY = "n_atoms = 2, n_channels = 1, n_times = 4, n_signals = 8, sparsity = 1"


class Measured(NamedTuple):
    seconds: float
    driver: int
    largest: int


def command(*words) -> Measured:
    """Run gdm, and watch the peak memory of the driver and of the largest of its processes."""
    start, peaks = time.perf_counter(), {}
    process = psutil.Popen(
        [sys.executable, "-m", "gdm", *map(str, words)], stdout=subprocess.DEVNULL
    )
    while True:
        with suppress(subprocess.TimeoutExpired, psutil.TimeoutExpired):
            status = process.wait(0.25)
            break
        with suppress(psutil.Error):
            for each in [process, *process.children(recursive=True)]:
                peaks[each.pid] = max(peaks.get(each.pid, 0), each.memory_info().rss)
    assert status == 0, f"gdm {words} failed"
    return Measured(
        time.perf_counter() - start, peaks.get(process.pid, 0), max([0, *peaks.values()])
    )


def show(job: str, measured: Measured) -> None:
    memory = f"{measured.driver / 1e9:.2f} GB | {measured.largest / 1e9:.2f} GB"
    print(f"| {job} | {timing.duration(measured.seconds)} | {memory} |", flush=True)


def wall(work, repeats: int = 5) -> str:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return timing.duration(sorted(times)[repeats // 2])


def python(*words) -> None:
    subprocess.run([sys.executable, *map(str, words)], check=True, stdout=subprocess.DEVNULL)


def synthetic(signals: str, repeats: int, grounds: list[str], passes: int = 1) -> Path:
    text = SYNTHETIC.format(signals=signals, repeats=repeats, grounds=grounds, passes=passes)
    Path("study.toml").write_text(text)
    return Path("study.toml")


def start() -> None:
    print(f"| `import gdm` | {wall(lambda: python('-c', 'import gdm'))} |")
    print(f"| `gdm --help` | {wall(lambda: python('-m', 'gdm', '--help'))} |")
    command("demo", "warm")
    show("`gdm demo`", command("demo", "demo"))
    os.environ["NUMBA_CACHE_DIR"] = str(Path("kernels").absolute())
    show("`gdm demo`, compiling every kernel", command("demo", "cold"))
    del os.environ["NUMBA_CACHE_DIR"]
    print(f"| `gdm schedule`, started and stopped | {wall(schedule, 1)} |")


def schedule() -> None:
    words = [sys.executable, "-um", "gdm", "schedule", "demo/study.toml", "--cron", "0 0 1 1 *"]
    environment = os.environ | {"XDG_STATE_HOME": str(Path("state").absolute())}
    with subprocess.Popen(words, stdout=subprocess.PIPE, env=environment) as process:
        assert process.stdout.readline().startswith(b"Serving")
        process.terminate()


def ssvep() -> None:
    Path("ssvep").symlink_to(DATA / "ssvep")
    Path("study.toml").write_text(SSVEP)
    command("run", "--store", "warm")
    show("SSVEP study, with analysis and report", command("run"))
    show("The same with nothing to do", command("run"))
    show("The same afresh, `--workers 0`", command("run", "--workers", 0, "--store", "alone"))


def angles() -> None:
    eight = [name for name, ground in GROUNDS.items() if ground.subspace and name != "martin"]
    command("run", synthetic(EEG_SIZED, 3, eight), "--store", "warm")
    for name, grounds in (("geodesic", ["geodesic"]), ("all eight angle grounds", eight)):
        shutil.rmtree("results", ignore_errors=True)
        command("run", synthetic(EEG_SIZED, 600, []))
        show(f"600 dictionaries, {name}", command("run", synthetic(EEG_SIZED, 600, grounds)))


def tensor() -> None:
    command("run", synthetic(EEG_SIZED, 10_000, []))
    show("Tensor of 10,000", command("run", synthetic(EEG_SIZED, 10_000, ["chordal"])))
    command("run", synthetic(EEG_SIZED, 10_100, []))
    show("Adding 100", command("run", synthetic(EEG_SIZED, 10_100, ["chordal"])))
    command("prune", "results", "--keep", 1, "--yes")
    print(f"| Files in the store | {sum(path.is_file() for path in Path('results').rglob('*'))} |")
    results = gdm.open_results("results")
    words = ("-m", "gdm", "query", "results", "--dictionary", "repeat=5000")
    print(f"| Opening it | {wall(lambda: gdm.open_results('results'))} |")
    print(f"| One row | {wall(lambda: results['distance'][0, 0, 5000].values)} |")
    print(f"| Ten nearest | {wall(lambda: gdm.nearest(results, 10, repeat=5000))} |")
    print(f"| One row, as a command | {wall(lambda: python(*words, '--format', 'csv'))} |")
    print(f"| Ten nearest, as a command | {wall(lambda: python(*words, '--nearest', 10))} |")


def sweep() -> None:
    cache = Cache(create_store(str(Path("plain").absolute())))
    inputs = Inputs.find(load_sweep(synthetic(TINY, 2000, [])))
    jobs = Plan.make(inputs, cache, Serial, False).missing(cache)

    def plain_loop() -> None:
        for source, [fit] in jobs:
            source.learn(source.load(), fit)

    learn_batch(cache.objects, jobs[:1])
    each = timing.seconds(plain_loop, repeats=1, warm_up=False) / len(jobs)
    print(f"| One tiny fit and its scores, in a plain loop | {timing.duration(each)} |")
    for count in (10_000, 100_000):
        measured = command("run", synthetic(TINY, count, []), "--store", count, "--workers", 2)
        show(f"{count:,} tiny fits", measured)
        print(f"| Overhead a fit | {timing.duration(measured.seconds / count - each / 2)} |")


def scaling() -> None:
    study = synthetic("rotated = false, n_signals = 20000", 1200, [], passes=30)
    for workers in (1, 2):
        show(f"{workers} workers", command("run", study, "--workers", workers, "--store", workers))


def cohort() -> None:
    study = write_cohort("cohort", n_subjects=109, n_sessions=3, n_classes=4, n_channels=64)
    show("109 subjects x 3 sessions x 4 classes, 64 channels", command("run", study))


def recovery() -> None:
    Path("study.toml").write_bytes((files("gdm.studies") / "recovery.toml").read_bytes())
    show("The first paper's 120 trials", command("run"))
    final = gdm.open_results("results")["score"].sel(measure=["detection_0.99", "detection_0.97"])
    table = final.isel(iteration=-1).to_dataframe()
    print(table.groupby(["algorithm", "rotated", "snr_db", "measure"])["score"].mean().unstack())


DATA = Path(os.environ.get("GDM_TEST_DATA", ".")).absolute()
JOBS = {
    job.__name__: job for job in (start, ssvep, angles, tensor, sweep, scaling, cohort, recovery)
}

if __name__ == "__main__":
    for name in sys.argv[1:] or list(JOBS)[:3]:
        with TemporaryDirectory() as folder:
            os.chdir(folder)
            JOBS[name]()
