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
# Attempts to retire atoms that may fail. After the first, atoms are tried one at a time.
FAILED_RETIREMENTS = 3


class Escape:
    """Tries moves, and undoes those after which the objective does not fall below what it was.

    When no move is left, redundant atoms are retired, which only must not cost much.
    """

    def __init__(self, rng: np.random.Generator, enabled: bool = True) -> None:
        self.rng = rng
        self.enabled = enabled
        self.wait = self.interval = FIRST_WAIT
        self.last_resorts: Iterator[Moves] | None = None
        # The trial: the fit that it started from, its moves, and its passes so far.
        self.before: Fit | None = None
        self.moves: Moves = {}
        self.passes = 0
        # Retirement: the rise in error that it may cause, the atoms tried, and the failures.
        self.allowance: float | None = None
        self.spared: set[int] = set()
        self.failures = 0

    @property
    def running(self) -> bool:
        """Whether a move is on trial."""
        return self.before is not None

    def propose(self, fit: Fit, settled: bool) -> Moves:
        """Return the new atoms, by index, to put on trial in this pass. Mostly there are none."""
        self.wait -= 1
        if self.running or not (self.enabled and (settled or self.wait < 0)):
            return {}
        moves = self._improvement(fit, settled) if self.allowance is None else {}
        if settled and not moves:
            moves = self._retirement(fit)
        if moves:
            self.before, self.moves, self.passes = fit, moves, 0
        else:
            self._back_off()
        return moves

    def judge(self, fit: Fit, least_gain: float) -> tuple[Fit, Fit]:
        """Return the fit to go on from, and the best one that can be vouched for."""
        before = self.before
        if before is None:
            return fit, fit
        self.passes += 1
        if fit.objective < before.objective + (self.allowance or -least_gain):
            self.before = self.last_resorts = None
            self.wait = self.interval = FIRST_WAIT
            return fit, fit
        if self.passes < TRIAL_PASSES:
            return fit, before
        self.before = None
        self._back_off()
        if self.allowance is not None:
            self.failures += 1
            self.spared -= set(self.moves) if len(self.moves) > 1 else set()
        return before, before

    def _improvement(self, fit: Fit, settled: bool) -> Moves:
        if not settled:
            self.last_resorts = None
            return propose_moves(fit, self.rng)
        self.last_resorts = self.last_resorts or filter(None, ranked_moves(fit, self.rng))
        return next(self.last_resorts, {})

    def _retirement(self, fit: Fit) -> Moves:
        if self.failures >= FAILED_RETIREMENTS:
            return {}
        most = 1 if self.failures else len(fit.atoms)
        moves, rise = retirements(fit, self.spared, most, self.rng)
        if moves:
            self.allowance = rise
            self.spared.update(moves)
        return moves

    def _back_off(self) -> None:
        self.wait = self.interval = min(3 * self.interval, LONGEST_WAIT)
