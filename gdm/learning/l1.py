"""Dictionary learning by l1 minimisation."""

from dataclasses import KW_ONLY, dataclass
from numbers import Real

import numpy as np

from gdm.coding.code import Code
from gdm.coding.coder import Coder
from gdm.coding.lasso import solve_lasso
from gdm.coding.products import row_products
from gdm.coding.pursuit import BLOCK_SIGNALS, PlainCoder
from gdm.errors import InputError
from gdm.learning.base import Callback
from gdm.learning.online import OnlineDL
from gdm.learning.state import Fit, Progress


@dataclass(eq=False, repr=False)
class L1DL(OnlineDL):
    """Learn atoms by l1 minimisation: Σᵢ ½‖Yᵢ − Σₖ aᵢₖ Uₖ‖² + λ Σᵢₖ |aᵢₖ| over unit atoms.

    As `OnlineDL`, but signals are coded by the lasso, each from its last solution and with room for
    2 `sparsity` + 4 terms. The lasso shrinks its coefficients, so `encode`, `score`, `explained_`
    and the last entry of `history_` use OMP with `sparsity` terms. Parameters and attributes are
    those of `OnlineDL`, and:

    Args:
        penalty: λ, between 0 and 1, as a share of the median signal's largest correlation with the
            starting atoms. It is thus free of units.
    """

    _: KW_ONLY
    penalty: float = 0.15

    def _encode(self, coder: Coder, atoms: np.ndarray, progress: Progress) -> Fit:
        assert isinstance(coder, PlainCoder)
        rows, memory = atoms.reshape(len(atoms), -1), progress.memory
        if memory.get("coder") is not coder:
            used = np.flatnonzero(coder.energy)
            peaks = np.abs(row_products(coder.rows[used[:: len(used) // 128 + 1]], rows)).max(1)
            width = min(2 * progress.sparsity + 4, len(rows), rows.shape[1] + 1)
            empty = Code.empty(coder.lengths, width, coder.dtype)
            memory.update(coder=coder, guess=empty, weight=self.penalty * float(np.median(peaks)))
        code, explained = _lasso(coder, atoms, np.arange(len(coder.rows)), progress)
        l1_norm = float(np.abs(code.coefficient).sum(dtype=np.float64))
        return Fit(coder, atoms, code, explained, 2 * memory["weight"] * l1_norm)

    def _encode_batch(
        self, coder: PlainCoder, atoms: np.ndarray, batch: np.ndarray, progress: Progress
    ) -> Code:
        return _lasso(coder, atoms, batch, progress)[0]

    def _learn(self, coder: Coder, progress: Progress, callback: Callback) -> tuple[Fit, bool]:
        fit, converged = super()._learn(coder, progress, callback)
        return self._recoded(coder, fit.atoms, progress), converged

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if not isinstance(self.penalty, Real) or not 0 < float(self.penalty) < 1:
            raise InputError(f"penalty must be between 0 and 1, not {self.penalty!r}.")


def _lasso(
    coder: PlainCoder, atoms: np.ndarray, batch: np.ndarray, progress: Progress
) -> tuple[Code, np.ndarray]:
    """Code the training signals `batch`, which `coder` holds, and remember the result."""
    guess, weight = progress.memory["guess"], progress.memory["weight"]
    atom, coefficient = guess.atom.take(batch, axis=0), guess.coefficient.take(batch, axis=0)
    rows = atoms.reshape(len(atoms), -1)
    gram, explained = row_products(rows, rows), np.empty(len(batch))
    for start in range(0, len(batch), BLOCK_SIGNALS):
        block = slice(start, start + BLOCK_SIGNALS)
        correlations = row_products(coder.rows[block], rows)
        explained[block] = solve_lasso(correlations, gram, weight, atom[block], coefficient[block])
    guess.atom[batch], guess.coefficient[batch] = atom, coefficient
    return Code(atom, guess.shift[: len(batch)], coefficient, coder.lengths), explained
