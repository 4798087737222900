"""Simultaneous OMP: channels share their atoms but not their coefficients (first paper, eq. 20)."""

from dataclasses import replace
from typing import Any

import numpy as np

from gdm.arrays import as_atoms, as_signals, is_univariate
from gdm.coding.code import UNUSED, Code
from gdm.coding.coder import Coder, Patches, split_norms
from gdm.coding.encode import check_shapes
from gdm.coding.pursuit import pursue
from gdm.errors import InputError


def simultaneous_omp(X: Any, atoms: Any, sparsity: int = 1) -> Code:
    """Write channel c of each signal as Σₖ aₖ꜀ uₖ꜀, with the same atoms k in every channel.

    Each step picks the atom that could explain most of the residual, summed over channels, then
    refits each channel by least squares. `sparse_decode` gives the signals back.

    Args:
        X: (n_signals, n_channels, n_times) signals, or MNE Epochs. float32 is coded in float32.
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
    code = SimultaneousCoder(signals).encode(given, sparsity)[0]
    return replace(code, univariate=is_univariate(X))


class SimultaneousCoder(Coder):
    """Codes signals with a coefficient for each channel of each term."""

    def __init__(self, signals: np.ndarray) -> None:
        super().__init__(signals, signals.shape[2])

    def encode(self, atoms: np.ndarray, sparsity: int) -> tuple[Code, np.ndarray]:
        units, norms = split_norms(atoms.reshape(-1, atoms.shape[2]))
        atom, weights, explained = pursue(
            np.asarray(self.signals), units.reshape(atoms.shape), sparsity
        )
        norms[norms == 0] = 1  # A flat channel has weight 0.
        weights /= norms.reshape(len(atoms), -1).take(atom, axis=0)
        return Code(atom, np.zeros(atom.shape, np.int64), weights, self.lengths), explained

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
