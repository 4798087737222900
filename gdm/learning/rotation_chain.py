"""Stochastic EM over rotations: a code that is sampled, and carried from pass to pass.

A fitted rotation of c channels has c(c − 1)/2 angles to spend on noise, and atoms updated from
such fits drift towards equal singular values. Rotations drawn from their posterior leave no such
bias. The noise level is each signal's own residual, which under sampling estimates it.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from gdm.coding.coder import unit_atoms
from gdm.coding.lanes import from_lanes, to_lanes
from gdm.coding.rotated_pursuit import RotatedPursuit
from gdm.coding.rotations import RotatedCoder
from gdm.learning.mdla import OVERSHOOT

# Rounds of draws at the start, while the noise estimate rises to its level, and in each pass.
BURN_IN_ROUNDS = 16
ROUNDS = 3
# Without shifts, each term may change its atom once in this many passes.
SWAP_INTERVAL = 3
# The angles of a signal's terms may number this share of its values. More would fit any atoms.
MAX_FREEDOM = 0.75


@dataclass(frozen=True, eq=False)
class Chain:
    """The state of learning. Methods return a new one, so that the loop can go back to an old."""

    coder: RotatedCoder
    pursuit: RotatedPursuit
    sampling: bool
    """If false, rotations are fitted and not drawn."""
    atoms: np.ndarray
    step: np.ndarray
    """The last change proposed for each atom."""
    reversals: np.ndarray
    """How often each atom's step has turned back on the one before."""
    age: int = 0

    @classmethod
    def start(
        cls,
        coder: RotatedCoder,
        atoms: np.ndarray,
        sparsity: int,
        sampling: bool,
        rng: np.random.Generator,
    ) -> Self:
        pursuit = coder.pursuit(atoms, sparsity)
        pursuit.grow()
        chain = cls(coder, pursuit, sampling, atoms, np.zeros_like(atoms), np.zeros(len(atoms)))
        for slot in range(sparsity):
            pursuit.swap(slot)
            pursuit.refit(1)
        for _ in range(BURN_IN_ROUNDS):
            pursuit.sample(1, chain._variance(), rng)
        return chain

    def recoded(self, atoms: np.ndarray, rng: np.random.Generator) -> Self:
        """Return the chain after one pass on `atoms`. Those that were replaced start afresh."""
        variance, pursuit = self._variance(), self.pursuit.with_atoms(atoms)
        interval = 1 if self.coder.shifted else SWAP_INTERVAL
        pursuit.sample(1, variance, rng)
        for slot in range(self.age % interval, pursuit.n_terms, interval):
            pursuit.swap(slot)
            pursuit.sample(1, variance, rng)
        pursuit.sample(ROUNDS - 1, variance, rng)
        reversals = self.reversals * (atoms == self.atoms).all(axis=(1, 2))
        return replace(self, pursuit=pursuit, atoms=atoms, reversals=reversals, age=self.age + 1)

    def stepped(self) -> Self:
        """Return the chain with its atoms moved, yet to be recoded."""
        # Signals count by their precision, as far as a typical one's.
        errors = from_lanes(self.pursuit.errors(), len(self.coder.lengths))
        weights = 1 / (errors + np.median(errors[self.coder.energy > 0]) + 1e-6)
        step = OVERSHOOT * self.pursuit.descent(to_lanes(weights))
        # Kesten's rule: an atom that only jitters slows down, which averages over the draws.
        reversals = self.reversals + ((step * self.step).sum(axis=(1, 2)) < 0)
        moved = self.atoms + step / (1 + reversals[:, None, None] / 2)
        atoms = unit_atoms(moved.astype(self.atoms.dtype), self.atoms)
        return replace(self, atoms=atoms, step=step, reversals=reversals)

    def _variance(self) -> np.ndarray:
        n_channels, length = self.coder.atom_shape
        n_values = n_channels * (self.coder.last_shift + length)
        return self.sampling * self.pursuit.errors() / n_values


def term_stages(coder: RotatedCoder, sparsity: int) -> list[int]:
    """Return the numbers of terms to learn with, one after another: 2, 3, 4, 6, 9 and so on.

    While the atoms are poor, further terms are picked by chance and hold them where they are. The
    last stage is the sparsity, or as many terms as still leave a residual to learn from.
    """
    n_channels, rank = coder.atom_shape[0], min(coder.atom_shape)
    freedom = 1 + n_channels * rank - rank * (rank + 1) // 2
    room = int(MAX_FREEDOM * n_channels * np.median(coder.lengths) / freedom)
    last = min(sparsity, max(2, room))
    stages = [min(2, last)]
    while stages[-1] < last:
        stages.append(min(stages[-1] * 3 // 2, last))
    return stages
