"""Would-be atoms, grown from what a dictionary fits badly."""

from typing import NamedTuple

import numpy as np

from gdm.coding.coder import Patches, unit_atoms
from gdm.coding.vectors import larger
from gdm.compiled import FAST_MATH, kernel
from gdm.learning.sphere import inner, normalise_into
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
    for _ in range(GROWTH_STEPS):
        scores, overlaps = patches.residual @ grown.T, atoms @ grown.T
        gains = np.zeros(scores.shape[::-1], scores.dtype)
        _take_over(*patches, atoms, scores, overlaps, weight, gains, grown)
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
    grown = rows[:, (errors * errors / -rng.exponential(size=len(errors))).argsort()[:count]]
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
    waits, draws = rng.exponential(size=len(patches.atom)), rng.random(patches.atom.shape)
    errors, weakest, blame, witness = _examine(*patches, len(atoms), draws)
    missing = weakest[(errors * errors / -waits).argsort()[: -(-count // 2)]]
    merged = witness[(-blame).argsort()[: count // 2]]
    terms = np.concatenate([missing, merged[merged >= 0]])
    seeds = patches.residual[terms // draws.shape[1]]
    seeds += patches.coefficient.take(terms)[:, None] * atoms[patches.atom.take(terms)]
    return unit_atoms(seeds)[seeds.any(axis=1)]


@kernel(fastmath=FAST_MATH)
def _examine(
    residual: np.ndarray, atom: np.ndarray, coefficient: np.ndarray, n_atoms: int, draws: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return each row's error and weakest term, and each atom's blame and a term that bears much.

    The terms of a row share its error by their energy. They are numbered as in `atom.ravel()`.
    """
    errors, weakest = np.zeros(len(atom)), np.zeros(len(atom), np.int64)
    blame, heaviest, witness = np.zeros(n_atoms), np.zeros(n_atoms), np.zeros(n_atoms, np.int64)
    witness[:] = -1
    for i in range(len(atom)):
        sizes, least, first = coefficient[i], 0, i * atom.shape[1]
        errors[i], energy = inner(residual[i], residual[i]), inner(sizes, sizes) + 1e-300
        for j in range(len(sizes)):
            least = j if abs(sizes[j]) < abs(sizes[least]) else least
            k, share = atom[i, j], errors[i] * sizes[j] ** 2 / energy
            blame[k] += share
            if share * draws[i, j] > heaviest[k]:
                heaviest[k], witness[k] = share * draws[i, j], first + j
        weakest[i] = first + least
    return errors, weakest, blame, witness


@kernel(fastmath=FAST_MATH)
def _take_over(
    residual: np.ndarray,
    atom: np.ndarray,
    coefficient: np.ndarray,
    atoms: np.ndarray,
    scores: np.ndarray,
    overlaps: np.ndarray,
    weight: float,
    gains: np.ndarray,
    grown: np.ndarray,
) -> None:
    """Let each challenger replace the term of each row where it gains most, if it gains.

    Enters `weight` × those gains in `gains` (count, n_rows), and refits `grown` to what each won.
    """
    sums = np.zeros(grown.shape, grown.dtype)
    slots, best = np.zeros(len(grown), np.int32), np.zeros(len(grown), grown.dtype)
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
    for c in range(len(grown)):
        normalise_into(grown[c], sums[c])
