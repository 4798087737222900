"""The multivariate dictionary learning algorithm, M-DLA."""

from dataclasses import KW_ONLY, dataclass

import numpy as np

from gdm.arrays import Items
from gdm.coding.coder import Coder, unit_atoms
from gdm.coding.encode import make_coder
from gdm.compiled import FAST_MATH, kernel
from gdm.learning.base import Learner
from gdm.learning.sphere import normalise_into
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
        atoms, step = fit.atoms.copy(), _step(fit).reshape(len(fit.atoms), -1)
        if "step" not in progress.memory:
            progress.memory["step"] = np.zeros_like(step)
        _move_with_momentum(atoms.reshape(step.shape), step, progress.memory["step"])
        return atoms


def descend(fit: Fit) -> np.ndarray:
    """Move all atoms at once, without momentum."""
    return unit_atoms(fit.atoms + _step(fit), fit.atoms)


def _step(fit: Fit) -> np.ndarray:
    """Return the move of each atom, as long as an exact line search at the fixed code suggests."""
    pull = fit.coder.pull(fit.code, len(fit.atoms))
    slope = pull(fit.atoms)
    weights = np.maximum(fit.atom_energy, 1e-12 * fit.coder.total_energy).astype(slope.dtype)
    step = slope / weights[:, None, None]
    if fit.code.atom.shape[1] > 1:  # Lone terms do not interact, so their best length is 1.
        curvature = float(np.vdot(step, slope - pull(fit.atoms + step)))
        length = min(float(np.vdot(step, slope)) / curvature, 1.5) if curvature > 0 else 1.0
        step *= OVERSHOOT * length
    return step


@kernel(fastmath=FAST_MATH, _nrt=False)
def _move_with_momentum(atoms: np.ndarray, steps: np.ndarray, lasts: np.ndarray) -> None:
    """Also repeat the part of each atom's last step that this one confirms, to cross flat valleys.

    Moves the unit `atoms` in place. Overwrites `steps`, and `lasts` with the whole new steps.
    """
    real = atoms.dtype.type
    for k in range(len(atoms)):
        atom, moved, last = atoms[k], steps[k], lasts[k]
        for t in range(len(atom)):
            moved[t] += atom[t]
        normalise_into(moved, moved)
        agreement = size = last_size = real(1e-24)
        for t in range(len(atom)):
            step = moved[t] - atom[t]
            agreement += step * last[t]
            size += step * step
            last_size += last[t] * last[t]
        cosine = max(agreement, 0) / np.sqrt(size) / np.sqrt(last_size)
        momentum = real(min(2 * cosine * min(max(agreement, 0) / last_size, 1), MOST_MOMENTUM))
        for t in range(len(atom)):
            moved[t] += momentum * last[t]
            last[t] = moved[t] - atom[t]
        normalise_into(atom, moved)
