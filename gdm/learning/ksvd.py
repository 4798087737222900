"""K-SVD, exact and approximate."""

from dataclasses import KW_ONLY, dataclass

import numpy as np

from gdm.coding.vectors import copy
from gdm.compiled import FAST_MATH, kernel
from gdm.learning import checks
from gdm.learning.base import Learner
from gdm.learning.sphere import inner, normalise_into
from gdm.learning.state import Fit, Progress

# The exact update repeats its power step until that moves the atom by less than this, squared.
SETTLED, MOST_POWER_STEPS = 1e-12, 1000


@dataclass(eq=False, repr=False)
class KSVD(Learner):
    """Learn atoms by K-SVD (Aharon, Elad and Bruckstein).

    Each pass codes the signals by OMP. Then each atom in turn, with its coefficients, becomes the
    best rank-one fit to what the other atoms leave of the signals that use it. With shifts, those
    are the windows under its terms. Parameters and attributes are those of `Learner`, and:

    Args:
        exact: Find the leading singular vectors. False takes one power step towards them, which is
            approximate K-SVD: as good, and quicker.
    """

    _: KW_ONLY
    exact: bool = False

    def _update(self, fit: Fit, progress: Progress) -> np.ndarray:
        everyone = np.arange(len(fit.code.atom))
        residual, atom, coefficient = fit.coder.patches(fit.atoms, fit.code, everyone)
        terms = np.argsort(atom.astype(np.min_scalar_type(-len(fit.atoms))), None, kind="stable")
        bounds = np.cumsum(np.bincount(atom.ravel() + 1, minlength=len(fit.atoms) + 1))
        users, weights = terms // atom.shape[1], coefficient.ravel()[terms]
        atoms, steps = fit.atoms.copy(), MOST_POWER_STEPS if self.exact else 1
        _sweep(atoms.reshape(len(atoms), -1), residual, bounds, users, weights, steps)
        return atoms

    def _check_parameters(self) -> None:
        super()._check_parameters()
        checks.check_flag("exact", self.exact)


@kernel(fastmath=FAST_MATH)
def _sweep(
    atoms: np.ndarray,
    residual: np.ndarray,
    bounds: np.ndarray,
    users: np.ndarray,
    weights: np.ndarray,
    most_steps: int,
) -> None:
    """Update atoms and residual in place. Atom k has the terms from bounds[k] to bounds[k + 1].

    Without atom k, a row would leave its residual + weight × atom. That sum is never formed.
    """
    old, total = np.empty(atoms.shape[1], atoms.dtype), np.empty(atoms.shape[1], atoms.dtype)
    for k in range(len(atoms)):
        atom, terms, own = atoms[k], range(bounds[k], bounds[k + 1]), atoms.dtype.type(1)
        copy(old, atom)
        for step in range(most_steps):
            total[:] = 0
            for term in terms:
                row, weight = residual[users[term]], weights[term]
                refitted = inner(row, atom) + weight * own if step else weight
                for t in range(len(row)):
                    total[t] += refitted * (row[t] + weight * old[t])
            move = normalise_into(atom, total)
            own = inner(old, atom)
            if move < SETTLED:
                break
        for term in terms:
            row, weight = residual[users[term]], weights[term]
            refitted = inner(row, atom) + weight * own
            for t in range(len(row)):
                row[t] += weight * old[t] - refitted * atom[t]
