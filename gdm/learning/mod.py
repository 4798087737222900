"""The method of optimal directions."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg
from scipy.sparse.linalg import LinearOperator, cg

from gdm.coding.coder import unit_atoms
from gdm.coding.pursuit import PlainCoder
from gdm.learning.base import Learner
from gdm.learning.state import Fit, Progress

# Each atom's step is damped by this share of its own energy, in case two are always used together.
DAMPING = 1e-5


@dataclass(eq=False, repr=False)
class MOD(Learner):
    """Learn atoms by the method of optimal directions (Engan, Aase and Husøy).

    Each pass codes the signals by OMP, then solves for all atoms at once by least squares:
    U = (CᵀC)⁻¹CᵀY for coefficients C. With shifts, conjugate gradients solve the same problem.
    Parameters and attributes are those of `Learner`.
    """

    def _update(self, fit: Fit, progress: Progress) -> np.ndarray:
        if isinstance(fit.coder, PlainCoder):
            statistics = fit.coder.statistics(fit.code, len(fit.atoms))
            solved = _optimal_directions(*statistics, fit.atoms.reshape(len(fit.atoms), -1))
        else:
            solved = _by_conjugate_gradients(fit)
        return unit_atoms(solved.reshape(fit.atoms.shape).astype(fit.atoms.dtype, "C"), fit.atoms)


def _optimal_directions(products: np.ndarray, sums: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Solve products @ new = sums. What that leaves open, such as an idle atom, stays as `rows`."""
    factor = linalg.cho_factor(damp(products).T, overwrite_a=True, check_finite=False)
    return rows + linalg.cho_solve(factor, sums - products @ rows, check_finite=False)


def damp(products: np.ndarray) -> np.ndarray:
    """Return CᵀC, or a stack of them, in float64 and safe to invert."""
    damped = products.astype(np.float64)
    energy = np.einsum("...kk->...k", damped)
    energy += DAMPING * energy + 1e-10 * energy.max(axis=-1, keepdims=True) + 1e-30
    return damped


def _by_conjugate_gradients(fit: Fit) -> np.ndarray:
    atoms, pull = fit.atoms, fit.coder.pull(fit.code, len(fit.atoms))
    slope, shape = pull(atoms), (atoms.size, atoms.size)
    energy = np.repeat(fit.atom_energy + 1e-6 * fit.atom_energy.max() + 1e-30, atoms[0].size)

    def curvature(step: np.ndarray) -> np.ndarray:
        # The pull is affine, so any length of step will do; one near 1 loses least to rounding.
        length = np.linalg.norm(step) or 1.0
        moved = atoms + (step / length).reshape(atoms.shape).astype(atoms.dtype)
        return length * (slope - pull(moved)).ravel() + DAMPING * energy * step

    normal = LinearOperator(shape, curvature, dtype=np.float64)
    jacobi = LinearOperator(shape, lambda step: step / energy, dtype=np.float64)
    return atoms.ravel() + cg(normal, slope.ravel(), rtol=0.02, maxiter=10, M=jacobi)[0]
