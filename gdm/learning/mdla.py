"""The multivariate dictionary learning algorithm, M-DLA."""

from dataclasses import KW_ONLY, dataclass

import numpy as np

from gdm.arrays import Items
from gdm.coding.coder import Coder, unit_atoms
from gdm.coding.encode import make_coder
from gdm.learning.base import Learner
from gdm.learning.state import Fit, Progress

# The code follows the atoms, so the best step is longer than at a fixed code. Below 2, any
# multiple of that step still lowers the error.
OVERSHOOT = 1.4
MOST_MOMENTUM = 0.9


@dataclass(eq=False, repr=False)
class MDLA(Learner):
    """Learn multichannel atoms, with or without shifts, by M-OMP and gradient steps.

    Minimises Σᵢ ‖Yᵢ − Σⱼ aᵢⱼ U_k(i,j)(t − τᵢⱼ)‖² over unit atoms U and `sparsity` terms a signal.
    Each pass codes every signal, then moves each atom along Σ a · residual / Σ a² over its terms.
    Parameters and attributes are those of `Learner`, and:

    Args:
        pursuit: "omp", or "mp" for plain matching pursuit.
    """

    _: KW_ONLY
    pursuit: str = "omp"

    def _coder(self, signals: Items, atom_length: int) -> Coder:
        return make_coder(signals, atom_length, self.pursuit)

    def _update(self, fit: Fit, progress: Progress) -> np.ndarray:
        step = (descend(fit) - fit.atoms).reshape(len(fit.atoms), -1)
        if "step" in progress.memory:
            step += _momentum(step, progress.memory["step"])
        progress.memory["step"] = step
        return unit_atoms(fit.atoms + step.reshape(fit.atoms.shape), fit.atoms)


def _momentum(step: np.ndarray, last: np.ndarray) -> np.ndarray:
    """Repeat the part of each atom's last step that this one confirms, to cross flat valleys."""
    agreement = np.maximum(np.vecdot(step, last), 0)
    size, last_size = (np.sqrt(np.vecdot(s, s)) + 1e-12 for s in (step, last))
    cosine, persistence = agreement / (size * last_size), np.minimum(agreement / last_size**2, 1)
    return np.minimum(2 * cosine * persistence, MOST_MOMENTUM)[:, None] * last


def descend(fit: Fit) -> np.ndarray:
    """Move all atoms at once, as far as an exact line search at the fixed code suggests."""
    pull = fit.coder.pull(fit.code, len(fit.atoms))
    slope = pull(fit.atoms)
    weights = np.maximum(fit.atom_energy, 1e-12 * fit.coder.total_energy).astype(slope.dtype)
    step = slope / weights[:, None, None]
    length = 1.0
    if fit.code.atom.shape[1] > 1:  # Lone terms do not interact, so their best length is 1.
        curvature = float(np.vdot(step, slope - pull(fit.atoms + step)))
        length = min(float(np.vdot(step, slope)) / curvature, 1.5) if curvature > 0 else 1.0
        length *= OVERSHOOT
    return unit_atoms(fit.atoms + length * step, fit.atoms)
