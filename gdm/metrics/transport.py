"""Optimal transport between weighted sets, by successive shortest paths."""

import numpy as np

from gdm.compiled import kernel

# Masses sum to 1. Less than this is left over from rounding, and must not travel: at p = 8, a
# crumb of 1e-16 carried a distance of 1 would add 0.01 to the result.
CRUMB = 1e-14
UNSEEN, SOURCE = -2, -1


@kernel
def transport(
    costs: np.ndarray,
    supply: np.ndarray,
    demand: np.ndarray,
    bottleneck: bool,
    flows: np.ndarray,
    reals: np.ndarray,
    indices: np.ndarray,
) -> float:
    """Return the least total cost, or the least largest one, of moving `supply` to `demand`.

    `costs` is (n, m). `flows` (m, n) ends as the transposed plan. `reals` (3, ≥ m) and `indices`
    (4, ≥ max(n, m)) are workspace.
    """
    n_rows, n_columns = costs.shape
    prices, labels, wanted = reals[0], reals[1], reals[2]
    came_from, came_through = indices[0], indices[1]
    for column in range(n_columns):
        prices[column], wanted[column] = 0.0, demand[column]
        for row in range(n_rows):
            flows[column, row] = 0.0
    level = 0.0
    for source in range(n_rows):
        left = supply[source]
        while left > CRUMB:
            sink = _search(costs, source, bottleneck, level, flows, reals, indices)
            if sink < 0:
                break
            level = labels[sink]
            mass, row = min(left, wanted[sink]), came_from[sink]
            while row != source:
                mass = min(mass, flows[came_through[row], row])
                row = came_from[came_through[row]]
            left -= mass
            wanted[sink] -= mass
            row = came_from[sink]
            flows[sink, row] += mass
            while row != source:
                column = came_through[row]
                rest = flows[column, row] - mass
                flows[column, row] = rest if rest > CRUMB else 0.0
                row = came_from[column]
                flows[column, row] += mass
    total = 0.0
    for column in range(n_columns):
        for row in range(n_rows):
            total += flows[column, row] * costs[row, column]
    return level if bottleneck else total


@kernel(inline="always")
def _search(
    costs: np.ndarray,
    source: int,
    bottleneck: bool,
    level: float,
    flows: np.ndarray,
    reals: np.ndarray,
    indices: np.ndarray,
) -> int:
    """Return the nearest column that still wants mass, or −1, and lower the prices on the way.

    A path goes from a row to any column, and from a column back to a row that sends it mass.
    """
    n_rows, n_columns = costs.shape
    prices, labels, wanted = reals[0], reals[1], reals[2]
    came_from, came_through, order, queue = indices[0], indices[1], indices[2], indices[3]
    for column in range(n_columns):
        labels[column], order[column] = np.inf, column
    for row in range(n_rows):
        came_through[row] = UNSEEN
    came_through[source], queue[0], n_queued = SOURCE, source, 1
    column, reach = 0, 0.0
    for n_open in range(n_columns, 0, -1):
        for entry in range(n_queued):
            row = queue[entry]
            offset = 0.0 if row == source else reach - (costs[row, column] - prices[column])
            for position in range(n_open):
                other = order[position]
                cost = costs[row, other]
                label = max(cost, level) if bottleneck else offset + (cost - prices[other])
                if label < labels[other]:
                    labels[other], came_from[other] = label, row
        nearest, reach = 0, np.inf
        for position in range(n_open):
            label = labels[order[position]]
            if label < reach or (label == reach and wanted[order[position]] > CRUMB):
                nearest, reach = position, label
        column, level = order[nearest], reach
        order[nearest], order[n_open - 1] = order[n_open - 1], column
        if wanted[column] > CRUMB:
            for position in range(n_open, n_columns):
                prices[order[position]] += labels[order[position]] - reach
            return column
        n_queued = 0
        for row in range(n_rows):
            if flows[column, row] > 0 and came_through[row] == UNSEEN:
                came_through[row], queue[n_queued] = column, row
                n_queued += 1
    return -1
