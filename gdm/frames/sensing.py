"""Compressed sensing: restricted isometry and l1 recovery (first paper, section 4.2).

The atoms here are the columns of a sensing matrix: for measurements a = M @ y, pass `M.T`.
"""

import itertools
import math
from numbers import Real
from typing import Any

import numpy as np
from scipy import linalg, optimize

from gdm.arrays import as_signals
from gdm.coding.encode import check_count
from gdm.errors import InputError
from gdm.frames.correlation import as_rows, coherence
from gdm.frames.homotopy import follow_paths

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
    # Batches start small, so that there is soon a record to beat.
    batch, delta = 1 + 512 // sparsity**2, 0.0
    while (sets := np.fromiter(itertools.islice(members, batch * sparsity), np.intp)).size:
        batch = min(4 * batch, _BATCH_ENTRIES // sparsity**2 + 1)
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
    used = rows if energy.all() else rows[energy > 0]
    overlap = coherence(used) * energy.max() if len(used) and sparsity > 1 else 0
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
    # The solvers' tolerances are for signals of unit norm, and atoms of at most that.
    unit = math.sqrt(np.vecdot(rows, rows).max()) or 1.0
    rows, norms = rows / unit, np.sqrt(np.vecdot(signals, signals))
    codes, loud = np.zeros((len(signals), len(rows))), np.flatnonzero(norms > noise)
    codes[loud], proved = follow_paths(rows, signals[loud] / norms[loud, None], noise / norms[loud])
    for index in loud[~proved]:
        codes[index] = _by_linear_program(rows, signals[index], noise, index)
    codes *= (norms / unit)[:, None]
    return codes[0] if single else codes


def _rows_for(atoms: Any, sparsity: int) -> np.ndarray:
    rows = as_rows(atoms)
    check_count("sparsity", sparsity)
    if sparsity > len(rows):
        raise InputError(f"Sparsity {sparsity} is more than the {len(rows)} atoms.")
    return rows


def _by_linear_program(
    rows: np.ndarray, signal: np.ndarray, noise: float, index: int
) -> np.ndarray:
    """Fit all that the atoms can of a signal, at unit norm, or say why that will not do."""
    span, norm = linalg.orth(rows.T), np.linalg.norm(signal)
    gap = np.linalg.norm(signal - span @ (signal @ span))
    if gap > noise + _TOLERANCE * norm:
        raise InputError(
            f"Signal {index} is {gap:.3g} from the span of the atoms, but noise is {noise:.3g}."
        )
    if gap < noise - _TOLERANCE * norm:
        raise InputError(f"The atoms are too ill-conditioned for l1 recovery of signal {index}.")
    columns = (rows @ span).T
    result = optimize.linprog(
        np.ones(2 * len(rows)),
        A_eq=np.hstack([columns, -columns]),
        b_eq=signal @ span / norm,
        options={"presolve": False},
    )
    if not result.success:
        raise InputError(f"The atoms are too ill-conditioned for l1 recovery: {result.message}")
    return np.subtract(*result.x.reshape(2, -1))
