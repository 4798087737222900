"""The subspace that an atom's rows span: its rank, and an orthonormal basis."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from gdm.arrays import as_atoms
from gdm.compiled import FAST_MATH, kernel
from gdm.errors import InputError
from gdm.metrics.stacks import WORKSPACE, in_batches, spans

# A singular value under this share of the atom's norm is noise. float32 storage adds up to 6e-8.
RANK_TOLERANCE = 1e-6
# A Gram matrix gives a basis to 1e-9 if its eigenvalues drop this much after the last one kept.
GRAM_GAP = 1e-7


def atom_ranks(atoms: Any) -> np.ndarray:
    """Return each atom's number of singular values above 1e-6 of its Frobenius norm."""
    atoms = as_atoms(atoms)
    if isinstance(atoms, list):
        return np.concatenate([_ranks(atom[None]) for atom in atoms])
    return in_batches(_ranks, atoms)


def check_geometry(grounds: Iterable[str], n_times: int, rank: int) -> None:
    """Raise `InputError` if a subspace ground is asked of atoms that fill their whole space."""
    from gdm.metrics.grounds import GROUNDS, find_grounds  # The grounds are built on this module.

    refused = [name for name, ground in find_grounds(grounds).items() if ground.subspace]
    if refused and rank >= n_times:
        others = ", ".join(name for name, ground in GROUNDS.items() if not ground.subspace)
        raise InputError(
            f"Atoms of rank {rank} and {n_times} samples span the whole space, so every principal "
            f"angle is 0 and the ground {refused[0]!r} cannot tell them apart. Use longer atoms "
            f"or fewer channels, set rank below {n_times}, or choose one of: {others}. "
            "Atoms are (n_channels, n_times); check that they are not transposed."
        )


def unit_atoms(atoms: np.ndarray) -> np.ndarray:
    """Return (n, n_channels, n_times) non-zero atoms in float64, each of Frobenius norm 1."""
    flat = atoms.reshape(len(atoms), -1).astype(np.float64, copy=False)
    with np.errstate(all="ignore"):
        norms = np.sqrt(np.vecdot(flat, flat))
    if not 1e-140 < norms.min() <= norms.max() < 1e140:
        return unit_atoms(atoms / np.abs(atoms).max(axis=(1, 2), keepdims=True))
    return (flat * (1 / norms)[:, None]).reshape(atoms.shape)


def orthonormal_bases(
    atoms: np.ndarray, rank: int | None, exact: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Return (n, most, n_times) bases and ranks: atom i's leading directions are bases[i, :rank].

    Each atom takes the quickest route that is accurate for it: Cholesky, eigenvectors or SVD.
    Eigenvectors may be off by 1e-9 for an ill-conditioned atom, so `exact` leaves them out.
    """
    n_atoms, n_channels, n_times = atoms.shape
    most = min(n_channels, n_times, rank or n_channels)
    routes = [_by_cholesky] * (most == n_channels) + [_by_eigenvectors] * (not exact) + [_by_svd]
    bases, ranks = np.empty((n_atoms, most, n_times)), np.zeros(n_atoms, np.intp)
    for batch in spans(n_atoms, WORKSPACE // 8 // atoms[0].size):
        index, units = np.arange(batch.start, batch.stop), unit_atoms(atoms[batch])
        for route in routes:
            bases[index], ranks[index] = route(units, most)
            declined = ranks[index] == 0
            if not declined.any():
                break
            index, units = index[declined], units[declined]
    return bases, ranks


def _ranks(atoms: np.ndarray) -> np.ndarray:
    units = unit_atoms(atoms)
    grams = units @ units.mT if units.shape[1] <= units.shape[2] else units.mT @ units
    ranks = _whiteners(grams)[1]
    unsure = ranks == 0
    ranks[unsure] = np.sum(np.linalg.eigvalsh(grams[unsure]) > RANK_TOLERANCE**2, axis=1)
    return ranks


# Each route returns bases and ranks, and gives rank 0 to an atom that it cannot do accurately.
def _by_cholesky(units: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    if most == 1:
        return units, np.ones(len(units), np.intp)
    whiteners, ranks = _whiteners(units @ units.mT)
    return _polished(whiteners @ units), ranks


def _by_eigenvectors(units: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    wide = units.shape[1] <= units.shape[2]
    values, vectors = np.linalg.eigh(units @ units.mT if wide else units.mT @ units)
    values, leading = values[:, ::-1], np.ascontiguousarray(vectors.mT[:, ::-1][:, :most])
    kept = values[:, :most] > RANK_TOLERANCE**2
    ranks = kept.sum(axis=1)
    gaps = -np.diff(values, append=0)[np.arange(len(units)), ranks - 1]
    ranks[gaps < GRAM_GAP] = 0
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


def _whiteners(grams: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return inverse Cholesky factors, and ranks: full where well conditioned, otherwise 0."""
    inverses = np.zeros_like(grams)
    _invert_cholesky(grams, inverses)
    # An inverse's squared norm bounds the reciprocal of the least eigenvalue. NaN fails too.
    trusted = np.einsum("aij,aij->a", inverses, inverses) < 1 / GRAM_GAP
    inverses[~trusted] = 0
    return inverses, trusted * grams.shape[1]


@kernel(fastmath=FAST_MATH)
def _invert_cholesky(grams: np.ndarray, inverses: np.ndarray) -> None:
    """Fill zeroed `inverses` with lower-triangular W such that W G Wᵀ = I, by Gram-Schmidt."""
    size = grams.shape[1]
    for atom in range(len(grams)):
        gram, inverse = grams[atom], inverses[atom]
        for row in range(size):
            energy = gram[row, row]
            inverse[row, row] = 1.0
            for earlier in range(row):
                overlap = 0.0
                for column in range(earlier + 1):
                    overlap += inverse[earlier, column] * gram[row, column]
                for column in range(earlier + 1):
                    inverse[row, column] -= overlap * inverse[earlier, column]
                energy -= overlap * overlap
            scale = 1 / np.sqrt(energy)
            for column in range(row + 1):
                inverse[row, column] *= scale
