"""Multicomponent dictionary learning (first paper, section 6.2)."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from gdm.arrays import Items
from gdm.coding.coder import Coder, unit_atoms
from gdm.coding.pursuit import PlainCoder
from gdm.coding.simultaneous import SimultaneousCoder
from gdm.learning.base import Learner
from gdm.learning.mod import optimal_directions
from gdm.learning.state import Fit, Progress


@dataclass(eq=False, repr=False)
class MulticomponentDL(Learner):
    """Learn atoms that take a coefficient for each channel: y꜀ = Σₖ aₖ꜀ uₖ꜀ + e꜀ (eq. 20).

    Each pass codes the signals by simultaneous OMP, then solves for each channel of the atoms by
    least squares. The model leaves the gain of each channel of an atom open. It is set so that the
    channels' coefficients have equal energy and, as far as possible, equal signs.

    A code's `coefficient` is (n_signals, sparsity, n_channels), and `transform` gives its norm over
    channels. Parameters and attributes are those of `Learner`, without shifts.
    """

    shifts: ClassVar[bool] = False

    def _update(self, fit: Fit, progress: Progress) -> np.ndarray:
        signals, atoms = np.asarray(fit.coder.signals), np.empty_like(fit.atoms)
        for channel in range(atoms.shape[1]):
            coder = PlainCoder(signals[:, channel, None].copy())
            code = replace(fit.code, coefficient=fit.code.coefficient[:, :, channel].copy())
            statistics = coder.statistics(code, len(atoms))
            atoms[:, channel] = optimal_directions(*statistics, fit.atoms[:, channel])
        return unit_atoms(atoms * _gains(fit)[:, :, None], fit.atoms)

    def _coder(self, signals: Items, atom_length: int) -> Coder:
        return SimultaneousCoder(np.asarray(signals))

    def _encode(self, coder: Coder, atoms: np.ndarray, progress: Progress) -> Fit:
        fit = super()._encode(coder, atoms, progress)
        fit.atom_energy = (_channel_energy(fit) * np.vecdot(atoms, atoms)).sum(axis=1)
        return fit


def _channel_energy(fit: Fit) -> np.ndarray:
    """Return (n_atoms, n_channels) sums of squared coefficients."""
    return _by_atom(fit, fit.code.coefficient**2)


def _gains(fit: Fit) -> np.ndarray:
    """Return the (n_atoms, n_channels) signed norms of the coefficients."""
    norms = np.sqrt(_channel_energy(fit))
    strongest = (norms * np.linalg.norm(fit.atoms, axis=2)).argmax(axis=1)
    coefficient = fit.code.coefficient
    reference = np.take_along_axis(coefficient, strongest[fit.code.atom][:, :, None], axis=2)
    return np.copysign(norms, _by_atom(fit, coefficient * reference)).astype(fit.atoms.dtype)


def _by_atom(fit: Fit, values: np.ndarray) -> np.ndarray:
    """Sum (n_signals, sparsity, n_channels) `values` over the terms of each atom."""
    slots, columns = fit.code.atom.ravel() + 1, values.reshape(fit.code.atom.size, -1).T
    return np.transpose([np.bincount(slots, each, len(fit.atoms) + 1)[1:] for each in columns])
