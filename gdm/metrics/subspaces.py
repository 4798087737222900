"""The subspace that an atom's rows span: its rank, and an orthonormal basis."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from gdm.arrays import as_atoms
from gdm.errors import InputError
from gdm.metrics.eigen import eigenpairs
from gdm.metrics.stacks import BATCH, batches, in_batches, unit_stack
from gdm.metrics.whitening import GRAM_GAP, orthonormalised

# A singular value under this share of the atom's norm is noise. float32 storage adds up to 6e-8.
RANK_TOLERANCE = 1e-6


def atom_ranks(atoms: Any) -> np.ndarray:
    """Return each atom's number of singular values above 1e-6 of its Frobenius norm."""
    atoms = as_atoms(atoms)
    if isinstance(atoms, list):
        return np.concatenate([_ranks(atom[None]) for atom in atoms])
    return in_batches(_ranks, atoms)


def check_geometry(grounds: Iterable[str], n_times: int, rank: int) -> None:
    """Raise `InputError` if a subspace ground is asked of atoms that fill their whole space."""
    if rank < n_times:
        return
    from gdm.metrics.grounds import GROUNDS, find_grounds  # The grounds are built on this module.

    refused = [name for name, ground in find_grounds(grounds).items() if ground.subspace]
    if refused:
        others = ", ".join(name for name, ground in GROUNDS.items() if not ground.subspace)
        raise InputError(
            f"Atoms of rank {rank} and {n_times} samples span the whole space, so every principal "
            f"angle is 0 and the ground {refused[0]!r} cannot tell them apart. Use longer atoms "
            f"or fewer channels, set rank below {n_times}, or choose one of: {others}. "
            "Atoms are (n_channels, n_times); check that they are not transposed."
        )


def orthonormal_bases(
    atoms: np.ndarray, rank: int | None, exact: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Return (n, most, n_times) bases and ranks: atom i's leading directions are bases[i, :rank].

    Each atom takes the quickest route that is accurate for it: Cholesky, eigenvectors or SVD.
    Eigenvectors may be off by 1e-9 for an ill-conditioned atom, so `exact` leaves them out.
    """
    n_atoms, n_channels, n_times = atoms.shape
    most = min(n_channels, n_times, rank or n_channels)
    if atoms.size <= BATCH:
        return _bases(atoms, most, exact)
    bases, ranks = np.empty((n_atoms, most, n_times)), np.empty(n_atoms, np.intp)
    for batch in batches(n_atoms, n_channels * n_times):
        bases[batch], ranks[batch] = _bases(atoms[batch], most, exact)
    return bases, ranks


def _bases(atoms: np.ndarray, most: int, exact: bool) -> tuple[np.ndarray, np.ndarray]:
    if most == atoms.shape[1]:
        bases, ranks = orthonormalised(atoms)
    else:
        bases, ranks = np.empty((len(atoms), most, atoms.shape[2])), np.zeros(len(atoms), np.intp)
    for route in [_by_svd] if exact else [_by_eigenvectors, _by_svd]:
        if np.count_nonzero(ranks) == len(ranks):
            break
        declined = ranks == 0
        bases[declined], ranks[declined] = route(unit_stack(atoms[declined]).values, most)
    return bases, ranks


def _ranks(atoms: np.ndarray) -> np.ndarray:
    units = unit_stack(atoms).values
    grams = units @ units.mT if units.shape[1] <= units.shape[2] else units.mT @ units
    try:
        # This is far quicker than the eigenvalues, and fails unless all pass the tolerance.
        np.linalg.cholesky(grams - 2 * RANK_TOLERANCE**2 * np.eye(grams.shape[1]))
    except np.linalg.LinAlgError:
        return np.sum(np.linalg.eigvalsh(grams) > RANK_TOLERANCE**2, axis=1)
    return np.full(len(grams), grams.shape[1])


# Each route returns bases and ranks, and gives rank 0 to an atom that it cannot do accurately.
def _by_eigenvectors(units: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    wide = units.shape[1] <= units.shape[2]
    values, vectors = eigenpairs(units @ units.mT if wide else units.mT @ units)
    kept, leading = values[:, :most] > RANK_TOLERANCE**2, vectors[:, :most]
    ranks = kept.sum(axis=1)
    gaps = values.copy()
    gaps[:, :-1] -= values[:, 1:]
    ranks[gaps[np.arange(len(units)), ranks - 1] < GRAM_GAP] = 0
    if not wide:
        return leading, ranks
    scales = kept / np.sqrt(np.maximum(values[:, :most], GRAM_GAP))
    return _polished((leading * scales[:, :, None]) @ units), ranks


def _by_svd(units: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    directions, values, _ = np.linalg.svd(units.mT, full_matrices=False)
    return directions.mT[:, :most], np.sum(values[:, :most] > RANK_TOLERANCE, axis=1)


def _polished(bases: np.ndarray) -> np.ndarray:
    """Take a Newton-Schulz step, which squares the rows' departure from orthonormality."""
    return (1.5 * np.eye(bases.shape[1]) - 0.5 * (bases @ bases.mT)) @ bases
