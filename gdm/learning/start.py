"""Starting atoms."""

from collections.abc import Callable

import numpy as np

from gdm.coding.coder import Coder, unit_atoms
from gdm.coding.pursuit import PlainCoder
from gdm.compiled import kernel
from gdm.learning.shift_start import starting_windows

# Candidates for each atom that is wanted, in each round, and the signals for each that judge them.
CANDIDATES_PER_ATOM = (3, 1.5)
SIGNALS_PER_ATOM = 48

# Takes unit atoms. Returns them fitted to the signals that prefer each, and the energy of those.
Refit = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]


def starting_atoms(
    coder: Coder, n_atoms: int, rng: np.random.Generator, select: bool = False
) -> np.ndarray:
    """Return unit atoms drawn from the signals, and random ones where those run out.

    With `select`, atoms without shifts are the most useful and distinct of a larger draw.
    """
    if (coder.lengths > coder.atom_shape[1]).any():
        drawn = starting_windows(coder.signals, n_atoms, coder.atom_shape[1])
    else:
        signals, order = np.asarray(coder.signals), rng.permutation(np.flatnonzero(coder.energy))
        select = select and len(order) > n_atoms
        drawn = _select(signals, order, n_atoms) if select else signals[order[:n_atoms]]
    drawn = drawn[drawn.any(axis=(1, 2))]
    noise = rng.standard_normal((n_atoms - len(drawn), *coder.atom_shape))
    return unit_atoms(np.concatenate([drawn, noise], dtype=coder.dtype))


def best_candidates(atoms: np.ndarray, n_atoms: int, refit: Refit, coder: Coder) -> np.ndarray:
    """Refit the candidate `atoms` and drop the duplicates, in rounds, until `n_atoms` are left."""
    for share in (*CANDIDATES_PER_ATOM[1:], 1):
        atoms, energy = refit(atoms)
        chosen = np.empty(min(int(share * n_atoms), len(atoms)), np.int64)
        _most_distinct(energy, energy.copy(), coder.similarity(atoms), chosen)
        atoms = atoms[chosen]
    return atoms


def _select(signals: np.ndarray, order: np.ndarray, n_atoms: int) -> np.ndarray:
    n_judges = SIGNALS_PER_ATOM * n_atoms
    coder = PlainCoder(signals[order[:n_judges]] if len(order) > n_judges else signals)

    def averaged(atoms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        products, sums = coder.statistics(coder.encode(atoms, 1)[0], len(atoms))
        return unit_atoms(sums.reshape(atoms.shape), atoms), products.diagonal().astype(float)

    candidates = unit_atoms(signals[order[: CANDIDATES_PER_ATOM[0] * n_atoms]])
    return best_candidates(candidates, n_atoms, averaged, coder)


@kernel(_nrt=False)
def _most_distinct(
    energy: np.ndarray, worth: np.ndarray, similarity: np.ndarray, chosen: np.ndarray
) -> None:
    """Pick by `worth`: energy × (1 − s²)², for the similarity s to the nearest pick."""
    for j in range(len(chosen)):
        best = 0
        for k in range(len(worth)):
            best = k if worth[k] > worth[best] else best
        chosen[j], worth[best] = best, -1
        for k in range(len(worth)):
            apart = 1 - similarity[best, k] * similarity[best, k]
            worth[k] = min(worth[k], energy[k] * apart * apart)
