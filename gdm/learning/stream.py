"""Learning from one batch of signals at a time."""

import numpy as np

from gdm.coding.coder import unit_atoms
from gdm.learning.loop import Rule
from gdm.learning.state import Fit, Progress

# Batch t keeps (1 − 1/t) to this power of the weight of those before, which saw worse atoms.
FORGETTING = 8


def absorb(
    rule: Rule, atoms: np.ndarray, past: np.ndarray, progress: Progress, escape: bool
) -> tuple[Fit, np.ndarray]:
    """Average the atoms with their update on one batch; return the new fit and their weights.

    An atom's weight is its sum of squared coefficients: `past` before this batch.
    """
    fit = rule.encode(rule.constrain(atoms), progress)
    updated, weights = rule.update(fit, progress), fit.atom_energy
    if len(updated) == len(atoms):
        past = past * (1 - 1 / (len(progress.history) + 2)) ** FORGETTING
        weights = past + weights
        share = fit.atom_energy / np.where(weights > 0, weights, 1)
        updated = _blend(fit.atoms, updated, share)
    fit = rule.encode(rule.constrain(updated), progress)
    progress.history.append(fit.error)
    return fit, weights if len(weights) == len(fit.atoms) else fit.atom_energy


def _blend(old: np.ndarray, new: np.ndarray, share: np.ndarray) -> np.ndarray:
    signs = np.where((old * new).sum(axis=(1, 2)) < 0, -1, 1)
    blend = (1 - share)[:, None, None] * old + (signs * share)[:, None, None] * new
    return unit_atoms(blend.astype(old.dtype), old)
