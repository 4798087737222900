"""Exact recovery of sparsely used dictionaries."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import numpy as np
from scipy.optimize import linear_sum_assignment

from gdm.arrays import Items
from gdm.coding.code import UNUSED, Code
from gdm.coding.coder import Coder, unit_atoms
from gdm.coding.thresholding import ThresholdCoder, largest_responses
from gdm.errors import InputError
from gdm.learning import checks
from gdm.learning.base import Callback, Learner
from gdm.learning.sparse_rows import sparser_basis
from gdm.learning.state import Fit, Progress

# Passes in a row that must find nothing sparser before the search ends.
PATIENCE = 3
# Rows are sought in at most this many signals for each n ln n, far more than recovery needs.
SIGNALS_PER_ATOM = 40


@dataclass(eq=False, repr=False)
class ERSpUD(Learner):
    """Recover a basis from sparse signals without noise (Spielman, Wang and Wright).

    If Y = ΦX with Φ invertible, the rows of X are the sparsest vectors in the row space of Y. Each
    pass whitens Y, solves min ‖wᵀY‖₁ with rᵀw = 1 for a batch of r, and keeps the sparsest rows
    that raise the rank. An r is one of the present atoms, a signal, or the sum of two signals.

    `n_atoms` is the dimension of the signals' span, so at most n_channels × n_times; a smaller
    number works in their leading principal subspace. `sparsity` only sets the length of codes, and
    `escape` has no effect. Parameters and attributes are those of `Learner`, without shifts, and:

    Args:
        pairs: Draw sums of two signals (ER-SpUD(DC)) and not single ones (SC).
    """

    _: KW_ONLY
    pairs: bool = True

    shifts: ClassVar[bool] = False
    precision: ClassVar[type] = np.float64

    def _update(self, fit: Fit, progress: Progress) -> np.ndarray:
        memory, rng, count = progress.memory, progress.rng, len(fit.atoms)
        white, colour = self._space(fit.coder, progress)
        present = fit.atoms.reshape(count, -1) @ np.linalg.pinv(colour)
        drawn = white[rng.integers(len(white), size=(1 + self.pairs, 2 * count))].sum(axis=0)
        constraints = np.vstack([present, drawn])
        rows, gained = sparser_basis(white, np.linalg.pinv(present).T, constraints)
        memory["stale"] = 0 if gained else memory["stale"] + 1
        progress.hold = memory["stale"] < PATIENCE
        return _in_order(unit_atoms(np.linalg.inv(rows).T @ colour), fit.atoms)

    def _coder(self, signals: Items, atom_length: int) -> Coder:
        return _BasisCoder(np.asarray(signals))

    def _start(self, coder: Coder, progress: Progress) -> np.ndarray:
        if self.init is not None:
            return super()._start(coder, progress)
        return unit_atoms(self._space(coder, progress)[1]).reshape(-1, *coder.atom_shape)

    def _space(self, coder: Coder, progress: Progress) -> tuple[np.ndarray, np.ndarray]:
        if "space" not in progress.memory:
            progress.memory.update(space=_whiten(coder, self.n_atoms, progress.rng), stale=0)
        return progress.memory["space"]

    def _learn(self, coder: Coder, progress: Progress, callback: Callback) -> tuple[Fit, bool]:
        return self._iterate(coder, self._start(coder, progress), progress, callback, escape=False)

    def _begin(self, X: Any) -> tuple[Coder, float, Progress]:
        checks.check_flag("pairs", self.pairs)
        coder, scale, progress = super()._begin(X)
        if self.n_atoms > (dim := int(np.prod(coder.atom_shape))):
            raise InputError(
                f"ERSpUD learns a basis, and {self.n_atoms} atoms are more than the signals' "
                f"{dim} dimensions. The other learners can be overcomplete."
            )
        return coder, scale, progress


class _BasisCoder(ThresholdCoder):
    """Picks the largest coefficients of the exact expansion, which a pursuit can miss."""

    def encode(self, atoms: np.ndarray, sparsity: int) -> tuple[Code, np.ndarray]:
        rows = atoms.reshape(len(atoms), -1)
        atom = largest_responses(self.rows, np.linalg.pinv(rows).T.copy(), sparsity)[0]
        response = np.take_along_axis(self.rows @ rows.T, atom, axis=1) * (atom != UNUSED)
        return self.project(atoms, atom, response)


def _whiten(coder: Coder, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Return (n_signals, count) orthonormal columns, and the matrix that makes signals of them."""
    most = int(SIGNALS_PER_ATOM * count * np.log(count + 2))
    chosen = rng.permutation(np.flatnonzero(coder.energy))[:most]
    rows = np.asarray(coder.signals)[chosen].reshape(len(chosen), -1)
    left, values, right = np.linalg.svd(rows, full_matrices=False)
    rank = np.count_nonzero(values > 1e-7 * values[0])
    if rank < count:
        raise InputError(
            f"ERSpUD needs signals that span {count} dimensions, but they span {rank}."
        )
    return left[:, :count].copy(), values[:count, None] * right[:count]


def _in_order(rows: np.ndarray, atoms: np.ndarray) -> np.ndarray:
    """Give each new atom the place and sign of the old one that it is most like."""
    overlaps = atoms.reshape(rows.shape) @ rows.T
    places, order = linear_sum_assignment(np.abs(overlaps), maximize=True)
    return (np.copysign(1, overlaps[places, order])[:, None] * rows[order]).reshape(atoms.shape)
