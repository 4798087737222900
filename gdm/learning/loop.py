"""The iteration that all learners share: update, try an escape, code, and judge the result."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gdm.learning.escape import Escape
from gdm.learning.state import Fit, Progress

# Errors below this count as this much in the stopping rule, or exact data would never stop.
ERROR_FLOOR = 0.01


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
    moves, best = Escape(progress.rng, enabled=escape), fit.objective
    for _ in range(max_iter):
        before = fit
        atoms = moves.attempt(fit, rule.update(fit, progress), progress.settled)
        fit = rule.encode(rule.constrain(atoms), progress)
        comparable = (len(fit.atoms), fit.code.atom.shape) == (
            len(before.atoms),
            before.code.atom.shape,
        )
        if not comparable:
            moves, best = Escape(progress.rng, enabled=escape), np.inf
        least_gain = tol * max(min(kept.error, 1 - kept.error), ERROR_FLOOR)
        fit, kept = moves.judge(fit, least_gain)
        progress.settled = tol > 0 and not moves.on_trial and best - kept.objective < least_gain
        best = min(best, kept.objective)
        progress.history.append(kept.error)
        if callback is not None:
            callback(kept.atoms)
        if progress.settled and moves.exhausted and not progress.hold:
            return kept, True
    return kept, False
