"""Would-be atoms, grown from what a dictionary fits badly."""

from typing import NamedTuple

import numpy as np

from gdm.coding.coder import Patches, unit_atoms
from gdm.coding.vectors import add_scaled
from gdm.compiled import FAST_MATH, kernel
from gdm.learning.state import Fit

# Challengers are judged on a sample of this many terms for each atom, and of no fewer in all.
TERMS_PER_ATOM, FEWEST_TERMS = 64, 2048
GROWTH_STEPS = 2


class Challengers(NamedTuple):
    atoms: np.ndarray
    """(count, n_channels, atom_length) unit atoms."""
    gains: np.ndarray
    """(count, n_rows) energy that each would add in each patch, by taking over one of its terms."""


def grow_challengers(fit: Fit, count: int, rng: np.random.Generator) -> Challengers:
    """Seed up to `count` atoms in badly fitted patches, and refit them to the terms they win."""
    chosen, weight = _worst_signals(fit, rng)
    patches = fit.coder.patches(fit.atoms, fit.code, chosen)
    atoms = fit.atoms.reshape(len(fit.atoms), -1)
    grown = _seeds(patches, atoms, count, rng)
    for _ in range(GROWTH_STEPS):
        scores, overlaps = patches.residual @ grown.T, atoms @ grown.T
        gains, sums = np.zeros_like(scores), np.zeros_like(grown)
        _take_over(*patches, atoms, scores, overlaps, gains, sums)
        grown = unit_atoms(sums, grown)
    usable = grown.any(axis=1)
    return Challengers(grown[usable].reshape(-1, *fit.coder.atom_shape), weight * gains.T[usable])


def _worst_signals(fit: Fit, rng: np.random.Generator) -> tuple[np.ndarray, float]:
    """Return the worse half of a sample of the signals, and how many each one stands for."""
    n_signals, sparsity = fit.code.atom.shape
    n_terms = max(TERMS_PER_ATOM * len(fit.atoms), FEWEST_TERMS)
    size = min(n_signals, max(1, n_terms // sparsity))
    sample = np.arange(size) if size == n_signals else rng.choice(n_signals, size, replace=False)
    errors = (fit.coder.energy - fit.explained)[sample]
    return np.sort(sample[np.argsort(-errors)[: max(size // 2, 128)]]), n_signals / size


def _seeds(patches: Patches, atoms: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Return residuals with one term put back.

    The weakest term of a badly fitted row reveals a missing atom. The strongest term of an atom
    whose rows are badly fitted reveals one of two that it stands for.
    """
    errors = np.vecdot(patches.residual, patches.residual).astype(np.float64)
    squares = np.square(patches.coefficient, dtype=np.float64)
    rows = np.argsort(-(errors**2) / rng.exponential(size=len(errors)))[: -(-count // 2)]
    missing = rows * squares.shape[1] + squares[rows].argmin(axis=1)

    blame = (errors[:, None] * squares / (squares.sum(axis=1, keepdims=True) + 1e-300)).ravel()
    atom = patches.atom.ravel()
    suspects = np.argsort(-np.bincount(np.maximum(atom, 0), blame))[: count // 2]
    merged = np.where(atom == suspects[:, None], blame * rng.random(len(blame)), 0).argmax(axis=1)

    terms = np.concatenate([missing, merged])
    returned = patches.coefficient.ravel()[terms, None] * atoms[atom[terms]]
    return unit_atoms(patches.residual[terms // squares.shape[1]] + returned)


@kernel(fastmath=FAST_MATH)
def _take_over(
    residual: np.ndarray,
    atom: np.ndarray,
    coefficient: np.ndarray,
    atoms: np.ndarray,
    scores: np.ndarray,
    overlaps: np.ndarray,
    gains: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Let each challenger replace the term of each row where it gains most, if it gains.

    Fills `gains` (n_rows, count), and adds what each challenger wins to its row of `sums`.
    """
    slots = np.zeros(scores.shape[1], np.int32)
    for i in range(len(residual)):
        for j in range(atom.shape[1]):
            k, size = atom[i, j], coefficient[i, j]
            for c in range(len(slots)):
                gain = scores[i, c] + size * overlaps[k, c]
                gain = gain * gain - size * size
                slots[c] = j if gain > gains[i, c] else slots[c]
                gains[i, c] = max(gain, gains[i, c])
        for c in range(len(slots)):
            if gains[i, c] > 0:
                k, size = atom[i, slots[c]], coefficient[i, slots[c]]
                score = scores[i, c] + size * overlaps[k, c]
                add_scaled(sums[c], residual[i], score)
                add_scaled(sums[c], atoms[k], score * size)
