"""Iterative thresholding and K residual means."""

from dataclasses import KW_ONLY, dataclass

import numpy as np

from gdm.coding.coder import unit_atoms
from gdm.coding.products import row_products
from gdm.coding.thresholding import least_squares
from gdm.compiled import kernel
from gdm.learning import checks
from gdm.learning.adaptation import Adaptation
from gdm.learning.itkm import ITKM, blocks, signed_sums
from gdm.learning.state import Fit, Progress


@dataclass(eq=False, repr=False)
class ITKrM(ITKM):
    """Learn atoms by iterative thresholding and K residual means (Schnass).

    As `ITKM`, but atom k becomes the normalised Σ sign⟨ψₖ, y⟩ (y − P_I y + ⟨ψₖ, y⟩ ψₖ), where P_I
    projects on the atoms that y chose. With the other atoms taken out, the sum is far less noisy.
    Parameters and attributes are those of `ITKM`, and:

    Args:
        adaptive: Choose the sparsity and the number of atoms, for which `sparsity` and `n_atoms`
            are then only the start. Read the choice from `sparsity_` and `len(atoms_)`.
    """

    _: KW_ONLY
    adaptive: bool = False

    def _update(self, fit: Fit, progress: Progress) -> np.ndarray:
        rows = fit.atoms.reshape(len(fit.atoms), -1)
        gram = row_products(rows, rows) if progress.memory.get("rest") else rows[:0]
        sums, mixing = np.zeros(rows.shape), np.zeros((len(rows), len(rows)))
        for signals, atom, response in blocks(fit, progress):
            coded = atom is fit.code.atom
            coefficient = fit.code.coefficient if coded else least_squares(gram, atom, response)[0]
            sums += signed_sums(signals, atom, response, len(rows))
            _add_projections(atom, response, coefficient, mixing)
        sums = (sums - mixing.astype(rows.dtype) @ rows).astype(rows.dtype)
        atoms = unit_atoms(sums.reshape(fit.atoms.shape), fit.atoms)
        if not self.adaptive:
            return atoms
        now = len(progress.history)
        adaptation = progress.memory.setdefault("adaptation", Adaptation(grew=now, changed=now))
        return adaptation.adapt(fit, atoms, progress)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        checks.check_flag("adaptive", self.adaptive)


@kernel(_nrt=False)
def _add_projections(
    atom: np.ndarray, response: np.ndarray, coefficient: np.ndarray, mixing: np.ndarray
) -> None:
    """Add to row k of `mixing` how much of each atom sign⟨ψₖ, y⟩ (P_I y − ⟨ψₖ, y⟩ ψₖ) holds."""
    for i in range(len(atom)):
        for j in range(atom.shape[1]):
            k, sign = atom[i, j], np.sign(response[i, j])
            mixing[k, k] -= abs(response[i, j])
            for m in range(atom.shape[1]):
                mixing[k, atom[i, m]] += sign * coefficient[i, m]
