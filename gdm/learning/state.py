"""What the iteration loop hands to a learner's hooks."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from gdm.coding.code import Code
from gdm.coding.coder import Coder


@dataclass(eq=False)
class Fit:
    """A dictionary with the code of the training signals on it."""

    coder: Coder
    atoms: np.ndarray
    code: Code
    explained: np.ndarray
    """(n_signals,) energy of each signal less that of its residual."""
    penalty: float = 0.0
    """Whatever the learner minimises besides the residual's energy, such as an l1 term."""

    @cached_property
    def atom_energy(self) -> np.ndarray:
        """(n_atoms,) sum of each atom's squared coefficients."""
        return self.code.atom_energy(len(self.atoms))

    @cached_property
    def similarity(self) -> np.ndarray:
        """(n_atoms, n_atoms) absolute correlation of each atom with the others; 0 with itself."""
        similarity = self.coder.similarity(self.atoms)
        similarity.flat[:: len(similarity) + 1] = 0
        return similarity

    @cached_property
    def error(self) -> float:
        """The share of the signals' energy that is left unexplained."""
        return max(0.0, 1 - float(self.explained.sum()) / self.coder.total_energy)

    @property
    def objective(self) -> float:
        return self.error + self.penalty / self.coder.total_energy


@dataclass(eq=False)
class Progress:
    """Where one run of the loop stands. A learner's hooks may change the last three fields."""

    rng: np.random.Generator
    history: list[float] = field(default_factory=list)
    """The error after each pass so far."""
    settled: bool = False
    """Whether the last pass improved the objective by less than the tolerance."""
    code: Code | None = None
    """The code that the last update started from."""
    sparsity: int = 1
    """The sparsity to code with. Changing it, or the number of atoms, puts off the stop."""
    hold: bool = False
    """While true, the loop does not stop before `max_iter`."""
    memory: dict[str, Any] = field(default_factory=dict)
    """Anything that the learner keeps from pass to pass."""
