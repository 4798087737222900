"""Would-be atoms, grown from what a dictionary fits badly."""

from typing import NamedTuple

import numpy as np

from gdm.coding.coder import Patches, unit_atoms
from gdm.coding.products import row_products
from gdm.coding.vectors import larger
from gdm.compiled import FAST_MATH, kernel
from gdm.learning.state import Fit

# Challengers are judged on a sample of this many terms for each atom, and of no fewer in all.
TERMS_PER_ATOM, FEWEST_TERMS = 64, 2048
# Only the worse half of those signals is looked at, but no fewer than this.
FEWEST_SIGNALS = 128
GROWTH_STEPS = 2


class Challengers(NamedTuple):
    atoms: np.ndarray
    """(count, n_channels, atom_length) unit atoms."""
    gains: np.ndarray
    """(count, n_rows) energy that each would add in each patch, by taking over one of its terms."""


def grow_challengers(fit: Fit, count: int, rng: np.random.Generator) -> Challengers:
    """Seed up to `count` atoms in badly fitted patches, and refit them to the terms they win."""
    chosen, weight = _worst_signals(fit, rng)
    if fit.code.coefficient.ndim == 3:
        return _grow_by_channel(fit, chosen, weight, count, rng)
    patches = fit.coder.patches(fit.atoms, fit.code, chosen)
    atoms = fit.atoms.reshape(len(fit.atoms), -1)
    grown = _seeds(patches, atoms, count, rng)
    gains = np.empty((len(grown), len(patches.residual)), grown.dtype)
    scratch = np.zeros(len(grown), np.int32), np.zeros(len(grown), grown.dtype)
    for _ in range(GROWTH_STEPS if len(grown) else 0):
        scores, overlaps = row_products(patches.residual, grown), row_products(atoms, grown)
        gains[:], sums = 0, np.zeros_like(grown)
        _take_over(*patches, atoms, scores, overlaps, weight, *scratch, gains, sums)
        grown = unit_atoms(sums, grown)
    return Challengers(grown.reshape(-1, *fit.coder.atom_shape), gains)


def _grow_by_channel(
    fit: Fit, chosen: np.ndarray, weight: float, count: int, rng: np.random.Generator
) -> Challengers:
    """Where a term has a coefficient in each channel, challengers compete for the weakest."""
    atom, coefficient = fit.code.atom[chosen], fit.code.coefficient[chosen]
    energy = np.vecdot(np.square(coefficient), np.vecdot(fit.atoms, fit.atoms)[atom])
    weakest = np.arange(len(chosen)), energy.argmin(axis=1)
    residual = fit.coder.patches(fit.atoms, fit.code, chosen).residual
    errors = np.vecdot(residual, residual).astype(np.float64)
    rows = residual.reshape(-1, *fit.coder.atom_shape).swapaxes(0, 1)
    rows += (coefficient[weakest][:, :, None] * fit.atoms[atom[weakest]]).swapaxes(0, 1)
    costs = energy[weakest]
    grown = rows[:, _badly_fitted(errors, count, rng)]
    for _ in range(GROWTH_STEPS + 1):
        grown = unit_atoms(grown.reshape(-1, rows.shape[2])).reshape(grown.shape)
        scores = grown @ rows.mT
        gains = np.maximum(np.einsum("cki,cki->ki", scores, scores) - costs, 0)
        grown = (scores * (gains > 0)) @ rows
    atoms = unit_atoms(grown.swapaxes(0, 1))
    usable = atoms.any(axis=(1, 2))
    return Challengers(atoms[usable], weight * gains[usable])


def _worst_signals(fit: Fit, rng: np.random.Generator) -> tuple[np.ndarray, float]:
    """Return the worse half of a sample of the signals, and how many each one stands for."""
    n_signals, sparsity = fit.code.atom.shape
    n_terms = max(TERMS_PER_ATOM * len(fit.atoms), FEWEST_TERMS)
    size = min(n_signals, max(1, n_terms // sparsity))
    sample = np.arange(size) if size == n_signals else rng.choice(n_signals, size, replace=False)
    if size > FEWEST_SIGNALS:
        errors = (fit.coder.energy - fit.explained)[sample]
        sample = sample[np.argsort(-errors)[: max(size // 2, FEWEST_SIGNALS)]]
    return np.sort(sample), n_signals / size


def _seeds(patches: Patches, atoms: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Return residuals with one term put back.

    The weakest term of a badly fitted row reveals a missing atom. The strongest term of an atom
    whose rows are badly fitted reveals one of two that it stands for.
    """
    errors = np.vecdot(patches.residual, patches.residual).astype(np.float64)
    squares = np.square(patches.coefficient, dtype=np.float64)
    rows = _badly_fitted(errors, -(-count // 2), rng)
    missing = rows * squares.shape[1] + squares[rows].argmin(axis=1)

    shares = errors / (squares @ np.ones(squares.shape[1]) + 1e-300)
    blame, atom = (shares[:, None] * squares).ravel(), patches.atom.ravel()
    suspects = (-np.bincount(atom + 1, blame)[1:]).argsort()[: count // 2]
    lots, highest = blame * rng.random(len(blame)), np.zeros(len(atoms) + 1)
    np.maximum.at(highest, atom, lots)
    witness, won = np.zeros(len(atoms) + 1, np.int64), np.flatnonzero(lots == highest[atom])
    witness[atom[won]] = won

    terms = np.concatenate([missing, witness[suspects[highest[suspects] > 0]]])
    seeds = patches.residual[terms // squares.shape[1]]
    seeds += patches.coefficient.take(terms)[:, None] * atoms[patches.atom.take(terms)]
    return unit_atoms(seeds)[seeds.any(axis=1)]


def _badly_fitted(errors: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Draw up to `count` different rows, with chances in proportion to their squared errors."""
    return (errors * errors / -rng.exponential(size=len(errors))).argsort()[:count]


@kernel(fastmath=FAST_MATH, _nrt=False)
def _take_over(
    residual: np.ndarray,
    atom: np.ndarray,
    coefficient: np.ndarray,
    atoms: np.ndarray,
    scores: np.ndarray,
    overlaps: np.ndarray,
    weight: float,
    slots: np.ndarray,
    best: np.ndarray,
    gains: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Let each challenger replace the term of each row where it gains most, if it gains.

    Enters `weight` × those gains in `gains` (count, n_rows), and adds what each challenger wins to
    its row of `sums`. `slots` and `best`, which is zero, are room to work in.
    """
    for i in range(len(residual)):
        for j in range(atom.shape[1]):
            size, own, shared = coefficient[i, j], scores[i], overlaps[atom[i, j]]
            for c in range(len(slots)):
                gain = own[c] + size * shared[c]
                gain = gain * gain - size * size
                slots[c] = np.int32(j) if gain > best[c] else slots[c]
                best[c] = larger(gain, best[c])
        for c in range(len(slots)):
            if best[c] > 0:
                gains[c, i], best[c] = weight * best[c], 0
                k, size = atom[i, slots[c]], coefficient[i, slots[c]]
                score = scores[i, c] + size * overlaps[k, c]
                total, row, taken = sums[c], residual[i], atoms[k]
                for t in range(len(total)):
                    total[t] += score * (row[t] + size * taken[t])
