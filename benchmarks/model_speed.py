"""Time the learners that no library offers, beside the same algorithms in NumPy and SciPy.

Run with the peers' Python. Arguments choose parts: thresholding, erspud, multicomponent, rotated.
"""

from functools import partial

from timing import seconds, show, show_limit, timed  # isort: skip

import numpy as np
from learning_peers import Problem, found, our_learner, run_parts, show_race, time_to_goal
from rotation_speed import plain_pursuit
from scipy import sparse
from scipy.optimize import linprog

import gdm

ITKM_PASSES = 5
# The first paper's nDRI-DLA makes this many passes.
NDRI_PASSES = 80


def thresholding():
    """From one start, both sides make the same passes and reach the same atoms."""
    for problem in [
        Problem((2, 1, 16), 100, 1),
        Problem((96, 1, 64), 10_000, 4),
        Problem((384, 1, 256), 20_000, 16),
        Problem((20, 64, 50), 500, 2),
        Problem((10, 306, 100), 300, 2),
        Problem((2000, 3, 32), 6000, 3),
        Problem((200, 1, 1000), 1000, 50),
    ]:
        signals, atoms = problem.draw()
        rows, start = (np.float32(each).reshape(len(each), -1) for each in (signals, atoms))
        for name in "ITKM", "ITKrM":
            fixed = {"init": atoms, "tol": 0, "escape": False}
            ours = partial(our_learner, name, signals, len(atoms), problem[2], ITKM_PASSES, **fixed)
            peer = partial(plain_itkm, rows, start, problem.sparsity, name == "ITKrM")
            assert found(ours(), peer()) > 0.95
            elapsed = timed(ours)
            show(f"{name}, {ITKM_PASSES} passes: {problem}", elapsed, "NumPy", timed(peer))
            if problem.n_signals == 20_000:
                least = ITKM_PASSES * timed(partial(np.matmul, rows, start.T))
                show_limit(f"{name}, the same", elapsed, "its matrix products", least)


def plain_itkm(rows, atoms, sparsity, residual):
    starts = sparsity * np.arange(len(rows) + 1)
    for _ in range(ITKM_PASSES):
        responses = rows @ atoms.T
        picks = np.abs(responses).argpartition(-sparsity)[:, -sparsity:]
        picked, shape = np.take_along_axis(responses, picks, 1), responses.shape
        signs = sparse.csr_array((np.sign(picked).ravel(), picks.ravel(), starts), shape)
        sums = signs.T @ rows
        if residual:
            grams = (atoms @ atoms.T)[picks[:, :, None], picks[:, None]]
            weights = np.linalg.solve(grams, picked[:, :, None]).ravel()
            sums -= (signs.T @ sparse.csr_array((weights, picks.ravel(), starts), shape)) @ atoms
            sums += np.bincount(picks.ravel(), np.abs(picked).ravel(), len(atoms))[:, None] * atoms
        norms = np.linalg.norm(sums, axis=1, keepdims=True)
        atoms = np.divide(sums, norms, out=atoms.copy(), where=norms > 0)
    return atoms


def erspud():
    """The published algorithm solves a linear program for each pair of signals."""
    for problem in [
        Problem((4, 1, 4), 40, 1),
        Problem((10, 1, 10), 116, 3),
        Problem((30, 1, 30), 511, 8),
        Problem((60, 3, 20), 1229, 10),
        Problem((20, 64, 16), 300, 3),
    ]:
        law = {"dictionary": "gaussian", "coefficients": "gaussian", "snr_db": np.inf}
        signals, atoms = problem.draw("float64", **law)
        ours = partial(our_learner, "ERSpUD", signals, len(atoms), problem.sparsity, 200)
        job = f"ERSpUD: {problem} ({found(atoms, ours()):.0%} found)"
        rows = np.linalg.svd(signals.reshape(len(signals), -1), False)[0][:, : len(atoms)]
        one = np.mean([timed(partial(least_l1, rows, rows[i] + rows[i + 1])) for i in (0, 2)])
        count = len(rows) // 2
        show(job, timed(ours), f"{count} programs in HiGHS, from a sample", count * one)


def least_l1(rows, constraint):
    """Solve min ‖rows @ w‖₁ with constraint·w = 1, by its dual."""
    limits, costs = [(-1, 1)] * len(rows) + [(None, None)], np.append(np.zeros(len(rows)), -1)
    dual = np.vstack([rows, -constraint]).T
    return linprog(costs, A_eq=dual, b_eq=np.zeros(len(dual)), bounds=limits)


