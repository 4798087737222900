"""Time learning with shifts beside alphacsc, SPORCO and the first paper's `mdla`.

Run with the peers' Python. Arguments choose parts: recovery, passes, growth.
"""

import subprocess
import tempfile
from functools import partial

from timing import TOOLS, duration, seconds, show, show_alone, timed  # isort: skip

import numpy as np
from convolutional_peers import GOAL, alphacsc, sporco, time_to_recover, worst_match
from learning_peers import bursts, run_parts, show_race

import gdm

# The GPL peer needs an old NumPy, so it runs in a process of its own.
MDLA_PASS = """
import sys, time, warnings, numpy as np
from mdla import MultivariateDictLearning
warnings.simplefilter("ignore")
signals, (n_atoms, length, sparsity) = np.load(sys.argv[1]), map(int, sys.argv[2:])
def fit(passes):
    start = time.process_time()
    MultivariateDictLearning(
        n_atoms, passes, tol=0, n_nonzero_coefs=sparsity, kernel_init_len=length, random_state=0
    ).fit(signals.transpose(0, 2, 1).copy())
    return time.process_time() - start
print((fit(4) - fit(1)) / 3)
"""
# A peer that has not recovered the atoms after this many seconds is stopped.
PATIENCE = 4
# The atoms' shape, the signals' lengths and their events. Then each peer's quickest settings, of
# 8 to 24 that were tried: alphacsc's penalty, start and window; SPORCO's penalty, start, update
# and seed.
PROBLEMS = [
    ((3, 1, 32), [300] * 50, 2, (0.3, "greedy", False), (0.4, "random", "cns", 0)),
    ((3, 8, 32), [10_000], 100, (0.3, "greedy", False), (0.1, "chunk", "cns", 0)),
    ((3, 64, 16), [200] * 20, 2, (0.8, "chunk", True), (0.1, "chunk", "pgm", 2)),
    ((2, 306, 50), [200] * 10, 1, (0.6, "greedy", False), (0.3, "chunk", "pgm", 1)),
    ((2, 3, 250), [1500] * 20, 1, (0.8, "chunk", False), (0.1, "chunk", "cns", 0)),
    ((2, 1, 1000), [4000] * 20, 1, (0.6, "greedy", False), (0.3, "chunk", "pgm", 1)),
    ((8, 3, 32), range(100, 500, 8), 2, (0.3, "greedy", False), (0.3, "chunk", "pgm", 2)),
]


def describe(shape, lengths):
    sizes = "-".join(f"{n:,}" for n in sorted({min(lengths), max(lengths)}))
    return f"{shape[0]:,} atoms of {shape[2]:,} in {len(lengths):,} x {shape[1]} x {sizes}"


def recovery():
    """The time until every atom is matched at 0.95, with both peers and three of our learners."""
    for shape, lengths, each, *settings in PROBLEMS:
        # alphacsc needs events of one sign, and both peers signals of one length.
        trials, atoms = bursts(0, shape, lengths, each, snr_db=20, signs=[1])
        padded = np.array([np.pad(x, [(0, 0), (0, max(lengths) - x.shape[1])]) for x in trials])
        signals, peers = padded if len(set(lengths)) == 1 else trials, {}
        for name, peer in ("alphacsc", alphacsc), ("SPORCO", sporco):
            learn = partial(peer, *settings[name == "SPORCO"])
            time_to_recover(learn, padded, atoms, 0.02)  # Compiles, and plans its FFTs.
            peers[name] = time_to_recover(learn, padded, atoms, PATIENCE)
        for learner in gdm.MDLA, gdm.KSVD, gdm.MOD:
            learner = learner(shape[0], each, shape[2], random_state=0)
            worst = worst_match(atoms, learner.fit(signals).atoms_)
            whole = f"whole fit: {worst:.3f} in {duration(timed(partial(learner.fit, signals)))}"
            job = f"{type(learner).__name__} to {GOAL}: {describe(shape, lengths)} ({whole})"
            ours = min(time_to_recover(partial(gdm_fit, learner), signals, atoms, 1) for _ in "123")
            show_peers(job, ours, peers)


def gdm_fit(learner, signals, shape, report):
    learner.fit(signals, callback=report)


def show_peers(job, ours, peers):
    """Show our time beside the quicker peer's, and say how the other fared."""
    (name, time), (other, others_time) = sorted(peers.items(), key=lambda peer: peer[1])
    slower = duration(others_time) if np.isfinite(others_time) else f"over {PATIENCE} s"
    show_race(job, ours, f"{name} ({other}: {slower})", time)


def passes():
    for shape, n_trials, n_times, sparsity in [
        ((5, 22, 80), 72, 750, 1),
        ((5, 8, 128), 8, 512, 8),
        ((5, 64, 160), 20, 640, 8),
    ]:
        signals = np.array(bursts(0, shape, [n_times] * n_trials, sparsity, snr_db=0)[0])
        learner = gdm.MDLA(shape[0], sparsity, shape[2], tol=0, random_state=0)
        few, many = (
            seconds(lambda: learner.set_params(max_iter=n).fit(signals), repeats=3)  # noqa: B023
            for n in (1, 41)
        )
        job = f"One M-DLA pass: {describe(shape, [n_times] * n_trials)}, sparsity {sparsity}"
        allowed = min(sparsity, shape[0])  # The peer refuses more terms than atoms.
        theirs = mdla_pass(signals, shape[0], shape[2], allowed)
        show(job, (many - few) / 40, f"`mdla`, sparsity {allowed}", theirs)


def mdla_pass(signals, *sizes):
    with tempfile.NamedTemporaryFile(suffix=".npy") as file:
        np.save(file.name, signals)
        command = [TOOLS / "mdla/bin/python", "-c", MDLA_PASS, file.name, *map(str, sizes)]
        return float(subprocess.check_output(command).split()[-1])


def growth():
    """Sizes that the peers cannot reach. A pass should cost in proportion to atoms x samples."""
    for shape, lengths, each in [
        ((5, 3, 64), [100_000], 400),
        ((5, 3, 64), [1_000_000], 4000),
        ((5, 3, 64), [10_000_000], 40_000),
        ((5, 64, 1000), [100_000], 50),
        ((200, 3, 16), [48] * 2000, 1),
        ((2000, 3, 16), [48] * 2000, 1),
    ]:
        signals = np.float32(bursts(0, shape, lengths, each, snr_db=20)[0])
        learner = gdm.MDLA(shape[0], each, shape[2], max_iter=3, tol=0, random_state=0)
        job = f"M-DLA, the start and 3 passes: {describe(shape, lengths)}, sparsity {each:,}"
        show_alone(job, timed(partial(learner.fit, signals)))


if __name__ == "__main__":
    run_parts(recovery, passes, growth)
