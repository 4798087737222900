"""Principal angles between subspaces, accurate whether they are small or large."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from gdm.arrays import as_atoms
from gdm.errors import InputError
from gdm.metrics.singular import singular_values
from gdm.metrics.stacks import Rules, cross_products, marked_pairs
from gdm.metrics.subspaces import orthonormal_bases

# From cosines known to 1e-14, a squared sine of this size gives its angle to 1e-9.
SMALL_SQUARED_SINE = 1e-10


@dataclass(frozen=True)
class Angles:
    """Principal angles, ascending along the first axis. Sines and cosines are both accurate."""

    sines: np.ndarray
    cosines: np.ndarray

    @cached_property
    def radians(self) -> np.ndarray:
        # The half angle's tangent, which is well conditioned from 0 to π/2.
        return 2 * np.arctan(self.sines / (1 + self.cosines))

    @cached_property
    def log_volume(self) -> np.ndarray:
        """log Π cos²θ. A right angle counts as the nearest float to π/2, so this is finite."""
        cosines = np.maximum(self.cosines, np.cos(np.pi / 2))
        squared_tangents = np.square(self.sines / cosines)
        return -np.log1p(squared_tangents).sum(axis=0)

    def padded(self, count: int) -> "Angles":
        """Return these angles followed by `count` right angles."""
        zeros = np.zeros((count, *self.sines.shape[1:]))
        return Angles(
            np.concatenate([self.sines, zeros + 1]), np.concatenate([self.cosines, zeros])
        )


def principal_angles(a: Any, b: Any, *, rank: int | None = None, pad: bool = False) -> np.ndarray:
    """Return the principal angles between the spans of two atoms' rows, ascending, in radians.

    `a` and `b` are (n_channels, n_times) or (n_times,), with the same `n_times`. Atoms of ranks k
    and l have min(k, l) angles; `pad=True` appends right angles up to max(k, l). `rank` keeps only
    that many leading directions of each atom. Small angles come from sines and large ones from
    cosines, so all are right to about 1e-15 times the atoms' condition number.

    Raises `InputError` for an atom that is zero or not finite, and for unequal lengths.
    """
    Rules(rank)
    x, y = sorted((_basis(a, "a", rank), _basis(b, "b", rank)), key=lambda basis: basis.shape[1])
    if x.shape[2] != y.shape[2]:
        raise InputError(
            f"Principal angles need atoms of one length, but the shapes are {np.shape(a)} and "
            f"{np.shape(b)}. `atom_distances` slides the shorter atom along the longer."
        )
    cosines = np.linalg.svd(x[0] @ y[0].T, compute_uv=False)
    angles = Angles(_sines(x, y)[0] if cosines[0] > 0.99 else np.sqrt(1 - cosines**2), cosines)
    return (angles.padded(y.shape[1] - x.shape[1]) if pad else angles).radians


def pair_angles(x: np.ndarray, y: np.ndarray, pad: bool) -> Angles:
    """Return (k, len(x), len(y)) angles between bases of ranks k ≤ l, or l of them with `pad`."""
    cosines = singular_values(cross_products(x, y))
    # Subspaces too large to avoid each other share this many directions.
    shared = max(x.shape[1] + y.shape[1] - x.shape[2], 0)
    if shared:
        cosines[:shared] = 1
    if x is y:
        np.einsum("kii->ki", cosines)[:] = 1
    np.minimum(cosines, 1.0, out=cosines)
    sines = np.sqrt(1.0 - cosines * cosines)
    near = sines[shared] < SMALL_SQUARED_SINE**0.5
    if x is y:
        np.fill_diagonal(near, False)
    if np.count_nonzero(near):
        for rows, columns in marked_pairs(near, x, y):
            sines[shared:, rows, columns] = _sines(x[rows], y[columns]).T[shared:]
    angles = Angles(sines, cosines)
    return angles.padded(y.shape[1] - x.shape[1]) if pad else angles


def residuals(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return the part of each basis x[i] outside y[i]. Its singular values are the sines."""
    return x - (x @ y.mT) @ y


def _sines(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return np.minimum(np.linalg.svd(residuals(x, y).mT, compute_uv=False)[:, ::-1], 1)


def _basis(atom: Any, name: str, rank: int | None) -> np.ndarray:
    try:
        atoms = np.asarray(as_atoms([atom]))
    except InputError as error:
        raise InputError(f"`{name}` is not one (n_channels, n_times) atom. {error}") from None
    bases, ranks = orthonormal_bases(atoms, rank, exact=True)
    return bases[:, : ranks[0]]
