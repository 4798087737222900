"""Multicomponent dictionary learning (first paper, section 6.2)."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from gdm.arrays import Items
from gdm.coding.coder import Coder, unit_atoms
from gdm.coding.simultaneous import SimultaneousCoder
from gdm.compiled import FAST_MATH, kernel
from gdm.learning.base import Learner
from gdm.learning.mdla import OVERSHOOT
from gdm.learning.mod import damp
from gdm.learning.start import CANDIDATES_PER_ATOM, best_candidates, starting_atoms
from gdm.learning.state import Fit, Progress

# A channel counts less if its terms have more than this many times its own energy.
MOST_CANCELLING = 2


@dataclass(eq=False, repr=False)
class MulticomponentDL(Learner):
    """Learn atoms that take a coefficient for each channel: y꜀ = Σₖ aₖ꜀ uₖ꜀ + e꜀ (eq. 20).

    Each pass codes the signals by simultaneous OMP, then moves each channel of the atoms somewhat
    past its least squares fit. The model leaves the gain of each channel of an atom open. It is set
    so that the channels' coefficients have equal energy and, as far as possible, equal signs.

    A code's `coefficient` is (n_signals, sparsity, n_channels), and `transform` gives its norm over
    channels. Parameters and attributes are those of `Learner`, without shifts.
    """

    shifts: ClassVar[bool] = False

    def _update(self, fit: Fit, progress: Progress) -> np.ndarray:
        (n_atoms, n_channels, _), code = fit.atoms.shape, fit.code
        products = np.zeros((n_atoms, n_atoms, n_channels), fit.atoms.dtype)
        sums, rows = np.zeros_like(fit.atoms), fit.atoms.swapaxes(0, 1)
        _accumulate(fit.coder.signals, code.atom, code.coefficient, _trust(fit), products, sums)
        products = products.T.copy()
        steps = np.linalg.solve(damp(products), sums.swapaxes(0, 1) - products @ rows)
        atoms = fit.atoms + OVERSHOOT * steps.swapaxes(0, 1).astype(rows.dtype, order="C")
        return unit_atoms(atoms * _gains(fit)[:, :, None], fit.atoms)

    def _start(self, coder: Coder, progress: Progress) -> np.ndarray:
        """Select atoms as other learners do, but let their channels differ in gain."""
        if self.init is not None or not self.escape:
            return super()._start(coder, progress)

        def refit(atoms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            fit = self._encode(coder, atoms, replace(progress, sparsity=1))
            return self._update(fit, progress), fit.atom_energy

        drawn = starting_atoms(coder, CANDIDATES_PER_ATOM[0] * self.n_atoms, progress.rng)
        return best_candidates(drawn, self.n_atoms, refit, coder)

    def _coder(self, signals: Items, atom_length: int) -> Coder:
        return SimultaneousCoder(np.asarray(signals))

    def _encode(self, coder: Coder, atoms: np.ndarray, progress: Progress) -> Fit:
        fit = super()._encode(coder, atoms, progress)
        energy = _by_atom(fit, np.square(fit.code.coefficient))
        fit.atom_energy = (energy * np.vecdot(atoms, atoms)).sum(axis=1)
        return fit


def _trust(fit: Fit) -> np.ndarray:
    """Return (n_signals, n_channels) weights, which fall below 1 where large terms cancel.

    Two atoms that are alike in one channel take huge coefficients, which would hold them there.
    """
    signals, norms = np.asarray(fit.coder.signals), np.vecdot(fit.atoms, fit.atoms)
    terms = (np.square(fit.code.coefficient) * norms[fit.code.atom]).sum(axis=1)
    most = MOST_CANCELLING * np.vecdot(signals, signals)
    return np.divide(most, terms, np.ones_like(terms), where=terms > most)


def _gains(fit: Fit) -> np.ndarray:
    """Return the (n_atoms, n_channels) signed norms of the coefficients."""
    coefficient = fit.code.coefficient
    energy = _by_atom(fit, np.square(coefficient))
    strongest = (energy * np.vecdot(fit.atoms, fit.atoms)).argmax(axis=1)
    reference = np.take_along_axis(coefficient, strongest[fit.code.atom][:, :, None], axis=2)
    signs = _by_atom(fit, coefficient * reference)
    return np.copysign(np.sqrt(energy), signs).astype(fit.atoms.dtype)


def _by_atom(fit: Fit, values: np.ndarray) -> np.ndarray:
    """Sum (n_signals, sparsity, n_channels) `values` over the terms of each atom."""
    n_channels = values.shape[2]
    cells = (fit.code.atom[:, :, None] + 1) * n_channels + np.arange(n_channels)
    sums = np.bincount(cells.ravel(), values.ravel(), (len(fit.atoms) + 1) * n_channels)
    return sums.reshape(-1, n_channels)[1:]


@kernel(fastmath=FAST_MATH, _nrt=False)
def _accumulate(
    signals: np.ndarray,
    atom: np.ndarray,
    coefficient: np.ndarray,
    weights: np.ndarray,
    products: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Add each channel's CᵀWC to `products`, which has channels last, and its CᵀWY to `sums`."""
    for i in range(len(atom)):
        for j in range(atom.shape[1]):
            k = atom[i, j]
            for c in range(signals.shape[1]):
                for t in range(signals.shape[2]):
                    sums[k, c, t] += weights[i, c] * coefficient[i, j, c] * signals[i, c, t]
            for m in range(atom.shape[1]):
                for c in range(signals.shape[1]):
                    products[k, atom[i, m], c] += (
                        weights[i, c] * coefficient[i, j, c] * coefficient[i, m, c]
                    )
