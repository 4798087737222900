"""How well lines and subspaces can be spread, at best."""

import math

from gdm.coding.encode import check_count
from gdm.errors import InputError


def welch_bound(count: int, dim: int) -> float:
    """Return √((count − dim) / (dim (count − 1))), or 0 if the lines can be orthogonal (eq. 8).

    No `count` lines in `dim` dimensions have a lower coherence. Equiangular tight frames meet it.
    """
    check_count("count", count)
    check_count("dim", dim)
    return math.sqrt((count - dim) / (dim * (count - 1))) if count > dim else 0.0


def rankin_bound(count: int, dim: int, rank: int = 1) -> float:
    """Return a bound on the smallest chordal distance among `count` subspaces of one rank.

    Its square is rank (dim − rank) / dim × count / (count − 1), the simplex bound, and loses the
    last factor once count exceeds dim (dim + 1) / 2, the orthoplex bound. It is capped at the
    largest distance that two such subspaces can have.
    """
    check_count("count", count, least=2)
    check_count("dim", dim)
    check_count("rank", rank)
    if rank > dim:
        raise InputError(f"Subspaces of rank {rank} do not fit in {dim} dimensions.")
    square = rank * (dim - rank) / dim
    if count <= dim * (dim + 1) // 2:
        square *= count / (count - 1)
    return math.sqrt(min(square, rank, dim - rank))
