"""Compressed sensing: restricted isometry and l1 recovery (first paper, section 4.2).

The atoms here are the columns of a sensing matrix: for measurements a = M @ y, pass `M.T`.
"""

import itertools
import math
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
from scipy import linalg, optimize

from gdm.arrays import as_signals
from gdm.coding.code import Code
from gdm.coding.encode import check_count
from gdm.coding.lasso import solve_lasso
from gdm.errors import InputError
from gdm.frames.correlation import as_rows, coherence

MAX_GRAM_ENTRIES = 200_000_000
_BATCH_ENTRIES = 2**18
# Below this share of a signal's norm, an error may be float32's rounding.
_TOLERANCE = 1e-6


def restricted_isometry_constant(atoms: Any, sparsity: int) -> float:
    """Return the least δ with (1 − δ)‖c‖² ≤ ‖Σ cᵢ uᵢ‖² ≤ (1 + δ)‖c‖² for all sparse c (lemma 15).

    It is exact, so it visits every set of `sparsity` atoms. If their number times sparsity² is
    over 200 million (5 of 64 atoms is just within), `InputError` is raised at once; see
    `gershgorin_bound`. Atoms keep their norms.
    """
    rows = _rows_for(atoms, sparsity)
    n_sets = math.comb(len(rows), sparsity)
    if n_sets * sparsity**2 > MAX_GRAM_ENTRIES:
        raise InputError(
            f"The exact constant is limited to {MAX_GRAM_ENTRIES // sparsity**2:,} sets of "
            f"{sparsity} atoms, and {len(rows)} atoms make more. Use gershgorin_bound."
        )
    if sparsity == 1:
        return gershgorin_bound(rows, 1)
    excess = rows @ rows.T - np.eye(len(rows))
    members = itertools.chain.from_iterable(itertools.combinations(range(len(rows)), sparsity))
    batch, delta = sparsity * max(_BATCH_ENTRIES // sparsity**2, 1), 0.0
    while (sets := np.fromiter(itertools.islice(members, batch), np.intp)).size:
        sets = sets.reshape(-1, sparsity)
        grams = excess[sets[:, :, None], sets[:, None]]
        # Only sets whose cheap bounds, Frobenius's and Gershgorin's, beat the record can hold one.
        grams = grams[np.einsum("sij,sij->s", grams, grams) > delta**2]
        grams = grams[np.abs(grams).sum(axis=2).max(axis=1) > delta]
        delta = np.abs(np.linalg.eigvalsh(grams)).max(initial=delta)
    return float(delta)


def gershgorin_bound(atoms: Any, sparsity: int) -> float:
    """Return (sparsity − 1) μ, which bounds the restricted isometry constant (lemma 16).

    For atoms that are not of unit norm it is max |‖u‖² − 1| + (sparsity − 1) μ max ‖u‖².
    """
    rows = _rows_for(atoms, sparsity)
    energy = np.vecdot(rows, rows)
    overlap = coherence(rows[energy > 0]) * energy.max() if energy.any() and sparsity > 1 else 0
    return float(np.abs(energy - 1).max() + (sparsity - 1) * overlap)


def l1_recover(atoms: Any, measurements: Any, noise: float = 0.0) -> np.ndarray:
    """Return the c of least ‖c‖₁ with ‖measurements − Σ cᵢ uᵢ‖ ≤ noise (eq. 9).

    Args:
        atoms: (n_atoms, dim) or (n_atoms, n_channels, n_times), of any norm.
        measurements: One signal shaped like an atom, or several along a first axis.
        noise: The norm of the error that each signal may hold. 0 gives basis pursuit.

    Returns:
        (n_atoms,) coefficients, or (n_signals, n_atoms) for several signals.

    Raises:
        InputError: If shapes disagree, or no combination of atoms comes within `noise` of a signal.
    """
    rows = as_rows(atoms)
    if not isinstance(noise, Real) or not 0 <= float(noise) < math.inf:
        raise InputError(f"noise must be a finite number of at least 0, not {noise!r}.")
    single = np.ndim(measurements) == 1 or np.shape(measurements) == np.shape(atoms)[1:]
    signals = as_rows(as_signals([measurements] if single else measurements))
    if signals.shape[1] != rows.shape[1]:
        raise InputError(f"Atoms have {rows.shape[1]} values, measurements {signals.shape[1]}.")
    unit = np.linalg.norm(rows, axis=1).max() or 1.0
    problem = _Recovery(rows / unit)
    solutions = np.array([problem.solve(y, noise, i) for i, y in enumerate(signals)]) / unit
    return solutions[0] if single else solutions


def _rows_for(atoms: Any, sparsity: int) -> np.ndarray:
    rows = as_rows(atoms)
    check_count("sparsity", sparsity)
    if sparsity > len(rows):
        raise InputError(f"Sparsity {sparsity} is more than the {len(rows)} atoms.")
    return rows


class _Recovery:
    """Eq. 9 for one set of atoms. Signals are scaled to unit norm for the solvers' sake."""

    def __init__(self, rows: np.ndarray) -> None:
        self.rows = rows
        self.span = linalg.orth(rows.T)

    @cached_property
    def gram(self) -> np.ndarray:
        return self.rows @ self.rows.T

    def solve(self, signal: np.ndarray, noise: float, index: int) -> np.ndarray:
        norm = np.linalg.norm(signal)
        if norm <= noise:
            return np.zeros(len(self.rows))
        inside = self.span @ (signal @ self.span)
        gap = np.linalg.norm(signal - inside)
        if gap > noise + _TOLERANCE * norm:
            raise InputError(
                f"Signal {index} is {gap:.3g} from the span of the atoms, but noise is {noise:.3g}."
            )
        slack = np.sqrt(max(noise**2 - gap**2, 0)) / norm
        found = self._denoised(inside / norm, slack) if slack > _TOLERANCE else None
        return norm * (self._exact(inside / norm) if found is None else found)

    def _exact(self, signal: np.ndarray) -> np.ndarray:
        columns = (self.rows @ self.span).T
        result = optimize.linprog(
            np.ones(2 * len(self.rows)),
            A_eq=np.hstack([columns, -columns]),
            b_eq=signal @ self.span,
            options={"presolve": False},
        )
        if not result.success:
            raise InputError(f"The atoms are too ill-conditioned for l1 recovery: {result.message}")
        return np.subtract(*result.x.reshape(2, -1))

    def _denoised(self, signal: np.ndarray, slack: float) -> np.ndarray | None:
        """Find the lasso penalty whose residual is `slack`, unless it is too small to resolve."""
        correlations, width = (
            (self.rows @ signal)[None],
            min(self.span.shape[1] + 1, len(self.rows)),
        )
        code = Code.empty(np.array([len(signal)]), width, self.rows.dtype)

        def excess(penalty: float) -> float:
            solve_lasso(correlations, self.gram, penalty, code.atom, code.coefficient)
            return np.linalg.norm(signal - code.coefficient[0] @ self.rows[code.atom[0]]) - slack

        penalty = np.abs(correlations).max()
        while excess(penalty / 4) > 0:
            if (penalty := penalty / 4) < _TOLERANCE**1.5:
                return None
        excess(optimize.brentq(excess, penalty / 4, 1.01 * penalty, xtol=1e-10 * penalty))
        return code.by_atom(code.coefficient, len(self.rows))[0]
