"""Arrangements of subspaces that a group maps onto themselves.

Many of the best packings are a few orbits of a small group, in a basin too narrow for random
starts to meet. Under that symmetry the space to search is far smaller, and each step cheaper.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg.lapack import dsyev

from gdm.frames.groups import Group

# A group, and its (order, dim, dim) matrices.
Symmetry = tuple[Group, np.ndarray]


@dataclass(frozen=True)
class Arrangement:
    """Leading subspaces and their images. `descent.relax` describes the first three fields."""

    leaders: np.ndarray
    action: np.ndarray
    members: np.ndarray
    n_free: int  # The first leaders, which may move anywhere; the others are tied to a subgroup.
    symmetry: Symmetry | None = None

    @classmethod
    def plain(cls, bases: np.ndarray) -> "Arrangement":
        """Return a copy of (rank, count, dim) bases, held to no symmetry."""
        _, count, dim = bases.shape
        return cls(bases.copy(), np.eye(dim), np.arange(count), count)

    def bases(self) -> np.ndarray:
        rank, _, dim = self.leaders.shape
        return (self.leaders @ self.action).reshape(rank, -1, dim)[:, self.members]

    def redrawn(self, n_leaders: int, rng: np.random.Generator) -> "Arrangement":
        """Return a copy with up to `n_leaders` free leaders moved to random places."""
        leaders = self.leaders.copy()
        moved = rng.permutation(self.n_free)[:n_leaders]
        leaders[:, moved] = rng.standard_normal((len(leaders), len(moved), leaders.shape[2]))
        return replace(self, leaders=leaders)


def complementary_pairs(count: int, rank: int, rng: np.random.Generator) -> Arrangement:
    """Return random subspaces of half the dimension, each with its orthogonal complement.

    No matrix maps each to its complement, but descent keeps this symmetry too.
    """
    frames = np.linalg.qr(rng.standard_normal(((count + 1) // 2, 2 * rank, 2 * rank))).Q
    return Arrangement.plain(frames.reshape(-1, rank, 2 * rank).transpose(1, 0, 2))


def symmetric_arrangement(
    symmetry: Symmetry, count: int, rank: int, rng: np.random.Generator
) -> Arrangement | None:
    """Return random orbits of a group, if they add up to `count` subspaces or one more.

    One more is allowed because some of the best packings are a symmetric one with a gap.
    """
    group, action = symmetry
    dim = action.shape[1]
    # Elements that act as ±1 move no subspace. With more than two, a smaller group does the same.
    idle = int(np.sum(np.abs(action.trace(axis1=1, axis2=2)) > dim - 1e-6))
    if idle > 2 or idle == len(action):
        return None
    size = len(action) // idle
    n_free = max((count + 1) // size - int(rng.exponential(size / 6)), 0)
    left = count - n_free * size
    probes = rng.standard_normal(dim) @ action.mT
    tied = _short_orbits(action, group.subgroups, probes, left, rank, rng)
    if sum(len(orbit) for _, orbit in tied) < left:
        return None
    free = rng.standard_normal((max(n_free, 1), rank, dim))
    leaders = [*free[:n_free], *(leader for leader, _ in tied)]
    orbits = [_distinct_images(free[0], probes)] * n_free + [orbit for _, orbit in tied]
    firsts = np.arange(len(orbits)) * len(action)
    others = [first + orbit[1:] for first, orbit in zip(firsts, orbits, strict=True)]
    members = np.concatenate([firsts, *others])
    if len(members) < count:
        return None
    side_by_side = action.transpose(1, 0, 2).reshape(dim, -1)
    stacked = np.array(leaders).transpose(1, 0, 2).copy()
    return Arrangement(stacked, side_by_side, members, n_free, symmetry)


def _short_orbits(
    action: np.ndarray,
    subgroups: list[np.ndarray],
    probes: np.ndarray,
    left: int,
    rank: int,
    rng: np.random.Generator,
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Try to fill `left` places with orbits whose leaders some subgroup keeps where they are."""
    orbits, seen = [], set()
    for _ in range(left + 3):
        fitting = [each for each in subgroups if len(action) <= (left + 1) * len(each)]
        if left <= 0 or not fitting:
            break
        leader = _invariant_subspace(action[fitting[int(rng.random() * len(fitting))]], rank, rng)
        if leader is None or len(orbit := _distinct_images(leader, probes)) > left + 1:
            continue
        mark = round(float(np.square(probes @ leader.T).sum(axis=1).max()), 8)
        if mark not in seen:
            seen.add(mark)
            orbits.append((leader, orbit))
            left -= len(orbit)
    return orbits


def _invariant_subspace(
    subgroup: np.ndarray, rank: int, rng: np.random.Generator
) -> np.ndarray | None:
    """Return a random subspace that these matrices keep: an eigenspace of an averaged form."""
    dim = subgroup.shape[1]
    images = (rng.standard_normal((dim, dim)) @ subgroup).reshape(-1, dim)
    values, vectors, _ = dsyev(images.T @ images)
    return vectors[:, :rank].T if values[rank] - values[rank - 1] > 1e-8 else None


def _distinct_images(leader: np.ndarray, probes: np.ndarray) -> np.ndarray:
    """Return one element for each image of the leader, from 0. `probes` tell the images apart."""
    marks = np.square(probes @ leader.T).sum(axis=1).round(8).tolist()
    return np.array(sorted({mark: i for i, mark in reversed(list(enumerate(marks)))}.values()))
