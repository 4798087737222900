"""Distances between atoms and between dictionaries."""

from typing import Any

import numpy as np

from gdm.metrics.blocks import Block, as_dictionary
from gdm.metrics.names import look_up
from gdm.metrics.pools import Pool, ground_distances
from gdm.metrics.sets import METRICS, check_exponent
from gdm.metrics.stacks import Rules
from gdm.metrics.tensor import distance_tensor


def atom_distances(
    A: Any,
    B: Any = None,
    ground: str = "chordal",
    *,
    rank: int | None = None,
    pad: bool = False,
    shifts: bool = False,
) -> np.ndarray:
    """Return the (len(A), len(B)) ground distances between the atoms of two dictionaries.

    A dictionary is (n_atoms, n_channels, n_times), (n_atoms, n_times) if univariate, or a list of
    atoms of different lengths. `B=None` means `A`. Atoms are scaled to unit norm first. Of two
    unequal atoms, the shorter is padded with zeros and slid along the longer to the least distance.

    - `ground`: a name in `gdm.metrics.grounds.GROUNDS`.
    - `rank`: keep at most this many leading directions of each atom (subspace grounds, `spatial`).
    - `pad`: between ranks k < l, add l − k right angles to the k principal angles, which makes a
      true metric. By default nested subspaces are at distance 0.
    - `shifts`: take the least distance over every lag, the atoms being zero outside their samples.

    Raises `InputError` for an atom that is zero or not finite, and for a subspace ground on atoms
    whose rank equals their length, since those all span the same space.
    """
    rules = Rules(rank, pad, shifts)
    a = Pool([as_dictionary(A, None, "A").atoms], rules)
    b = a if B is None or B is A else Pool([as_dictionary(B, None, "B").atoms], rules)
    (distances,) = ground_distances(a, b, [ground]).values()
    if a is b:
        distances = np.triu(distances, 1)
        return distances + distances.T
    return distances


def distance(
    A: Any,
    B: Any,
    ground: str = "chordal",
    metric: str = "wasserstein",
    p: float = 1,
    *,
    weights: Any = None,
    other_weights: Any = None,
    rank: int | None = None,
    pad: bool = False,
    shifts: bool = False,
) -> float:
    """Return the distance between two dictionaries, which may differ in size.

    With d the ground distances between their atoms (`atom_distances`, which explains the shapes,
    `ground`, `rank`, `pad` and `shifts`), `metric` is one of:

    - `"wasserstein"`: (min Σ π d^p)^(1/p) over the plans π that move A's weights onto B's. For
      p < 1 no root is taken, and p = ∞ gives the least possible longest move.
    - `"hausdorff"`: the largest distance from any atom to its nearest in the other dictionary.
      It ignores `p` and the weights.

    `weights` and `other_weights` give each atom of `A` and of `B` a share, such as a learner's
    `usage_`. They are scaled to sum to 1, and are equal by default. Raises `InputError` as
    `atom_distances` does, and for p ≤ 0 or a weight that is negative or not finite.
    """
    function, p = look_up(METRICS, metric, "set metric"), check_exponent(p)
    rules = Rules(rank, pad, shifts)
    a = Block([as_dictionary(A, weights, "A")], rules)
    b = Block([as_dictionary(B, other_weights, "B")], rules)
    (distances,) = ground_distances(a.pool, b.pool, [ground]).values()
    return function(distances, a.sets, b.sets, p).item()


def pairwise_distances(
    dictionaries: Any,
    ground: str = "chordal",
    metric: str = "wasserstein",
    p: float = 1,
    *,
    weights: Any = None,
    rank: int | None = None,
    pad: bool = False,
    shifts: bool = False,
) -> np.ndarray:
    """Return `distance` between every two of N dictionaries: (N, N), symmetric, zero diagonal.

    `dictionaries` is a sequence, whose items may differ in size, or a 4-D array. `weights` holds
    a vector for each. Every atom is prepared once, so this is far quicker than a loop.
    """
    return distance_tensor(
        dictionaries,
        grounds=[ground],
        metrics=[metric],
        p=p,
        weights=weights,
        rank=rank,
        pad=pad,
        shifts=shifts,
    )[0, 0]
