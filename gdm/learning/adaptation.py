"""How adaptive ITKrM chooses its sparsity and its number of atoms.

A term is reliable if it is larger than the signal's own residual would give by chance. The sparsity
follows the mean number of reliable terms, in the code and still in the residual. An atom needs a
quorum of them to stay, and a direction that has one in the residuals joins the dictionary.
"""

from dataclasses import dataclass

import numpy as np

from gdm.coding.coder import unit_atoms
from gdm.coding.thresholding import largest_responses
from gdm.learning.escape import TRIAL_PASSES
from gdm.learning.state import Fit, Progress

# Atoms that correlate more than this count as one.
SAME_ATOM = 0.8
GROWTH_STEPS = 3
LEAST_QUORUM = 8
# Passes before the first change, and that must go by without one before the loop may stop.
GRACE = 3
# Atoms stop joining once this many passes have not brought a larger dictionary than before.
PATIENCE = 12


@dataclass
class Adaptation:
    """One run's choices so far. Times are numbers of passes."""

    grew: int
    changed: int
    most_atoms: int = 0
    resumes: int = 0
    handed_on: np.ndarray | None = None

    def adapt(self, fit: Fit, atoms: np.ndarray, progress: Progress) -> np.ndarray:
        """Return `atoms`, the update of `fit.atoms`, pruned and extended. Adjusts `progress`."""
        now = len(progress.history)
        if self.handed_on is not None and not np.array_equal(fit.atoms, self.handed_on):
            # An escape is on trial. Pruning its new atom now would lose the old one for good.
            self.resumes = now + TRIAL_PASSES
        if now >= self.resumes:
            atoms = self._resized(_Evidence(fit), atoms, progress)
        progress.hold = now < max(self.resumes, self.changed + GRACE)
        self.handed_on = atoms
        return atoms

    def _resized(self, evidence: "_Evidence", atoms: np.ndarray, progress: Progress) -> np.ndarray:
        now, rows, votes = len(progress.history), atoms.reshape(len(atoms), -1), evidence.votes()
        if now >= GRACE:
            rows = _distinct(rows, votes, min(evidence.quorum, votes.max()))
        n_kept = len(rows)
        if now < self.grew + PATIENCE:
            rows = np.concatenate([rows, evidence.newcomers(rows, progress.rng)])
        step = int(np.sign(round(evidence.sparsity()) - progress.sparsity))
        sparsity = int(np.clip(progress.sparsity + step, 1, min(rows.shape)))
        if len(rows) > self.most_atoms:
            self.most_atoms, self.grew = len(rows), now
        if not len(atoms) == n_kept == len(rows) or sparsity != progress.sparsity:
            self.changed, progress.sparsity = now, sparsity
        return rows.reshape(-1, *atoms.shape[1:])


class _Evidence:
    """The residuals of a fit, and for each the squared size from which a term is reliable."""

    def __init__(self, fit: Fit) -> None:
        self.atoms = fit.atoms.reshape(len(fit.atoms), -1)
        patches = fit.coder.patches(fit.atoms, fit.code, np.flatnonzero(fit.coder.energy))
        self.residual, self.atom, self.coefficient = patches
        count, dim = self.residual.shape
        self.quorum = max(min(dim * np.log(dim), count / (2 * dim)), LEAST_QUORUM)
        self.noise = np.vecdot(self.residual, self.residual)[:, None] / dim
        self.leak = fit.explained[fit.coder.energy > 0, None] / dim

    def bar(self, n_chances: float) -> np.ndarray:
        """Return what the largest of `n_chances` squared correlations with noise stays under."""
        return 2 * np.log(max(n_chances, 2)) * self.noise + self.leak

    def votes(self) -> np.ndarray:
        reliable = self.coefficient**2 > self.bar(2 * len(self.residual) / self.quorum)
        return np.bincount(self.atom[reliable], minlength=len(self.atoms))

    def sparsity(self) -> float:
        bar = self.bar(4 * len(self.atoms))
        missed = np.count_nonzero((self.residual @ self.atoms.T) ** 2 > bar)
        return (np.count_nonzero(self.coefficient**2 > bar) + missed) / len(bar)

    def newcomers(self, atoms: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Return directions that many residuals share, and that are no atom yet."""
        worst = np.argsort(-self.noise[:, 0] / rng.exponential(size=len(self.noise)))
        candidates = unit_atoms(self.residual[worst[: max(8, len(atoms) // 4)]])
        for _ in range(GROWTH_STEPS):
            choice, response = largest_responses(self.residual, candidates, 1)
            weights = (choice == np.arange(len(candidates))) * response * np.abs(response)
            candidates = unit_atoms(weights.T @ self.residual, candidates)
        choice, response = largest_responses(self.residual, candidates, 1)
        reliable = response**2 > self.bar(2 * len(self.residual) / self.quorum)
        votes = np.bincount(choice[reliable], minlength=len(candidates))
        votes[np.abs(candidates @ atoms.T).max(axis=1) > SAME_ATOM] = 0
        return _distinct(candidates, votes, self.quorum)


def _distinct(rows: np.ndarray, votes: np.ndarray, quorum: float) -> np.ndarray:
    """Keep the rows with a quorum, and of any that are alike, the one with most votes."""
    alike, keep = np.abs(rows @ rows.T) > SAME_ATOM, np.zeros(len(rows), bool)
    for row in np.argsort(-votes, kind="stable"):
        keep[row] = votes[row] >= quorum and not alike[row, keep].any()
    return rows[keep]
