"""The steps of Dijkstra's search over the columns of a cost matrix, written so as to vectorise.

A search keeps `reals`, whose rows are indexed by PRICE, OPEN_PRICE, LABEL and REACHED_AT. A
column's label is the length of the best path to it so far, in costs less prices.
"""

from typing import Any

import numpy as np

from gdm.compiled import kernel

PRICE, OPEN_PRICE, LABEL, REACHED_AT = range(4)


@kernel(inline="always")
def begin_search(reals: np.ndarray, size: int) -> None:
    """Open every column."""
    for column in range(size):
        reals[OPEN_PRICE, column] = reals[PRICE, column]
        reals[LABEL, column] = reals[REACHED_AT, column] = np.inf


@kernel(inline="always")
def relax(
    costs: np.ndarray,
    row: int,
    offset: float,
    floor: float,
    reals: np.ndarray,
    came_from: np.ndarray,
) -> None:
    """Offer each open column a path through `row`, whose `costs` these are.

    No path is shorter than `floor`. With no prices and no offset, a path's length is thus its
    dearest step, which solves the bottleneck problem.
    """
    for column in range(len(costs)):
        label = offset + (costs[column] - reals[OPEN_PRICE, column])
        label = label if label > floor else floor
        known, previous = reals[LABEL, column], came_from[column]
        reals[LABEL, column] = label if label < known else known
        came_from[column] = row if label < known else previous


@kernel(inline="always")
def close_nearest(reals: np.ndarray, wanted: np.ndarray, size: int) -> int:
    """Close the nearest open column and return it. Of several, prefer one that is `wanted`."""
    # Labels are not negative, so their bits are in the same order, and integer minima vectorise.
    least: Any = np.iinfo(np.int64).max
    for column in range(size):
        least = min(least, np.float64(reals[LABEL, column]).view(np.int64))
    best = 0
    for column in range(size):
        rank = column + (size if wanted[column] > 0 else 0)
        best = max(best, rank if np.float64(reals[LABEL, column]).view(np.int64) == least else 0)
    column = best - size if best >= size else best
    reals[REACHED_AT, column] = reals[LABEL, column]
    reals[LABEL, column], reals[OPEN_PRICE, column] = np.inf, -np.inf
    return column


@kernel(inline="always")
def lower_prices(reals: np.ndarray, reach: float, size: int) -> None:
    """End a search that went as far as `reach`, so that its paths cost nothing net of prices."""
    for column in range(size):
        saving = reach - reals[REACHED_AT, column]
        reals[PRICE, column] -= saving if saving > 0 else 0.0
