"""From a file to filtered trials, beside MNE's own calls on the same file.

With --hour: a one-hour, 256-channel, 1 kHz EDF file (1.8 GB on disk, and 15 GB of memory for MNE),
and the peak memory of a process that reads it.
"""

import timing  # isort: skip

import multiprocessing
import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import edfio
import mne
import numpy as np

from gdm.signals.headers import inspect_session
from gdm.signals.layout import resolve_layout
from gdm.signals.sessions import find_sessions
from gdm.signals.settings import Preprocess, Recordings
from gdm.signals.trials import load_trials

USUAL = {"band": (8, 30), "resample": 128}
# Format, channels, rate, seconds and preprocessing.
JOBS = [
    (".fif", 8, 256, 240, USUAL),
    (".fif", 1, 100, 3600, {"band": (1, 30)}),
    (".edf", 64, 160, 120, USUAL),
    (".edf", 22, 250, 2400, {"band": (8, 30), "resample": 125}),
    (".edf", 3, 256, 3600, {"band": (0.5, 100), "notch": [50]}),
    (".bdf", 32, 2048, 120, USUAL),
    (".vhdr", 64, 1000, 300, {"band": (0.1, 40), "resample": 250}),
    (".set", 64, 500, 300, {"band": (1, 40)}),
    (".fif", 306, 1000, 60, USUAL),
]


def cues(seconds):
    return np.arange(2, seconds - 6, 6.0)


def write(path, n_channels, sfreq, seconds):
    data = 1e-5 * np.random.default_rng(0).standard_normal((n_channels, sfreq * seconds))
    raw = mne.io.RawArray(data, mne.create_info([f"E{i}" for i in range(n_channels)], sfreq, "eeg"))
    raw.set_annotations(mne.Annotations(cues(seconds), 0, "cue"))
    (raw.save if path.suffix == ".fif" else raw.export)(path, overwrite=True)


def write_hour(path):
    rng = np.random.default_rng(0)
    ranges = {"physical_range": (-3276.8, 3276.7), "physical_dimension": "uV"}
    signals = [
        edfio.EdfSignal.from_digital(
            rng.integers(-300, 300, 3_600_000, np.int16), 1000, label=f"E{index}", **ranges
        )
        for index in range(256)
    ]
    notes = [edfio.EdfAnnotation(onset, None, "cue") for onset in cues(3600)]
    edfio.Edf(signals, annotations=notes).write(path)


def plan(path, options):
    recordings = Recordings(files=str(path), classes={"cue": "cue"}, window=(0, 4))
    preprocess = Preprocess(**options)
    [session] = find_sessions(recordings)
    headers = {session: inspect_session(session, recordings, preprocess)}
    return session, recordings, preprocess, resolve_layout(headers, recordings, preprocess)


def ours(path, options):
    return load_trials(*plan(path, options)).trials["cue"]


def theirs(path, options):
    raw = mne.io.read_raw(path, preload=True).filter(*options["band"])
    if "notch" in options:
        raw.notch_filter(options["notch"])
    decimation = raw.info["sfreq"] / options.get("resample", raw.info["sfreq"])
    if not decimation.is_integer():  # Decimating the epochs is MNE's faster way, where it can.
        raw, decimation = raw.resample(options["resample"]), 1
    end = 4 - 1 / raw.info["sfreq"]
    return mne.Epochs(raw, tmin=0, tmax=end, baseline=None, decim=int(decimation)).get_data()


def measure(work, path, options):
    """Return seconds and peak gigabytes. It runs in a process of its own."""
    mne.set_log_level("error")
    seconds = timing.seconds(partial(work, path, options), repeats=1, warm_up=False)
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def hour(path):
    context = multiprocessing.get_context("forkserver")
    with ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool:
        pool.submit(write_hour, path).result()
        usual = {"band": (8, 30), "resample": 125}
        jobs = [(ours, usual), (ours, usual | {"whiten": True}), (theirs, usual)]
        plain, whitened, peer = [pool.submit(measure, w, path, o).result() for w, o in jobs]
    timing.show("1 h of 256 channels at 1 kHz, .edf, to 125 Hz", plain[0], "MNE", peer[0])
    print(f"Peak memory: {plain[1]:.2f} GB, {whitened[1]:.2f} GB whitened; MNE {peer[1]:.1f} GB.")


def main(folder):
    for suffix, n_channels, sfreq, seconds, options in JOBS:
        path = folder / f"recording{suffix}"
        write(path, n_channels, sfreq, seconds)
        assert ours(path, options).shape == theirs(path, options).shape
        own = timing.seconds(partial(load_trials, *plan(path, options)), 2, warm_up=False)
        look, peer = (timing.seconds(partial(w, path, options), 2, False) for w in (plan, theirs))
        low, high = options["band"]
        job = f"{seconds} s of {n_channels} channels at {sfreq} Hz, {suffix}, {low}-{high} Hz"
        timing.show(f"{job} (planning adds {timing.duration(look)})", own, "MNE", peer)


if __name__ == "__main__":
    mne.set_log_level("error")
    with TemporaryDirectory() as scratch:
        hour(Path(scratch, "hour.edf")) if "--hour" in sys.argv else main(Path(scratch))
