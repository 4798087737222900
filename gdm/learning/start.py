"""Starting atoms."""

import numpy as np

from gdm.coding.coder import Coder, unit_atoms
from gdm.learning.shift_start import starting_windows


def starting_atoms(coder: Coder, n_atoms: int, rng: np.random.Generator) -> np.ndarray:
    """Return unit atoms drawn from the signals, and random ones where those run out."""
    if (coder.lengths > coder.atom_shape[1]).any():
        drawn = starting_windows(coder.signals, n_atoms, coder.atom_shape[1], rng)
    else:
        usable = np.flatnonzero(coder.energy)
        drawn = np.asarray(coder.signals)[rng.permutation(usable)[:n_atoms]]
    drawn = drawn[drawn.any(axis=(1, 2))]
    noise = rng.standard_normal((n_atoms - len(drawn), *coder.atom_shape))
    return unit_atoms(np.concatenate([drawn, noise], dtype=coder.dtype))
