"""Simultaneous OMP: channels share their atoms but not their coefficients (first paper, eq. 20)."""

from dataclasses import replace
from typing import Any

import numpy as np

from gdm.arrays import as_atoms, as_signals, is_univariate
from gdm.coding.code import UNUSED, Code
from gdm.coding.coder import Coder, Patches, rounding
from gdm.coding.encode import check_shapes
from gdm.coding.pursuit import deflate
from gdm.coding.vectors import find, peak
from gdm.compiled import FAST_MATH, kernel
from gdm.errors import InputError

_BLOCK_VALUES = 2**18


def simultaneous_omp(X: Any, atoms: Any, sparsity: int = 1) -> Code:
    """Write channel c of each signal as Σₖ aₖ꜀ uₖ꜀, with the same atoms k in every channel.

    Each step picks the atom that could explain most of the residual, summed over channels, then
    refits each channel by least squares. `sparse_decode` gives the signals back.

    Args:
        X: (n_signals, n_channels, n_times) signals, or MNE Epochs.
        atoms: (n_atoms, n_channels, n_times), of any norm.
        sparsity: The most atoms in a signal.

    Returns:
        A `Code` whose `coefficient` is (n_signals, sparsity, n_channels).

    Raises:
        InputError: For NaN, a zero atom, unequal shapes, or a sparsity above the number of atoms.
    """
    signals, given = as_signals(X), as_atoms(atoms)
    if isinstance(signals, list) or isinstance(given, list) or signals.shape[2] != given.shape[2]:
        raise InputError("Simultaneous OMP has no shifts, so atoms and signals need one length.")
    check_shapes(signals, len(given), given.shape[1], given.shape[2], sparsity)
    code = SimultaneousCoder(signals.astype(np.float64, copy=False)).encode(
        given.astype(np.float64), sparsity
    )[0]
    return replace(code, univariate=is_univariate(X))


class SimultaneousCoder(Coder):
    """Codes signals with a coefficient for each channel of each term."""

    def __init__(self, signals: np.ndarray) -> None:
        super().__init__(signals, signals.shape[2])
        self.channels = signals.transpose(1, 0, 2)

    def encode(self, atoms: np.ndarray, sparsity: int) -> tuple[Code, np.ndarray]:
        units, inverse_norms = _unit_channels(atoms)
        columns = np.ascontiguousarray(units.transpose(1, 2, 0))
        grams, count = columns.mT @ columns, len(self.lengths)
        atom, explained = np.full((count, sparsity), UNUSED), np.zeros(count)
        weights = np.zeros((count, sparsity, len(grams)), self.dtype)
        step = max(_BLOCK_VALUES // inverse_norms.size, 16)
        for start in range(0, count, step):
            block = slice(start, start + step)
            outputs = atom[block], weights[block], explained[block]
            _pursue(self.channels[:, block] @ columns, grams, rounding(self.dtype), *outputs)
        return Code(
            atom, np.zeros_like(atom), weights * inverse_norms[atom], self.lengths
        ), explained

    def patches(self, atoms: np.ndarray, code: Code, chosen: np.ndarray) -> Patches:
        # No one coefficient stands for a term, so a new atom is offered the residual alone.
        residual = np.asarray(self.signals)[chosen]
        for slot in range(code.atom.shape[1]):
            residual -= code.coefficient[chosen, slot, :, None] * atoms[code.atom[chosen, slot]]
        shape = len(chosen), 1
        rows = residual.reshape(len(chosen), -1)
        return Patches(rows, np.full(shape, UNUSED), np.zeros(shape, self.dtype))

    def similarity(self, atoms: np.ndarray) -> np.ndarray:
        """Each channel may take its own sign."""
        total = np.zeros((len(atoms), len(atoms)), atoms.dtype)
        for rows in atoms.transpose(1, 0, 2):
            total += np.abs(rows @ rows.T)
        return total


def _unit_channels(atoms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return atoms whose channels have norm 1, or 0 if flat, and the factor that each took."""
    norms = np.sqrt(np.vecdot(atoms, atoms))
    factors = np.divide(1, norms, out=np.zeros_like(norms), where=norms > 0)
    return atoms * factors[:, :, None], factors


@kernel(fastmath=FAST_MATH)
def _pursue(
    correlations: np.ndarray,
    grams: np.ndarray,
    floor: float,
    atom: np.ndarray,
    weights: np.ndarray,
    explained: np.ndarray,
) -> None:
    """Run one OMP a channel in step, on (n_channels, n_signals, n_atoms) correlations."""
    n_channels, n_signals, n_atoms = correlations.shape
    sparsity = atom.shape[1]
    basis = np.empty((n_channels, sparsity, n_atoms), grams.dtype)
    inverse, scores = np.empty((n_channels, sparsity), grams.dtype), np.empty(n_atoms, grams.dtype)
    for i in range(n_signals):
        count, least = 0, 0.0
        for j in range(sparsity):
            scores[:] = 0
            for c in range(n_channels):
                for n in range(n_atoms):
                    scores[n] += correlations[c, i, n] ** 2
            for m in range(j):
                scores[atom[i, m]] = 0
            size = peak(scores)
            if size <= least:
                break
            least, k, count = max(least, floor**2 * size), find(scores, size), count + 1
            atom[i, j] = k
            for c in range(n_channels):
                pivot = grams[c, k, k]
                for m in range(j):
                    pivot -= basis[c, m, k] ** 2
                inverse[c, j] = 1 / np.sqrt(pivot) if pivot > floor else 0
                weight = weights[i, j, c] = correlations[c, i, k] * inverse[c, j]
                explained[i] += np.float64(weight) ** 2
                if count < sparsity:
                    deflate(correlations[c, i], basis[c], grams[c, k], j, k, inverse[c, j], weight)
        for c in range(n_channels):
            for j in range(count - 1, -1, -1):
                for m in range(j + 1, count):
                    weights[i, j, c] -= basis[c, j, atom[i, m]] * weights[i, m, c]
                weights[i, j, c] *= inverse[c, j]
