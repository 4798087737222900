"""Escape from local optima: when to move atoms, and whether a move stays."""

from collections.abc import Iterator

import numpy as np

from gdm.learning.moves import Moves, propose_moves, ranked_moves
from gdm.learning.redundancy import retirements
from gdm.learning.state import Fit

# Passes between two attempts: at first, and at most, after attempts that came to nothing.
FIRST_WAIT, LONGEST_WAIT = 1, 8
# Passes that a move is given to pay.
TRIAL_PASSES = 5


class Escape:
    """Tries moves, and undoes those after which the objective does not fall below what it was.

    When no move is left, redundant atoms are retired, which only must not cost much.
    """

    def __init__(self, rng: np.random.Generator, enabled: bool = True) -> None:
        self.rng = rng
        self.enabled = enabled
        self.before: Fit | None = None
        self.trial_passes = 0
        self.wait = self.interval = FIRST_WAIT
        self.last_resorts: Iterator[Moves] | None = None
        self.retired: set[int] = set()
        self.allowance = 0.0

    @property
    def running(self) -> bool:
        """Whether a move is on trial."""
        return self.before is not None

    def propose(self, fit: Fit, settled: bool) -> Moves:
        """Return the new atoms, by index, to put on trial in this pass. Mostly there are none."""
        self.wait -= 1
        if self.running or not (self.enabled and (settled or self.wait < 0)):
            return {}
        if self.retired:
            moves = {}
        elif settled:
            self.last_resorts = self.last_resorts or filter(None, ranked_moves(fit, self.rng))
            moves = next(self.last_resorts, {})
        else:
            moves, self.last_resorts = propose_moves(fit, self.rng), None
        if settled and not moves:
            moves, self.allowance = retirements(fit, self.retired, self.rng)
            self.retired.update(moves)
        if moves:
            self.before, self.trial_passes = fit, 0
        else:
            self._back_off()
        return moves

    def judge(self, fit: Fit, least_gain: float) -> tuple[Fit, Fit]:
        """Return the fit to go on from, and the best one that can be vouched for."""
        before = self.before
        if before is None:
            return fit, fit
        self.trial_passes += 1
        if fit.objective < before.objective + (self.allowance or -least_gain):
            self.before = self.last_resorts = None
            self.wait = self.interval = FIRST_WAIT
            return fit, fit
        if self.trial_passes < TRIAL_PASSES:
            return fit, before
        self.before = None
        self.enabled = not self.retired
        self._back_off()
        return before, before

    def _back_off(self) -> None:
        self.wait = self.interval = min(3 * self.interval, LONGEST_WAIT)
