"""Dictionary learning by l1 minimisation."""

from dataclasses import KW_ONLY, dataclass, replace
from numbers import Real
from typing import ClassVar

import numpy as np

from gdm.coding.code import Code
from gdm.coding.coder import Coder
from gdm.coding.lasso import solve_lasso
from gdm.coding.pursuit import BLOCK_SIGNALS, PlainCoder
from gdm.errors import InputError
from gdm.learning.base import Callback
from gdm.learning.mdla import MDLA
from gdm.learning.state import Fit, Progress


@dataclass(eq=False, repr=False)
class L1DL(MDLA):
    """Learn atoms by l1 minimisation: Σᵢ ½‖Yᵢ − Σₖ aᵢₖ Uₖ‖² + λ Σᵢₖ |aᵢₖ| over unit atoms.

    Each pass solves every signal's lasso from its last solution, with room for 4 `sparsity` + 8
    terms, then takes `MDLA`'s gradient step. The lasso shrinks its coefficients, so `encode`,
    `score`, `explained_` and the last entry of `history_` use a pursuit of `sparsity` terms.
    Parameters and attributes are those of `MDLA`, without shifts, and:

    Args:
        penalty: λ, between 0 and 1, as a share of the median signal's largest correlation with the
            starting atoms. It is thus free of units.
    """

    _: KW_ONLY
    penalty: float = 0.2

    shifts: ClassVar[bool] = False

    def _encode(self, coder: Coder, atoms: np.ndarray, progress: Progress) -> Fit:
        assert isinstance(coder, PlainCoder)
        rows, memory = atoms.reshape(len(atoms), -1), progress.memory
        if memory.get("coder") is not coder:
            peaks = np.abs(coder.encode(atoms, 1)[0].coefficient)[coder.energy > 0]
            width = min(4 * progress.sparsity + 8, len(rows), rows.shape[1] + 1)
            empty = Code.empty(coder.lengths, width, coder.dtype)
            memory.update(coder=coder, code=empty, weight=self.penalty * float(np.median(peaks)))
        last, weight = memory["code"], memory["weight"]
        code = replace(last, atom=last.atom.copy(), coefficient=last.coefficient.copy())
        gram, explained = rows @ rows.T, np.empty(len(coder.rows))
        for start in range(0, len(explained), BLOCK_SIGNALS):
            block = slice(start, start + BLOCK_SIGNALS)
            guess = code.atom[block], code.coefficient[block]
            explained[block] = solve_lasso(coder.rows[block] @ rows.T, gram, weight, *guess)
        memory["code"] = code
        return Fit(
            coder, atoms, code, explained, 2 * weight * np.abs(code.coefficient).sum(dtype=float)
        )

    def _learn(self, coder: Coder, progress: Progress, callback: Callback) -> tuple[Fit, bool]:
        fit, converged = super()._learn(coder, progress, callback)
        fit = super()._encode(coder, fit.atoms, progress)
        if progress.history:
            progress.history[-1] = fit.error
        return fit, converged

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if not isinstance(self.penalty, Real) or not 0 < float(self.penalty) < 1:
            raise InputError(f"penalty must be between 0 and 1, not {self.penalty!r}.")
