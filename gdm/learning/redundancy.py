"""Atoms that the signals do not need. Setting them aside lets usage show how many they do."""

import numpy as np

from gdm.coding.coder import rounding, unit_atoms
from gdm.learning.moves import Moves, cheapest_atoms
from gdm.learning.state import Fit

DUPLICATES = 0.98
# Atoms count as linearly dependent if their Gram matrix has an eigenvalue below this.
DEPENDENT = 0.005


def retirements(
    fit: Fit, spared: set[int], most: int, rng: np.random.Generator
) -> tuple[Moves, float]:
    """Return unrelated atoms to replace redundant ones, and the rise in error that they may cause.

    The candidates are up to `most` duplicates or, failing those, the cheapest of atoms that crowd
    into a subspace. The rise is what they could gain by fitting nothing but noise.
    """
    open_to_trial, doubled = fit.atom_energy > 0, fit.similarity.max(axis=1) > DUPLICATES
    open_to_trial[list(spared)] = False
    kept = fit.atoms[open_to_trial]
    used = [atom for atom in cheapest_atoms(fit)[0] if open_to_trial[atom]]
    chosen = [atom for atom in used if doubled[atom]][:most]
    if not chosen and used and _are_crowded(kept.reshape(len(kept), -1)):
        chosen = used[:1]
    if not chosen:
        return {}, 0.0
    n_terms = np.bincount(fit.code.atom.ravel() + 1)[1:][chosen]
    variance = fit.error / (fit.coder.lengths.sum() * fit.coder.atom_shape[0])
    rise = 4 * variance * ((np.sqrt(n_terms) + np.sqrt(fit.atoms[0].size)) ** 2).sum()
    moves = dict(zip(chosen, _unrelated(kept, len(chosen), rng), strict=True))
    return moves, rise + rounding(fit.coder.dtype)


def _are_crowded(rows: np.ndarray) -> bool:
    """Tell whether atoms are linearly dependent although there is room for them not to be."""
    if len(rows) > 0.8 * rows.shape[1]:
        return False
    try:
        np.linalg.cholesky(rows @ rows.T - DEPENDENT * np.eye(len(rows), dtype=rows.dtype))
    except np.linalg.LinAlgError:
        return True
    return False


def _unrelated(atoms: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Return random unit atoms, orthogonal to `atoms` if those leave room."""
    columns = atoms.reshape(len(atoms), -1).T
    noise = rng.standard_normal((len(columns), count))
    weights, _, rank, _ = np.linalg.lstsq(columns, noise, rcond=1e-3)
    noise -= columns @ weights if rank < len(columns) else 0
    return unit_atoms(noise.T.reshape(count, *atoms.shape[1:])).astype(atoms.dtype)