def multicomponent():
    for problem in [
        Problem((4, 3, 16), 100, 2),
        Problem((50, 3, 32), 2000, 3),
        Problem((200, 3, 64), 5000, 3),
        Problem((20, 64, 32), 600, 2),
        Problem((10, 306, 50), 150, 2),
        Problem((20, 1, 1000), 600, 2),
    ]:
        signals, atoms = multicomponent_signals(*problem)
        reached, sizes = partial(finds_most, atoms), (len(atoms), problem.sparsity)
        learn = partial(our_learner, "MulticomponentDL", signals, *sizes)
        learn(3)
        ours = time_to_goal(learn, reached, 1)
        theirs = time_to_goal(partial(plain_multicomponent, signals, *sizes), reached, 0.5)
        show_race(f"MulticomponentDL to 75% of the atoms: {problem}", ours, "NumPy", theirs)


def multicomponent_signals(shape, n_signals, sparsity):
    rng = np.random.default_rng(0)
    atoms = unit_channels(rng.standard_normal(shape))
    support = rng.random((n_signals, shape[0])).argsort(axis=1)[:, :sparsity]
    gains = rng.standard_normal((n_signals, sparsity, shape[1]))
    signals = np.einsum("nsc,nsct->nct", gains, atoms[support])
    return np.float32(signals + rng.normal(0, 0.1 * signals.std(), signals.shape)), atoms


def unit_channels(atoms):
    return atoms / np.linalg.norm(atoms, axis=2, keepdims=True).clip(1e-30)


def finds_most(atoms, learned):
    matches = np.abs(atoms.swapaxes(0, 1) @ unit_channels(learned).transpose(1, 2, 0)).mean(axis=0)
    return (matches.max(axis=1) > 0.99).mean() >= 0.75


def plain_multicomponent(signals, n_atoms, sparsity, passes):
    """Simultaneous OMP on all signals at once, then least squares in each channel."""
    channels, everyone = signals.swapaxes(0, 1), np.arange(len(signals))[:, None]
    atoms, ridge = unit_channels(channels[:, :n_atoms]), 1e-4 * np.eye(n_atoms, dtype="f")
    for _ in range(passes):
        left = correlations = channels @ atoms.mT
        grams, picks = atoms @ atoms.mT + ridge, everyone[:, :0]
        for step in range(sparsity):
            picks = np.column_stack([picks, np.einsum("cnk,cnk->nk", left, left).argmax(axis=1)])
            system = grams[:, picks[:, :, None], picks[:, None]]
            solved = np.linalg.solve(system, correlations[:, everyone, picks, None])
            code = np.zeros_like(correlations)
            code[:, everyone, picks] = solved[..., 0]
            if step + 1 < sparsity:
                left = correlations - code @ grams
        atoms = unit_channels(np.linalg.solve(code.mT @ code + ridge, code.mT @ channels))
    return atoms.swapaxes(0, 1)


def rotated():
    """A whole fit, beside the coding alone of the first paper's passes, timed on a few signals."""
    for problem, max_shift in [
        (Problem((2, 3, 16), 50, 1), 0),
        (Problem((135, 10, 20), 2000, 3), 0),
        (Problem((500, 3, 32), 7000, 2), 0),
        (Problem((20, 1, 64), 600, 2), 0),
        (Problem((10, 3, 1000), 300, 2), 0),
        (Problem((20, 22, 80), 500, 3), 0),
        (Problem((5, 64, 100), 100, 1), 0),
        (Problem((3, 306, 32), 40, 1), 0),
        (Problem((12, 3, 50), 700, 3), 150),
    ]:
        signals, atoms = problem.draw("float64", rotated=True, max_shift=max_shift)
        length = atoms.shape[2] if max_shift else None
        learner = gdm.NDRIDLA(len(atoms), problem.sparsity, length, random_state=0)
        gdm.NDRIDLA(2, 2, length, max_iter=4).fit(signals[:20, :3])  # Compiles.
        ours = timed(partial(learner.fit, signals))
        few = signals[: 1 + 200_000 // (len(atoms) * (max_shift + 1) * (atoms.shape[1] ** 2 + 30))]
        one = seconds(partial(plain_pursuit, few, atoms, problem.sparsity), 1, False) / len(few)
        job = f"NDRIDLA: {problem}, shifts of up to {max_shift} ({learner.n_iter_} passes)"
        peer = f"NumPy's batched SVD, {NDRI_PASSES} passes, from a sample"
        show(job, ours, peer, NDRI_PASSES * len(signals) * one)


if __name__ == "__main__":
    run_parts(thresholding, erspud, multicomponent, rotated)
