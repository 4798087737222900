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
# Greedy coding makes the error waver, so a rise ends nothing until this many passes gain nothing.
PATIENCE = 8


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
    trials, watch = Escape(progress.rng, escape), _Watch()
    for _ in range(max_iter):
        moves = trials.propose(fit, progress.settled)
        if progress.settled and not (trials.running or progress.hold):
            return kept, True
        before, atoms, progress.code = kept, rule.update(fit, progress), fit.code
        if len(atoms) == len(fit.atoms):
            atoms = replace_atoms(atoms, moves)
        fit = rule.encode(rule.constrain(atoms), progress)
        if _sizes(fit) != _sizes(before):
            trials, watch = Escape(progress.rng, escape), _Watch()
        least_gain = tol * max(min(kept.error, 1 - kept.error), ERROR_FLOOR)
        fit, kept = trials.judge(fit, least_gain)
        if kept is not before:  # A move that is on trial, or was undone, tells nothing new.
            steady = tol > 0 and _sizes(kept) == _sizes(before)
            progress.settled = steady and watch.has_settled(before, kept, least_gain)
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


class _Watch:
    """Tells when passes have stopped paying."""

    def __init__(self) -> None:
        self.best, self.stale_passes = np.inf, 0

    def has_settled(self, before: Fit, after: Fit, least_gain: float) -> bool:
        self.stale_passes += 1
        if after.objective < self.best - least_gain:
            self.best, self.stale_passes = after.objective, 0
        if self.stale_passes >= PATIENCE:
            return True
        if abs(before.objective - after.objective) >= least_gain:
            return False
        n_atoms = len(after.atoms)
        cosines = np.vecdot(before.atoms.reshape(n_atoms, -1), after.atoms.reshape(n_atoms, -1))
        moved = (1 - cosines**2) * after.atom_energy / after.coder.total_energy
        return bool(moved.max() < least_gain * min(0.5, LONE_MOVER / n_atoms))
