"""Learning from one batch of signals at a time."""

from dataclasses import dataclass

import numpy as np

from gdm.coding.coder import unit_atoms
from gdm.learning.loop import Rule, replace_atoms
from gdm.learning.moves import Moves, propose_moves
from gdm.learning.state import Fit, Progress

# Batch t keeps (1 − 1/t) to this power of the weight of those before, which saw worse atoms.
FORGETTING = 8
# Terms for each atom that must go by before a little-used one counts as idle.
TERMS_PER_ATOM = 16


@dataclass(eq=False)
class Stream:
    """What earlier signals have said about each atom."""

    weights: np.ndarray
    """(n_atoms,) sums of squared coefficients, which fade."""
    scale: float
    """The unit of those coefficients, in the user's units."""
    recent: np.ndarray | float = 0.0
    """The same sums, since the last attempt at an escape."""
    recent_terms: int = 0

    def absorb(
        self, rule: Rule, atoms: np.ndarray, scale: float, progress: Progress, escape: bool
    ) -> Fit:
        """Average the atoms with their update on a batch, and return their fit to it."""
        ratio = (self.scale / scale) ** 2
        past = ratio * self.weights * (1 - 1 / (len(progress.history) + 2)) ** FORGETTING
        fit = rule.encode(rule.constrain(atoms), progress)
        self.weights, self.scale = past + fit.atom_energy, scale
        self.recent = ratio * self.recent + fit.atom_energy
        self.recent_terms += fit.code.atom.size
        updated, progress.code = rule.update(fit, progress), fit.code
        if len(updated) == len(atoms):
            share = fit.atom_energy / np.where(self.weights > 0, self.weights, 1)
            moves = self._moves(fit, progress.rng) if escape else {}
            updated = replace_atoms(_blend(fit.atoms, updated, share), moves)
            self.weights[list(moves)] = 0
        fit = rule.encode(rule.constrain(updated), progress)
        if len(fit.atoms) != len(atoms):
            self.weights, self.recent, self.recent_terms = fit.atom_energy, 0.0, 0
        progress.history.append(fit.error)
        return fit

    def _moves(self, fit: Fit, rng: np.random.Generator) -> Moves:
        """Judge atoms by their recent use, since most are absent from a small batch."""
        if self.recent_terms < TERMS_PER_ATOM * len(fit.atoms) or not fit.atom_energy.any():
            return {}
        fit.atom_energy = self.recent * fit.atom_energy.sum() / np.sum(self.recent)
        self.recent, self.recent_terms = 0.0, 0
        return propose_moves(fit, rng)


def _blend(old: np.ndarray, new: np.ndarray, share: np.ndarray) -> np.ndarray:
    signs = np.where((old * new).sum(axis=(1, 2)) < 0, -1, 1)
    blend = (1 - share)[:, None, None] * old + (signs * share)[:, None, None] * new
    return unit_atoms(blend.astype(old.dtype), old)
