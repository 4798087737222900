"""Starting atoms."""

import numpy as np

from gdm.coding.coder import Coder, unit_atoms
from gdm.coding.pursuit import PlainCoder
from gdm.compiled import kernel
from gdm.learning.shift_start import starting_windows

# Candidates for each atom that is wanted, and the signals for each that they compete on.
CANDIDATES_PER_ATOM = 2
SIGNALS_PER_ATOM = 64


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


def _select(signals: np.ndarray, order: np.ndarray, n_atoms: int) -> np.ndarray:
    """Average each candidate over the signals that prefer it, then drop the duplicates."""
    candidates = unit_atoms(signals[order[: CANDIDATES_PER_ATOM * n_atoms]])
    n_judges = SIGNALS_PER_ATOM * n_atoms
    coder = PlainCoder(signals[order[:n_judges]] if len(order) > n_judges else signals)
    code = coder.encode(candidates, 1)[0]
    products, sums = coder.statistics(code, len(candidates))
    centres = unit_atoms(sums.reshape(candidates.shape), candidates)
    return centres[most_distinct(products.diagonal().copy(), coder.similarity(centres), n_atoms)]


@kernel
def most_distinct(energy: np.ndarray, similarity: np.ndarray, count: int) -> np.ndarray:
    """Pick greedily by energy × (1 − s²)², where s is the similarity to the nearest pick."""
    chosen, worth = np.empty(count, np.int64), energy.copy()
    for j in range(count):
        best = 0
        for k in range(len(worth)):
            best = k if worth[k] > worth[best] else best
        chosen[j], worth[best] = best, -1
        for k in range(len(worth)):
            worth[k] = min(worth[k], energy[k] * (1 - similarity[best, k] ** 2) ** 2)
    return chosen
