"""A dictionary as a frame: its operators, bounds and dual (first paper, section 3).

Atoms are (n_atoms, dim) or (n_atoms, n_channels, n_times), which is flattened, and keep their
norms. NaN and atoms of unequal lengths raise `InputError`.
"""

from typing import Any

import numpy as np

from gdm.errors import InputError
from gdm.frames.correlation import as_rows


def analysis_operator(atoms: Any) -> np.ndarray:
    """Return the (n_atoms, dim) matrix T for which T @ w lists the inner products ⟨w, uᵢ⟩."""
    return as_rows(atoms).copy()


def synthesis_operator(atoms: Any) -> np.ndarray:
    """Return the (dim, n_atoms) matrix T* for which T* @ c is Σ cᵢ uᵢ."""
    return analysis_operator(atoms).T


def frame_operator(atoms: Any) -> np.ndarray:
    """Return the (dim, dim) matrix S = T*T, for which S @ w is Σ ⟨w, uᵢ⟩ uᵢ."""
    rows = as_rows(atoms)
    return rows.T @ rows


def frame_bounds(atoms: Any) -> tuple[float, float]:
    """Return the best b₁, b₂ with b₁‖w‖² ≤ Σ ⟨w, uᵢ⟩² ≤ b₂‖w‖² for every w (eq. 6).

    b₁ is 0 if the atoms do not span their space, and so are no frame.
    """
    rows = as_rows(atoms)
    values = np.linalg.svd(rows, compute_uv=False)
    spans = _rank(values, atoms) == rows.shape[1]
    return float(values[-1] ** 2) if spans else 0.0, float(values[0] ** 2)


def is_tight(atoms: Any, tol: float = 1e-6) -> bool:
    """Return whether the atoms are a frame whose bounds differ by at most the share `tol`."""
    lower, upper = frame_bounds(atoms)
    return lower > 0 and upper - lower <= tol * upper


def is_parseval(atoms: Any, tol: float = 1e-6) -> bool:
    """Return whether both frame bounds are within `tol` of 1."""
    return all(abs(bound - 1) <= tol for bound in frame_bounds(atoms))


def redundancy(atoms: Any) -> float:
    """Return the number of atoms over their dimension."""
    count, dim = as_rows(atoms).shape
    return count / dim


def canonical_dual(atoms: Any) -> np.ndarray:
    """Return the atoms S⁻¹uᵢ, shaped like `atoms`, with which w = Σ ⟨w, uᵢ⟩ S⁻¹uᵢ for every w.

    Raises `InputError` if the atoms do not span their space.
    """
    rows = as_rows(atoms)
    left, values, right = np.linalg.svd(rows, full_matrices=False)
    if (rank := _rank(values, atoms)) < rows.shape[1]:
        raise InputError(
            f"The atoms span {rank} of {rows.shape[1]} dimensions, so they are no frame "
            "and have no dual."
        )
    return (left / values @ right).reshape(np.shape(atoms))


def _rank(singular_values: np.ndarray, atoms: Any) -> int:
    """Count the directions that exceed the rounding error of the atoms as they were given."""
    single = np.asarray(atoms).dtype == np.float32
    floor = (2e-7 if single else 1e-14) * np.linalg.norm(singular_values)
    return int(np.count_nonzero(singular_values > floor))
