"""The multivariate dictionary learning algorithm, M-DLA."""

from dataclasses import KW_ONLY, dataclass

import numpy as np

from gdm.arrays import Items
from gdm.coding.coder import Coder, unit_atoms
from gdm.coding.encode import make_coder
from gdm.coding.pursuit import PlainCoder
from gdm.coding.recode import recode
from gdm.compiled import FAST_MATH, kernel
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

    def _encode(self, coder: Coder, atoms: np.ndarray, progress: Progress) -> Fit:
        last = progress.memory.get("code")
        if last is not None and type(coder) is PlainCoder and coder.orthogonal:
            return Fit(coder, atoms, *recode(coder, atoms, last))
        return super()._encode(coder, atoms, progress)

    def _update(self, fit: Fit, progress: Progress) -> np.ndarray:
        rows, moved = (atoms.reshape(len(atoms), -1) for atoms in (fit.atoms, descend(fit)))
        progress.memory["code"] = fit.code
        if "step" not in progress.memory:
            progress.memory["step"] = np.zeros_like(rows)
        _add_momentum(moved, rows, progress.memory["step"])
        return unit_atoms(moved.reshape(fit.atoms.shape), fit.atoms)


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


@kernel(fastmath=FAST_MATH)
def _add_momentum(moved: np.ndarray, atoms: np.ndarray, last: np.ndarray) -> None:
    """Repeat the part of each atom's last step that this one confirms, to cross flat valleys.

    Overwrites `moved`, and `last` with the whole new step.
    """
    real = moved.dtype.type
    for k in range(len(atoms)):
        agreement = size = last_size = real(1e-24)
        for t in range(atoms.shape[1]):
            step = moved[k, t] - atoms[k, t]
            agreement += step * last[k, t]
            size += step * step
            last_size += last[k, t] * last[k, t]
        cosine = max(agreement, 0) / np.sqrt(size) / np.sqrt(last_size)
        momentum = real(min(2 * cosine * min(max(agreement, 0) / last_size, 1), MOST_MOMENTUM))
        for t in range(atoms.shape[1]):
            moved[k, t] += momentum * last[k, t]
            last[k, t] = moved[k, t] - atoms[k, t]
