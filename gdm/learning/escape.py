"""Escape from local optima: when to move atoms, and whether a move stays."""

import numpy as np

from gdm.learning.moves import propose_moves
from gdm.learning.state import Fit

# Passes before the first attempt, and the most between two attempts.
FIRST_WAIT = 1
LONGEST_WAIT = 8
# Passes that a move is given to pay.
TRIAL_PASSES = 5
# Moves in a row that may fail on a settled dictionary before learning stops.
MAX_FAILURES = 2
# A move is tried if it promises this share of its cost: while the error still falls, and after.
BOLDNESS = {False: 1.0, True: 0.2}


class Escape:
    """Tries moves, and undoes those after which the objective does not fall below what it was."""

    def __init__(self, rng: np.random.Generator, enabled: bool = True) -> None:
        self.rng = rng
        self.enabled = enabled
        self.exhausted = not enabled
        self.before: Fit | None = None
        self.trial_passes = 0
        self.wait = self.interval = FIRST_WAIT
        self.failures = 0
        self.settled = False

    @property
    def on_trial(self) -> bool:
        return self.before is not None

    def attempt(self, fit: Fit, atoms: np.ndarray, settled: bool) -> np.ndarray:
        """Return the `atoms` that were updated from `fit`, with some replaced if a move is due."""
        self.wait -= 1
        due = self.wait < 0 or (settled and not self.exhausted)
        if not self.enabled or self.on_trial or not due or len(atoms) != len(fit.atoms):
            return atoms
        moves = propose_moves(fit, self.rng, BOLDNESS[settled])
        self.settled, self.exhausted = settled, settled and not moves
        if not moves:
            self._back_off()
            return atoms
        self.before, self.trial_passes, atoms = fit, 0, atoms.copy()
        for index, atom in moves.items():
            atoms[index] = atom
        return atoms

    def judge(self, fit: Fit, least_gain: float) -> tuple[Fit, Fit]:
        """Return the fit to go on from, and the best one that can be vouched for."""
        before = self.before
        if before is None:
            return fit, fit
        self.trial_passes += 1
        if fit.objective < before.objective - least_gain:
            self.before, self.failures, self.interval, self.wait = None, 0, FIRST_WAIT, 0
            return fit, fit
        if self.trial_passes < TRIAL_PASSES:
            return fit, before
        self.before, self.failures = None, self.failures + self.settled
        self.exhausted = self.failures >= MAX_FAILURES
        self._back_off()
        return before, before

    def _back_off(self) -> None:
        self.wait = self.interval = min(2 * self.interval, LONGEST_WAIT)
