"""Which atoms of two dictionaries the Wasserstein distance pairs up."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gdm.metrics.blocks import Block, as_dictionary
from gdm.metrics.pools import ground_distances
from gdm.metrics.sets import check_exponent, transport_costs, wasserstein
from gdm.metrics.stacks import Rules
from gdm.metrics.transport import best_plan


@dataclass(frozen=True)
class Matching:
    """An optimal plan between dictionaries A and B. Each of its moves joins two atoms.

    With equal sizes and weights there is one move for each atom of A, and `other` is a permutation.
    """

    atom: np.ndarray
    """Each move's atom of A, in ascending order."""
    other: np.ndarray
    """Each move's atom of B."""
    mass: np.ndarray
    """Each move's weight. They sum to 1."""
    atom_distance: np.ndarray
    """The ground distance between each move's atoms."""
    plan: np.ndarray
    """The same weights as a (len(A), len(B)) matrix."""
    distance: float
    """The Wasserstein distance."""


def match(
    A: Any,
    B: Any,
    ground: str = "chordal",
    p: float = 1,
    *,
    weights: Any = None,
    other_weights: Any = None,
    rank: int | None = None,
    pad: bool = False,
    shifts: bool = False,
) -> Matching:
    """Return the `Matching` of atoms that attains the Wasserstein distance between `A` and `B`.

    Arguments and errors are those of `gdm.distance`. For p = ∞, many plans share the least longest
    move; this is the one among them with the least mean move.
    """
    p, rules = check_exponent(p), Rules(rank, pad, shifts)
    a = Block([as_dictionary(A, weights, "A")], rules)
    b = Block([as_dictionary(B, other_weights, "B")], rules)
    (distances,) = ground_distances(a.pool, b.pool, [ground]).values()
    if p == np.inf:
        longest = wasserstein(distances, a.sets, b.sets, p).item()
        costs = np.where(distances <= longest, distances, 1e30)
    else:
        costs, _ = transport_costs(distances, a.sets, b.sets, p)
    plan = best_plan(costs, a.sets.masses, b.sets.masses)
    atom, other = np.nonzero(plan)
    mass, moves = plan[atom, other], distances[atom, other]
    return Matching(atom, other, mass, moves, plan, _wasserstein_of_moves(moves, mass, p))


def _wasserstein_of_moves(moves: np.ndarray, mass: np.ndarray, p: float) -> float:
    longest = float(moves.max())
    if p <= 1:
        return float(mass @ moves**p)
    return longest and longest * float(mass @ (moves / longest) ** p) ** (1 / p)
