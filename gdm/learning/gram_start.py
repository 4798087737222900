"""Starting atoms for rotated signals, learned where rotations do not show.

If Y = Σ a·R·U, then YᵀY = Σ a²·UᵀU plus cross terms that average to zero, and white noise adds
only a multiple of the identity. So ordinary dictionary learning on the centred Gram matrices of
the signals finds those of the atoms, whose square roots are the atoms up to a rotation.
"""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy import linalg

from gdm.coding.code import UNUSED
from gdm.coding.coder import Coder, unit_atoms
from gdm.coding.pursuit import PlainCoder
from gdm.learning.loop import Rule, iterate
from gdm.learning.mdla import descend
from gdm.learning.start import starting_atoms
from gdm.learning.state import Fit, Progress

# Longer signals are first projected on this many principal time courses, or two for each channel.
MAX_TIMES = 40
# Squaring the coefficients sinks any further term among the cross terms.
MAX_TERMS = 3


def gram_atoms(
    signals: np.ndarray, n_atoms: int, sparsity: int, escape: bool, rng: np.random.Generator
) -> np.ndarray:
    """Return (n_atoms, n_channels, n_times) atoms for signals of that shape.

    Each has unit norm or, if its Gram matrix showed nothing, is zero.
    """
    signals = unit_atoms(signals)
    basis = _time_courses(signals)
    coder = PlainCoder(_centred_grams(signals @ basis)[:, None].copy())
    grams = starting_atoms(coder, n_atoms, rng, select=escape)
    if coder.total_energy > 0:
        rule = Rule(partial(_clear_terms, coder), lambda fit, _: descend(fit), lambda atoms: atoms)
        progress = Progress(rng, sparsity=min(sparsity, MAX_TERMS))
        grams = iterate(rule, grams, progress, max_iter=200, tol=1e-3, escape=escape)[0].atoms
    return unit_atoms(_roots(grams[:, 0], signals.shape[1], basis.shape[1]) @ basis.T)


def _clear_terms(coder: Coder, atoms: np.ndarray, progress: Progress) -> Fit:
    """Code, and keep the positive terms that come first or stand clear of the cross terms.

    Terms picked by chance would pull each atom towards the noise that it already resembles.
    """
    code, explained = coder.encode(atoms, progress.sparsity)
    noise = np.sqrt((coder.energy - explained).clip(0) / coder.atom_shape[1])
    # The largest of m standard normal values is a little below √(2 ln m).
    bar = np.outer(noise, np.arange(progress.sparsity) > 0) * (
        np.sqrt(2 * np.log(len(atoms))) + 0.5
    )
    kept = code.coefficient > bar
    explained -= np.square(code.coefficient * ~kept).sum(axis=1)
    code = replace(
        code, atom=np.where(kept, code.atom, UNUSED), coefficient=code.coefficient * kept
    )
    return Fit(coder, atoms, code, explained)


def _time_courses(signals: np.ndarray) -> np.ndarray:
    """Return (n_times, at most that many) orthonormal columns that hold the most energy."""
    rows = signals.reshape(-1, signals.shape[2])
    first = max(0, rows.shape[1] - max(MAX_TIMES, 2 * signals.shape[1]))
    return linalg.eigh(rows.T @ rows, subset_by_index=(first, rows.shape[1] - 1))[1]


def _centred_grams(signals: np.ndarray) -> np.ndarray:
    """Return each YᵀY less its mean eigenvalue, as a vector of the same norm."""
    row, column = np.tril_indices(signals.shape[2])
    entries = (signals.mT.copy() @ signals)[:, row, column]
    entries[:, row == column] -= entries[:, row == column].mean(axis=1, keepdims=True)
    entries[:, row != column] *= 2**0.5
    return entries


def _roots(features: np.ndarray, n_channels: int, size: int) -> np.ndarray:
    """Return the (n, n_channels, size) atoms whose centred Gram matrices are nearest to these."""
    row, column = np.tril_indices(size)
    grams = np.zeros((len(features), size, size))
    grams[:, row, column] = features / np.where(row == column, 1, 2**0.5)
    values, vectors = np.linalg.eigh(grams)
    # The eigenvalues that the atom lacks channels for show how much centring took away.
    values -= values[:, : max(size - n_channels, 1)].mean(axis=1, keepdims=True)
    rows = (vectors * np.sqrt(values.clip(0))[:, None]).mT[:, ::-1][:, :n_channels]
    return np.pad(rows, [(0, 0), (0, n_channels - rows.shape[1]), (0, 0)])
