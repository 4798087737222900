"""The cheapest one-to-one matching of two sets of one size."""

import numpy as np

from gdm.coding.lanes import WIDTH, if_above, load, spread64, store
from gdm.compiled import kernel
from gdm.metrics.paths import (
    LABEL,
    PRICE,
    REACHED_AT,
    begin_search,
    close_nearest,
    lower_prices,
    relax,
)

# Up to this size, trying every subset of columns on 16 problems at once beats any search.
FEW_ATOMS = 10
FREE = -1


def least_matchings(costs: np.ndarray, size: int, upper: bool, bottleneck: bool) -> np.ndarray:
    """Return the least mean cost, or the least largest one, of matching each size x size block.

    With `upper`, blocks on and below the diagonal are left at zero.
    """
    result = np.zeros((costs.shape[0] // size, costs.shape[1] // size))
    if size <= FEW_ATOMS:
        blocks, best = np.zeros((size, size, WIDTH)), np.zeros((1 << size, WIDTH))
        _match_by_subsets(costs, upper, bottleneck, blocks, best, result)
    else:
        work = np.empty((4, size)), np.empty(size), np.empty((3, size), np.intp)
        _match_by_paths(costs, upper, bottleneck, *work, result)
    return result if bottleneck else result / size


@kernel
def _match_by_subsets(
    costs: np.ndarray,
    upper: bool,
    bottleneck: bool,
    blocks: np.ndarray,
    best: np.ndarray,
    result: np.ndarray,
) -> None:
    """best[s] is the least cost of matching a subset s of the columns to as many first rows."""
    size = len(blocks)
    for i in range(result.shape[0]):
        for first in range(i + 1 if upper else 0, result.shape[1], WIDTH):
            count = min(WIDTH, result.shape[1] - first)
            for row in range(size):
                for lane in range(count):
                    for column in range(size):
                        place = np.uintp((first + lane) * size + column)
                        blocks[row, column, lane] = costs[i * size + row, place]
            for subset in range(1, 1 << size):
                row, least = -1, spread64(np.inf)
                for column in range(size):
                    row += subset >> column & 1
                for column in range(size):
                    if subset >> column & 1:
                        rest, cost = load(best, subset ^ 1 << column), load(blocks, row, column)
                        total = if_above(rest, cost, rest, cost) if bottleneck else rest + cost
                        least = if_above(least, total, total, least)
                store(least, best, subset)
            for lane in range(count):
                result[i, first + lane] = best[-1, lane]


@kernel
def _match_by_paths(
    costs: np.ndarray,
    upper: bool,
    bottleneck: bool,
    reals: np.ndarray,
    wanted: np.ndarray,
    indices: np.ndarray,
    result: np.ndarray,
) -> None:
    size = len(wanted)
    for i in range(result.shape[0]):
        rows = costs[i * size : (i + 1) * size]
        for j in range(i + 1 if upper else 0, result.shape[1]):
            result[i, j] = _match(rows, j * size, bottleneck, reals, wanted, indices)


@kernel
def _match(
    costs: np.ndarray,
    left: int,
    bottleneck: bool,
    reals: np.ndarray,
    wanted: np.ndarray,
    indices: np.ndarray,
) -> float:
    """Match the square block from column `left` on, by shortest augmenting paths."""
    size = len(costs)
    column_of, row_of, came_from = indices[0], indices[1], indices[2]
    level = _match_cheapest(costs, left, reals, wanted, indices)
    if bottleneck:
        for column in range(size):
            reals[PRICE, column] = 0.0
    for start in range(size):
        if column_of[start] != FREE:
            continue
        begin_search(reals, size)
        row, offset, level = start, 0.0, level if bottleneck else 0.0
        while row != FREE:
            relax(costs[row, left : left + size], row, offset, level, reals, came_from)
            column = close_nearest(reals, wanted, size)
            row, level = row_of[column], reals[REACHED_AT, column]
            if row != FREE and not bottleneck:
                offset = level - (costs[row, left + column] - reals[PRICE, column])
        if not bottleneck:
            lower_prices(reals, level, size)
        wanted[column] = 0.0
        while column != FREE:
            row = came_from[column]
            row_of[column] = row
            column_of[row], column = column, column_of[row]
    total = 0.0
    for row in range(size):
        total += costs[row, left + column_of[row]]
    return level if bottleneck else total


@kernel(inline="always")
def _match_cheapest(
    costs: np.ndarray, left: int, reals: np.ndarray, wanted: np.ndarray, indices: np.ndarray
) -> float:
    """Price each column at its cheapest row, and match them if it is free. Return the top price."""
    size = len(costs)
    column_of, row_of = indices[0], indices[1]
    for column in range(size):
        reals[PRICE, column], column_of[column] = 0.0, FREE
    begin_search(reals, size)
    for row in range(size):
        relax(costs[row, left : left + size], row, 0.0, 0.0, reals, row_of)
    top = 0.0
    for column in range(size):
        reals[PRICE, column] = reals[LABEL, column]
        top = max(top, reals[PRICE, column])
        if column_of[row_of[column]] == FREE:
            column_of[row_of[column]], wanted[column] = column, 0.0
        else:
            row_of[column], wanted[column] = FREE, 1.0
    return top
