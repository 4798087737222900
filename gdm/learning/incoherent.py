"""Dictionary learning under a bound on coherence (first paper, section 4.3)."""

import functools
from dataclasses import KW_ONLY, dataclass
from numbers import Real
from typing import Any, ClassVar

import numpy as np

from gdm.coding.coder import Coder
from gdm.compiled import FAST_MATH, kernel
from gdm.errors import InputError
from gdm.frames import coherence, pack, welch_bound
from gdm.learning.mdla import MDLA
from gdm.learning.sphere import inner
from gdm.learning.state import Fit, Progress

MOST_SWEEPS = 400
# Pairs are parted at least this much further than needed, so that float32 keeps the bound.
LEAST_MARGIN = 1e-6
# The accuracy of a packing, for a bound that only an exact one can meet.
PACKING_ERROR = 1e-7


@dataclass(eq=False, repr=False)
class IncoherentDL(MDLA):
    """Learn atoms of which no two correlate more than `max_coherence`.

    After each of `MDLA`'s steps, pairs that are too close are turned apart in their own plane until
    none is left. Parameters and attributes are those of `MDLA`, without shifts, and:

    Args:
        max_coherence: The bound on |⟨Uᵢ, Uⱼ⟩|, from 0 to 1. One below the Welch bound, or below
            the best packing that can be found, raises `InputError`.
    """

    _: KW_ONLY
    max_coherence: float = 0.5

    shifts: ClassVar[bool] = False

    def _update(self, fit: Fit, progress: Progress) -> np.ndarray:
        # Momentum must follow the steps that were made, or it builds up against the bound.
        rows, memory = fit.atoms.reshape(len(fit.atoms), -1), progress.memory
        memory.update(step=rows - memory.get("rows", rows), rows=rows)
        return super()._update(fit, progress)

    def _constrain(self, atoms: np.ndarray) -> np.ndarray:
        return self._published(atoms).astype(atoms.dtype)

    def _published(self, atoms: np.ndarray) -> np.ndarray:
        rows, bound = super()._published(atoms).reshape(len(atoms), -1), self.max_coherence
        room = bound - welch_bound(*rows.shape)
        for sweep in range(MOST_SWEEPS if room > LEAST_MARGIN else 0):
            close = np.flatnonzero(np.abs(rows @ rows.T) > bound - LEAST_MARGIN / 2)
            if len(close) <= len(rows):  # Each atom is close to itself.
                return rows.reshape(atoms.shape)
            pairs = np.stack(np.divmod(close, len(rows)), axis=1)
            _part(rows, pairs, bound - min(LEAST_MARGIN * 4.0**sweep, room / 20 + LEAST_MARGIN))
        return _nearest_packing(rows, bound).reshape(atoms.shape)

    def _begin(self, X: Any) -> tuple[Coder, float, Progress]:
        coder, scale, progress = super()._begin(X)
        bound, dim = self.max_coherence, int(np.prod(coder.atom_shape))
        if not isinstance(bound, Real) or not 0 <= float(bound) <= 1:
            raise InputError(f"max_coherence must be from 0 to 1, not {bound!r}.")
        if bound < (least := welch_bound(self.n_atoms, dim)) - PACKING_ERROR:
            raise InputError(
                f"max_coherence is {bound}, but {self.n_atoms} atoms in {dim} dimensions "
                f"(n_features = {dim}) have at least {least:.4g}, the Welch bound."
            )
        return coder, scale, progress


def _nearest_packing(rows: np.ndarray, bound: float) -> np.ndarray:
    """Turn the best packing as a whole towards `rows`, for a bound that leaves them no play."""
    packing = _packing(len(rows), min(rows.shape))
    if (least := coherence(packing)) > bound + PACKING_ERROR:
        raise InputError(
            f"max_coherence is {bound}, but the best packing found for {len(rows)} atoms in "
            f"{rows.shape[1]} dimensions has {least:.4g}."
        )
    left, _, right = np.linalg.svd(packing.T @ rows, full_matrices=False)
    return packing @ left @ right


@functools.lru_cache(maxsize=1)
def _packing(count: int, dim: int) -> np.ndarray:
    return pack(count, dim)[:, 0]


@kernel(fastmath=FAST_MATH)
def _part(rows: np.ndarray, pairs: np.ndarray, target: float) -> None:
    """Turn both atoms of each pair equally, until their correlation is down to `target`."""
    middle, gap = np.empty(rows.shape[1]), np.empty(rows.shape[1])
    for pair in range(len(pairs)):
        u, w = rows[pairs[pair, 0]], rows[pairs[pair, 1]]
        correlation = inner(u, w)
        if abs(correlation) <= target or pairs[pair, 0] >= pairs[pair, 1]:
            continue
        sign = np.sign(correlation)
        for t in range(len(u)):
            middle[t], gap[t] = u[t] + sign * w[t], u[t] - sign * w[t]
        if inner(gap, gap) < 1e-12:  # Equal atoms have no plane, so any will do.
            for t in range(len(u)):
                gap[t] = np.sin((pair + 1.5) * (t + 1) ** 2)
        along = inner(gap, middle) / inner(middle, middle)
        for t in range(len(u)):
            gap[t] -= along * middle[t]
        a = np.sqrt((1 + target) / (2 * inner(middle, middle)))
        b = np.sqrt((1 - target) / (2 * inner(gap, gap)))
        for t in range(len(u)):
            u[t], w[t] = a * middle[t] + b * gap[t], sign * (a * middle[t] - b * gap[t])
