"""Iterative thresholding and K means, the second paper's algorithm."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np

from gdm.arrays import Items, as_signals
from gdm.coding.coder import Coder, unit_atoms
from gdm.coding.encode import check_count
from gdm.coding.pursuit import BLOCK_SIGNALS
from gdm.coding.thresholding import ThresholdCoder, largest_responses
from gdm.coding.vectors import add_scaled
from gdm.compiled import FAST_MATH, kernel
from gdm.learning.base import Learner
from gdm.learning.state import Fit, Progress

# Only a sample is held with its code: this many signals for each atom, or the least, drawn from
# this many stretches. The rest stream past in each update.
SAMPLE_PER_ATOM, LEAST_SAMPLE, STRETCHES = 32, 2**14, 64

# Signals (n, dim), with the (n, sparsity) atoms that respond most to them and those responses.
Block = tuple[np.ndarray, np.ndarray, np.ndarray]


@dataclass(eq=False)
class ThresholdFit(Fit):
    response: np.ndarray = field(kw_only=True)
    """(n_signals, sparsity) inner products of each signal with the atoms of its code."""


@dataclass(eq=False, repr=False)
class ITKM(Learner):
    """Learn atoms by iterative thresholding and K means (second paper, eq. 6).

    Maximises Σₙ max_{|I|=S} ‖Ψ_Iᵀ yₙ‖₁. Each pass finds the S atoms that respond most to each
    signal, and sets atom k to the normalised Σ sign⟨ψₖ, yₙ⟩ yₙ over the signals that chose it.
    A pass costs little more than one matrix product. Codes are projections on the chosen atoms.

    Memory does not grow with the number of signals, which may be a memory map. Every signal enters
    each update; beyond max(16,384, 32 `n_atoms`) of them, a sample of that size gives `history_`,
    `explained_` and `usage_`. Parameters and attributes are those of `Learner`, without shifts.
    """

    shifts: ClassVar[bool] = False

    def _update(self, fit: Fit, progress: Progress) -> np.ndarray:
        sums = np.zeros((len(fit.atoms), fit.atoms[0].size))
        for rows, atom, response in blocks(fit, progress):
            sums += signed_sums(rows, atom, response, len(sums))
        return unit_atoms(sums.reshape(fit.atoms.shape).astype(fit.atoms.dtype), fit.atoms)

    def _coder(self, signals: Items, atom_length: int) -> Coder:
        return ThresholdCoder(np.asarray(signals))

    def _encode(self, coder: Coder, atoms: np.ndarray, progress: Progress) -> Fit:
        assert isinstance(coder, ThresholdCoder)
        atom, response = largest_responses(coder.rows, atoms, progress.sparsity)
        return ThresholdFit(coder, atoms, *coder.project(atoms, atom, response), response=response)

    def _begin(self, X: Any) -> tuple[Coder, float, Progress]:
        check_count("n_atoms", self.n_atoms)
        size = max(LEAST_SAMPLE, SAMPLE_PER_ATOM * self.n_atoms)
        sample, rest = _split(as_signals(X), size)
        coder, scale, progress = super()._begin(sample)
        progress.memory.update(rest=rest, scale=scale)
        return coder, scale, progress


def _split(signals: Items, size: int) -> tuple[Items, list[np.ndarray]]:
    """Return a copy of about `size` signals from all over `signals`, and views of the others."""
    if len(signals) <= size or isinstance(signals, list):
        return signals, []
    edges, head = np.linspace(0, len(signals), STRETCHES + 1).astype(int), size // STRETCHES
    sample = np.concatenate([signals[start : start + head] for start in edges[:-1]])
    rest = [signals[start + head : stop] for start, stop in pairwise(edges)]
    return (sample, rest) if sample.any() else (signals, [])


def blocks(fit: Fit, progress: Progress) -> Iterator[Block]:
    """Yield every training signal, thresholded: those of the fit, then the rest."""
    assert isinstance(fit, ThresholdFit) and isinstance(fit.coder, ThresholdCoder)
    yield fit.coder.rows, fit.code.atom, fit.response
    for stretch in progress.memory.get("rest", ()):
        for part in np.array_split(stretch, len(stretch) // (4 * BLOCK_SIGNALS) + 1):
            rows = _in_units(part.reshape(len(part), fit.atoms[0].size), progress.memory["scale"])
            yield rows, *largest_responses(rows, fit.atoms, fit.code.atom.shape[1])


def _in_units(rows: np.ndarray, scale: float) -> np.ndarray:
    return np.multiply(rows, 1 / scale, out=np.empty(rows.shape, np.float32))


def signed_sums(
    rows: np.ndarray, atom: np.ndarray, response: np.ndarray, n_atoms: int
) -> np.ndarray:
    """Return (n_atoms, dim): for each atom, Σ sign(response) × row over the rows that chose it."""
    sums = np.zeros((n_atoms, rows.shape[1]), rows.dtype)
    _add_rows(rows, atom, np.sign(response), sums)
    return sums


@kernel(fastmath=FAST_MATH, _nrt=False)
def _add_rows(rows: np.ndarray, atom: np.ndarray, weights: np.ndarray, sums: np.ndarray) -> None:
    for i in range(len(rows)):
        for j in range(atom.shape[1]):
            add_scaled(sums[atom[i, j]], rows[i], weights[i, j])
