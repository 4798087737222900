"""The iteration that all learners share: update, try an escape, code, and judge the result."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gdm.learning.escape import Escape
from gdm.learning.state import Fit, Progress

# Errors below this count as this much in the stopping rule, or exact data would never stop.
ERROR_FLOOR = 0.01
# Among many atoms, one that is still on its way hardly shows in the error. It is given time while
# it gains this many times its own share of the tolerance.
LONE_MOVER = 10


class Rule(NamedTuple):
    """The steps that make one learner differ from another; see `Learner`."""

    encode: Callable[[np.ndarray, Progress], Fit]
    update: Callable[[Fit, Progress], np.ndarray]
    constrain: Callable[[np.ndarray], np.ndarray]


def iterate(
    rule: Rule,
    atoms: np.ndarray,
    progress: Progress,
    *,
    max_iter: int,
    tol: float,
    escape: bool,
    callback: Callable[[np.ndarray], object] | None = None,
) -> tuple[Fit, bool]:
    """Improve `atoms`, and return the last fit and whether it converged.

    While an escape has yet to pay, the fit from before it is the one that is reported.
    """
    kept = fit = rule.encode(rule.constrain(atoms), progress)
    trials, best = Escape(progress.rng, escape), fit.objective
    for _ in range(max_iter):
        moves = trials.propose(fit, progress.settled)
        if progress.settled and not (moves or progress.hold):
            return kept, True
        before, atoms = fit, rule.update(fit, progress)
        if len(atoms) == len(fit.atoms):
            atoms = replace_atoms(atoms, moves)
        fit = rule.encode(rule.constrain(atoms), progress)
        if _sizes(fit) != _sizes(before):
            trials, best = Escape(progress.rng, escape), np.inf
        least_gain = tol * max(min(kept.error, 1 - kept.error), ERROR_FLOOR)
        fit, kept = trials.judge(fit, least_gain)
        stalled = _has_stalled(before, kept, best - kept.objective, least_gain)
        progress.settled = tol > 0 and stalled and not trials.running
        best = min(best, kept.objective)
        progress.history.append(kept.error)
        if callback is not None:
            callback(kept.atoms)
    return kept, progress.settled and not progress.hold


def replace_atoms(atoms: np.ndarray, moves: dict[int, np.ndarray]) -> np.ndarray:
    """Return `atoms` with those that `moves` names replaced."""
    if moves:
        atoms = atoms.copy()
        atoms[list(moves)] = list(moves.values())
    return atoms


def _sizes(fit: Fit) -> tuple[int, int]:
    return len(fit.atoms), fit.code.atom.shape[1]


def _has_stalled(before: Fit, after: Fit, gain: float, least_gain: float) -> bool:
    if not 0 < gain < least_gain:
        return gain <= 0
    n_atoms = len(after.atoms)
    cosines = np.vecdot(before.atoms.reshape(n_atoms, -1), after.atoms.reshape(n_atoms, -1))
    moved = (1 - cosines**2) * after.atom_energy / after.coder.total_energy
    return bool(moved.max() < LONE_MOVER * least_gain / n_atoms)
