"""Time M-DLA beside SPAMS, the first paper's `mdla`, alphacsc and SPORCO.

Run with the peers' Python. Arguments choose parts: unshifted, passes, convolutional.
"""

import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

from timing import TOOLS, duration, seconds, show  # isort: skip

import numpy as np

import gdm

sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))
from planted import best_matches, bursts, mixtures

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
# A peer that has not caught up after this many seconds is stopped.
PATIENCE = 4


def unshifted():
    import spams

    for shape, n_signals, sparsity, dtype in [
        ((135, 10, 20), 2000, 3, "float64"),
        ((135, 10, 20), 2000, 3, "float32"),
        ((8, 3, 10), 100, 2, "float32"),
        ((135, 10, 20), 20_000, 3, "float32"),
        ((20, 64, 50), 500, 2, "float32"),
        ((500, 3, 50), 8000, 3, "float32"),
    ]:
        signals, atoms = mixtures(0, shape, n_signals, sparsity, snr_db=20)
        signals, learner = signals.astype(dtype), gdm.MDLA(shape[0], sparsity, random_state=0)
        ours = seconds(lambda: learner.fit(signals), repeats=3)  # noqa: B023
        batch, start = min(250, n_signals), time.process_time()
        theirs = spams.trainDL(
            np.asfortranarray(signals.reshape(n_signals, -1).T),
            **{"K": shape[0], "mode": 3, "lambda1": sparsity, "numThreads": 1, "verbose": False},
            **{"batchsize": batch, "iter": 20 * n_signals // batch},
        )
        elapsed, theirs = time.process_time() - start, theirs.T.reshape(shape)
        found = [f"{(best_matches(atoms, a) > 0.99).mean():.0%}" for a in (learner.atoms_, theirs)]
        job = f"Fit {shape[0]} atoms of {shape[1]} x {shape[2]} to {n_signals:,} {dtype} signals"
        show(f"{job} ({found[0]} found)", ours, f"SPAMS, 20 passes ({found[1]})", elapsed)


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
        job = f"One pass, {n_trials} x {shape[1]} x {n_times}, 5 atoms of {shape[2]}"
        allowed = min(sparsity, shape[0])  # The peer refuses more terms than atoms.
        theirs = mdla_pass(signals, shape[0], shape[2], allowed)
        show(
            f"{job}, sparsity {sparsity}", (many - few) / 40, f"`mdla`, sparsity {allowed}", theirs
        )


def mdla_pass(signals, *sizes):
    with tempfile.NamedTemporaryFile(suffix=".npy") as file:
        np.save(file.name, signals)
        command = [TOOLS / "mdla/bin/python", "-c", MDLA_PASS, file.name, *map(str, sizes)]
        return float(subprocess.check_output(command).split()[-1])


def convolutional():
    """Time to equal recovery: a whole fit, beside the peer's time to every atom at 0.95."""
    for shape, lengths, each in [((3, 1, 32), [300] * 50, 2), ((3, 8, 32), [10_000], 100)]:
        trials, atoms = bursts(
            0, shape, lengths, each, snr_db=20, signs=[1]
        )  # alphacsc needs one sign.
        signals, learner = np.array(trials), gdm.MDLA(shape[0], each, shape[2], random_state=0)
        ours = seconds(lambda: learner.fit(signals), repeats=3)  # noqa: B023
        worst = best_matches(atoms, learner.atoms_, shifts=True).min()
        job = f"Fit 3 shifted atoms to {' x '.join(map(str, signals.shape))} (worst {worst:.3f})"
        for name, learn in ("alphacsc", learn_alphacsc), ("SPORCO", learn_sporco):
            elapsed, worst = time_to_recover(learn, signals, atoms)
            if worst >= 0.95:
                show(job, ours, f"{name} (worst {worst:.3f})", elapsed)
            else:
                cells = job, duration(ours), f"{name} (worst {worst:.3f})", f"> {duration(elapsed)}"
                print(f"| {' | '.join(cells)} | > {elapsed / ours:,.0f}x |", flush=True)


class Finished(Exception):
    pass


def time_to_recover(learn, signals, atoms):
    """Return a peer's time until its worst atom reaches 0.95, without scoring, and that atom."""
    spent, best, resumed = 0.0, 0.0, 0.0

    def report(learned):
        nonlocal spent, best, resumed
        spent += time.process_time() - resumed
        norms = np.linalg.norm(learned, axis=(1, 2), keepdims=True)
        best = max(best, best_matches(atoms, learned / norms, shifts=True).min())
        if best >= 0.95 or spent > PATIENCE:
            raise Finished
        resumed = time.process_time()

    with warnings.catch_warnings(action="ignore"):
        learn(signals[:1, :, :300], atoms.shape, 2, lambda learned: None)  # Compiles.
        try:
            resumed = time.process_time()
            learn(signals, atoms.shape, 1000, report)
        except Finished:
            pass
    return spent, best


def learn_alphacsc(signals, shape, n_iter, report):
    from alphacsc import learn_d_z_multi

    # Its default coder: the other, "lgcd", fails under NumPy 2.4.
    learn_d_z_multi(
        signals,
        *(shape[0], shape[2]),
        **{"n_iter": n_iter, "rank1": False, "uv_constraint": "auto", "solver_d": "auto"},
        **{"D_init": "chunk", "lmbd_max": "scaled", "reg": 0.2, "eps": 0},
        **{"random_state": 0, "verbose": 0, "raise_on_increase": False},
        callback=lambda encoder, objective: report(encoder.D_hat),
    )


def learn_sporco(signals, shape, n_iter, report):
    from sporco.dictlrn.cbpdndl import ConvBPDNDictLearn

    def callback(solver):
        return report(solver.getdict().reshape(shape[::-1]).T)

    settings = {"MaxMainIter": n_iter, "Callback": callback, "CBPDN": {"rho": 5.0}}
    options = ConvBPDNDictLearn.Options(settings, dmethod="pgm")
    start = np.random.default_rng(0).standard_normal(shape[::-1])
    if shape[1] == 1:
        signals, start = signals[:, 0], start[:, 0]
    ConvBPDNDictLearn(start, signals.T, 0.1, options, dmethod="pgm", dimK=1, dimN=1).solve()


if __name__ == "__main__":
    for part in (unshifted, passes, convolutional):
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            part()
