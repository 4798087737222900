"""Escape from local optima: when to move atoms, and whether a move stays."""

import numpy as np

from gdm.learning.moves import propose_moves
from gdm.learning.state import Fit

# Passes between two attempts: at first, and at most, after attempts that came to nothing.
FIRST_WAIT, LONGEST_WAIT = 1, 8
# Passes that a move is given to pay.
TRIAL_PASSES = 5
# Moves in a row that may fail on a settled dictionary before it is left alone.
MAX_FAILURES = 2
# On a settled dictionary, a move is tried if it promises this share of its cost.
BOLDNESS = 0.2


class Escape:
    """Tries moves, and undoes those after which the objective does not fall below what it was."""

    def __init__(self, rng: np.random.Generator, enabled: bool = True) -> None:
        self.rng = rng
        self.enabled = enabled
        self.before: Fit | None = None
        self.trial_passes = 0
        self.wait = self.interval = FIRST_WAIT
        self.failures = 0
        self.settled = False

    @property
    def running(self) -> bool:
        """Whether a move is on trial."""
        return self.before is not None

    def propose(self, fit: Fit, settled: bool) -> dict[int, np.ndarray]:
        """Return the new atoms, by index, to put on trial in this pass. Mostly there are none."""
        self.wait -= 1
        due = self.failures < MAX_FAILURES if settled else self.wait < 0
        if self.running or not (self.enabled and due):
            return {}
        moves = propose_moves(fit, self.rng, BOLDNESS if settled else 1.0)
        if moves:
            self.before, self.trial_passes, self.settled = fit, 0, settled
        else:
            self._back_off()
        return moves

    def judge(self, fit: Fit, least_gain: float) -> tuple[Fit, Fit]:
        """Return the fit to go on from, and the best one that can be vouched for."""
        before = self.before
        if before is None:
            return fit, fit
        self.trial_passes += 1
        if fit.objective < before.objective - least_gain:
            self.before, self.failures = None, 0
            self.wait = self.interval = FIRST_WAIT
            return fit, fit
        if self.trial_passes < TRIAL_PASSES:
            return fit, before
        self.before, self.failures = None, self.failures + self.settled
        self._back_off()
        return before, before

    def _back_off(self) -> None:
        self.wait = self.interval = min(3 * self.interval, LONGEST_WAIT)
