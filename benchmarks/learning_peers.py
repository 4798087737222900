"""What the learning benchmarks share: planted problems, SPAMS, and the time to reach a goal."""

import sys
from functools import partial
from pathlib import Path
from typing import NamedTuple

from timing import duration, seconds, show, timed  # isort: skip

import numpy as np
import spams

import gdm

sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))
from planted import best_matches, bursts, mixtures

__all__ = ["best_matches", "bursts", "mixtures"]

PASSES = (1, 2, 3, 4, 6, 8, 11, 16, 23, 32, 45, 64, 90)


class Problem(NamedTuple):
    shape: tuple[int, int, int]
    n_signals: int
    sparsity: int

    def draw(self, dtype="float32", **settings):
        """Return signals at 20 dB, and their atoms."""
        sizes = dict(zip(("n_atoms", "n_channels", "n_times"), self.shape, strict=True))
        sizes.update(n_signals=self.n_signals, sparsity=self.sparsity)
        signals, atoms = gdm.make_signals(0, **{"snr_db": 20} | sizes | settings)
        return signals.astype(dtype), atoms

    def __str__(self):
        n_atoms, n_channels, n_times = self.shape
        atoms = f"{n_atoms:,} atoms of {n_channels} x {n_times:,}"
        return f"{atoms}, {self.n_signals:,} signals, sparsity {self.sparsity}"


def found(atoms, learned):
    """Return the share of the atoms that are matched at 0.99."""
    return (best_matches(atoms, learned.reshape(atoms.shape)) > 0.99).mean()


def spams_learner(coder, batch, signals, n_atoms, sparsity, passes):
    settings = {"mode": 2, "lambda1": 0.15} if coder == "l1" else {"mode": 3, "lambda1": sparsity}
    batch = min(batch, len(signals))
    settings.update(K=n_atoms, batchsize=batch, iter=passes * len(signals) // batch)
    columns = signals.reshape(len(signals), -1).T
    return spams.trainDL(columns, numThreads=1, verbose=False, **settings).T


def spams_code(signals, atoms, sparsity):
    columns = (each.reshape(len(each), -1).T for each in (signals, atoms))
    # Without explicit zeros, its float32 code sometimes stops before the first pick.
    return spams.omp(*columns, L=sparsity, eps=0.0, lambda1=0.0, numThreads=1)


def our_learner(name, signals, n_atoms, sparsity, passes, **parameters):
    learner = getattr(gdm, name)(n_atoms, sparsity, max_iter=passes, random_state=0, **parameters)
    return learner.fit(signals).atoms_


def time_to_goal(learn, reached, patience):
    """Return the time of the fewest passes whose atoms have `reached`, or infinity.

    `learn` takes a number of passes. The search ends once a run takes `patience` seconds.
    """
    for passes in PASSES:
        results = []
        elapsed = seconds(lambda: results.append(learn(passes)), 1, False)  # noqa: B023
        if reached(results[0]):
            return elapsed if elapsed > 0.2 else min(elapsed, timed(partial(learn, passes)))
        if elapsed > patience:
            break
    return np.inf


def show_race(job, ours, peer, theirs):
    """Print a row, in which either side may have missed the goal."""
    if np.isfinite(ours + theirs):
        show(job, ours, peer, theirs)
    else:
        ours, theirs = (duration(t) if np.isfinite(t) else "not reached" for t in (ours, theirs))
        print(f"| {job} | {ours} | {peer} | {theirs} | |", flush=True)


def run_parts(*parts):
    """Run the functions that the command line names, or all of them."""
    for part in parts:
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            part()
