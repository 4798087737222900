"""Time whole M-DLA fits without shifts beside SPAMS.

Run with the peers' Python. Arguments choose parts: whole, large.
"""

from functools import partial

from timing import seconds, show, timed  # isort: skip

import numpy as np
from learning_peers import (
    Problem,
    found,
    mixtures,
    our_learner,
    run_parts,
    show_race,
    spams_code,
    spams_learner,
    time_to_goal,
)

PAPER = Problem((135, 10, 20), 2000, 3)


def whole():
    """A fit with default settings, beside 20 passes of SPAMS, which mostly find fewer atoms."""
    for problem, dtype in [
        (PAPER, "float64"),
        (PAPER, "float32"),
        (PAPER._replace(n_signals=20_000), "float32"),
        (Problem((2, 1, 16), 50, 1), "float64"),
        (Problem((8, 3, 10), 100, 2), "float32"),
        (Problem((20, 64, 50), 500, 2), "float32"),
        (Problem((10, 306, 100), 300, 2), "float64"),
        (Problem((50, 1, 1000), 1500, 3), "float32"),
        (Problem((500, 3, 50), 8000, 3), "float32"),
    ]:
        signals, atoms = mixtures(0, *problem, snr_db=20)
        signals, sizes = signals.astype(dtype), (len(atoms), problem.sparsity)
        ours = partial(our_learner, "MDLA", signals, *sizes, 200)
        peer = partial(spams_learner, "OMP", 250, signals, *sizes, 20)
        job = f"M-DLA, whole fit: {problem}, {dtype} ({found(atoms, ours()):.0%} found)"
        name = f"SPAMS, 20 passes ({found(atoms, peer()):.0%})"
        show(job, timed(ours), name, timed(peer))


def large():
    """Where SPAMS takes too long to find the atoms: the time to the error that it has by then."""
    for problem, batch, passes in [
        (Problem((2000, 3, 32), 30_000, 3), 2000, 3),
        (Problem((128, 1, 512), 5000, 50), 250, 6),
    ]:
        signals, sizes = problem.draw()[0], (problem.shape[0], problem.sparsity)
        judge, theirs = partial(error, signals[:2000], problem.sparsity), []
        peer = partial(spams_learner, "OMP", batch, signals, *sizes, passes)
        elapsed = seconds(lambda: theirs.append(peer()), 1, warm_up=False)  # noqa: B023
        goal = judge(theirs[0])
        for name in "MDLA", "KSVD", "MOD", "OnlineDL":
            learn = partial(our_learner, name, signals, *sizes)
            our_learner(name, signals[:100], 50, 3, 3)
            ours = time_to_goal(learn, lambda atoms: judge(atoms) <= goal, 3)  # noqa: B023
            job = f"{name} to an error of {goal:.1%}: {problem}"
            show_race(job, ours, f"SPAMS, {passes} passes", elapsed)


def error(signals, sparsity, atoms):
    rows, atoms = signals.reshape(len(signals), -1), np.float32(atoms.reshape(len(atoms), -1))
    residual = rows - spams_code(signals, atoms, sparsity).T @ atoms
    return np.vdot(residual, residual) / np.vdot(rows, rows)


if __name__ == "__main__":
    run_parts(whole, large)
