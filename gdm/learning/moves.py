"""Which atoms to give up, and what to put in their place.

An idle or duplicate atom costs little to lose. A challenger is grown from a badly fitted signal,
and gains wherever it would explain more than a term that is there now. That finds a missing atom,
and one of the two that a merged atom stands for; the next update turns the old one into the other.
"""

import numpy as np

from gdm.coding.coder import Patches, rounding, unit_atoms
from gdm.coding.vectors import add_scaled
from gdm.compiled import FAST_MATH, kernel
from gdm.learning.state import Fit

# Challengers are judged on a sample of this many terms for each atom.
TERMS_PER_ATOM = 64
MIN_CHALLENGERS, MAX_CHALLENGERS = 8, 64
GROWTH_STEPS = 2


def propose_moves(
    fit: Fit, rng: np.random.Generator, boldness: float = 1.0
) -> dict[int, np.ndarray]:
    """Return, by index, new unit atoms that promise `boldness` times what the old ones give."""
    victims, losses = _cheapest_atoms(fit)
    n_cheap = np.count_nonzero(losses < 0.5 * np.median(fit.atom_energy))
    count = int(np.clip(3 * n_cheap, MIN_CHALLENGERS, max(MAX_CHALLENGERS, len(fit.atoms) // 2)))
    chosen, weight = _worst_signals(fit, rng)
    patches = fit.coder.patches(fit.atoms, fit.code, chosen)
    atoms = fit.atoms.reshape(len(fit.atoms), -1)
    challengers = _seeds(patches, atoms, count, rng)
    for _ in range(GROWTH_STEPS):
        gains, challengers = _contest(patches, atoms, challengers)
    moves = fit.coder.recentring(fit.atoms, fit.code)
    floor = rounding(fit.coder.dtype) * fit.coder.total_energy
    for victim, loss in zip(victims, losses, strict=True):
        totals = weight * gains.sum(axis=0)
        winner = totals.argmax()
        if totals[winner] <= max(boldness * loss, floor):
            break
        moves[victim] = challengers[winner].reshape(fit.coder.atom_shape)
        gains = np.maximum(gains - gains[:, winner, None], 0)
        boldness = 1.0  # One gamble at a time, so that it is judged alone.
    return moves


def _cheapest_atoms(fit: Fit) -> tuple[np.ndarray, np.ndarray]:
    """Rank atoms by the energy lost if their nearest neighbours stood in for them."""
    similarity = fit.coder.similarity(fit.atoms)
    np.fill_diagonal(similarity, 0)
    nearest = similarity.argmax(axis=1)
    losses = fit.atom_energy * (1 - np.minimum(similarity.max(axis=1), 1) ** 2)
    victims, needed = [], set()
    for atom in np.argsort(losses, kind="stable").tolist():
        if atom not in needed or losses[atom] == 0 == fit.atom_energy[atom]:
            victims.append(atom)
            needed.add(nearest[atom])
    return np.array(victims), losses[victims]


def _worst_signals(fit: Fit, rng: np.random.Generator) -> tuple[np.ndarray, float]:
    """Return the worse half of a sample of the signals, and how many each one stands for."""
    n_signals, sparsity = fit.code.atom.shape
    size = min(n_signals, max(1, TERMS_PER_ATOM * max(len(fit.atoms), 32) // sparsity))
    sample = np.arange(size) if size == n_signals else rng.choice(n_signals, size, replace=False)
    errors = (fit.coder.energy - fit.explained)[sample]
    worst = np.argsort(-errors, kind="stable")[: max(size // 2, 128)]
    return sample[worst], n_signals / size


def _seeds(patches: Patches, atoms: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Draw badly fitted rows, and put one of its terms back into each."""
    errors = np.vecdot(patches.residual, patches.residual).astype(np.float64)
    rows = np.argsort(-(errors**2) / rng.exponential(size=len(errors)))[:count]
    slots = np.abs(patches.coefficient[rows]).argmin(axis=1)
    slots[1::2] = rng.integers(patches.atom.shape[1], size=len(rows) // 2)
    atom, coefficient = patches.atom[rows, slots], patches.coefficient[rows, slots]
    return unit_atoms(patches.residual[rows] + (coefficient * (atom >= 0))[:, None] * atoms[atom])


def _contest(
    patches: Patches, atoms: np.ndarray, challengers: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each challenger's gain in each row, and the challengers refitted to what they won."""
    scores, overlaps = patches.residual @ challengers.T, atoms @ challengers.T
    gains, grown = np.zeros_like(scores), np.zeros_like(challengers)
    _take_over(*patches, atoms, scores, overlaps, gains, grown)
    return gains, unit_atoms(grown, challengers)


@kernel(fastmath=FAST_MATH)
def _take_over(
    residual: np.ndarray,
    atom: np.ndarray,
    coefficient: np.ndarray,
    atoms: np.ndarray,
    scores: np.ndarray,
    overlaps: np.ndarray,
    gains: np.ndarray,
    grown: np.ndarray,
) -> None:
    """Let each challenger replace the term of each row where it gains most, if it gains."""
    slots = np.zeros(scores.shape[1], np.int32)
    for i in range(len(residual)):
        for j in range(atom.shape[1]):
            k, price = atom[i, j], coefficient[i, j] ** 2
            returned = coefficient[i, j] * (k >= 0)
            for c in range(len(slots)):
                gain = (scores[i, c] + returned * overlaps[k, c]) ** 2 - price
                slots[c] = j if gain > gains[i, c] else slots[c]
                gains[i, c] = max(gain, gains[i, c])
        for c in range(len(slots)):
            if gains[i, c] > 0:
                k = atom[i, slots[c]]
                returned = coefficient[i, slots[c]] * (k >= 0)
                score = scores[i, c] + returned * overlaps[k, c]
                add_scaled(grown[c], residual[i], score)
                add_scaled(grown[c], atoms[k], score * returned)
