"""The cheapest one-to-one matching of two sets of one size, by shortest augmenting paths."""

import numpy as np

from gdm.compiled import kernel

FREE = -1


@kernel
def assign(costs: np.ndarray, bottleneck: bool, reals: np.ndarray, indices: np.ndarray) -> float:
    """Return the least mean cost, or the least largest one, of a matching of square `costs`.

    `reals` (2, ≥ n) and `indices` (4, ≥ n) are workspace. indices[0] ends as each row's column.
    """
    size = len(costs)
    prices, labels = reals[0], reals[1]
    column_of, row_of, came_from, order = indices[0], indices[1], indices[2], indices[3]
    level = _match_cheapest(costs, prices, column_of, row_of)
    for start in range(size):
        if column_of[start] != FREE:
            continue
        for column in range(size):
            labels[column], order[column] = np.inf, column
        # Dijkstra's search. order[:n_open] are the columns that it has not reached.
        row, offset, n_open = start, 0.0, size
        while row != FREE:
            nearest, reach = 0, np.inf
            for position in range(n_open):
                column = order[position]
                cost = costs[row, column]
                label = max(cost, level) if bottleneck else offset + (cost - prices[column])
                if label < labels[column]:
                    labels[column], came_from[column] = label, row
                label = labels[column]
                if label < reach or (label == reach and row_of[column] == FREE):
                    nearest, reach = position, label
            n_open -= 1
            column = order[nearest]
            order[nearest], order[n_open] = order[n_open], column
            row, level = row_of[column], reach
            if row != FREE:
                offset = reach - (costs[row, column] - prices[column])
        for position in range(n_open, size):
            prices[order[position]] += labels[order[position]] - reach
        while column != FREE:
            row = came_from[column]
            row_of[column] = row
            column_of[row], column = column, column_of[row]
    total = 0.0
    for row in range(size):
        total += costs[row, column_of[row]]
    return level if bottleneck else total / size


@kernel(inline="always")
def _match_cheapest(
    costs: np.ndarray, prices: np.ndarray, column_of: np.ndarray, row_of: np.ndarray
) -> float:
    """Price each column at its cheapest row, and match them if it is free. Return the top price."""
    size = len(costs)
    for column in range(size):
        prices[column], column_of[column] = np.inf, FREE
    for row in range(size):
        for column in range(size):
            cheaper = costs[row, column] < prices[column]
            prices[column] = costs[row, column] if cheaper else prices[column]
            row_of[column] = row if cheaper else row_of[column]
    top = 0.0
    for column in range(size):
        top = max(top, prices[column])
        if column_of[row_of[column]] == FREE:
            column_of[row_of[column]] = column
        else:
            row_of[column] = FREE
    return top
