"""Optimal transport by successive shortest paths.

This is slower than the simplex method, but exact however widely the costs range, and it also finds
the least largest cost. Searches are shortest when many small sources fill few large sinks.
"""

from typing import NamedTuple

import numpy as np

from gdm.compiled import kernel
from gdm.metrics.paths import PRICE, REACHED_AT, begin_search, close_nearest, lower_prices, relax
from gdm.metrics.simplex import CRUMB

UNSEEN, SOURCE = -2, -1

# The edges of the sets along one axis of the costs, and the mass of each atom.
Side = tuple[np.ndarray, np.ndarray]


class _Work(NamedTuple):
    flows: np.ndarray  # (column, row): the plan so far.
    senders: np.ndarray  # (column, slot): the rows that send mass to each column.
    n_senders: np.ndarray
    wanted: np.ndarray  # What each column still lacks.
    reals: np.ndarray  # The search's prices and labels.
    came_from: np.ndarray  # The row before each column on a path.
    came_through: np.ndarray  # The column before each row.


def augmented_costs(
    costs: np.ndarray, rows: Side, columns: Side, asked: np.ndarray, bottleneck: bool
) -> np.ndarray:
    """Return the least total or largest cost between the `asked` pairs of sets, and else zero."""
    n, m = np.diff(rows[0]), np.diff(columns[0])
    result = np.zeros(asked.shape)
    if (chosen := asked & (n[:, None] >= m)).any():
        work = _workspace(n.max(), m.max())
        _transport_all(costs, *rows, *columns, chosen, bottleneck, work, result)
    if (chosen := asked & (n[:, None] < m)).any():
        result += augmented_costs(costs.T.copy(), columns, rows, chosen.T.copy(), bottleneck).T
    return result


def augmented_plan(costs: np.ndarray, supply: np.ndarray, demand: np.ndarray) -> np.ndarray:
    """Return the masses, shaped as `costs`, that move `supply` to `demand` most cheaply."""
    work = _workspace(*costs.shape)
    _transport(costs, 0, supply, demand, False, work)
    return work.flows.T


def _workspace(n: int, m: int) -> _Work:
    n_senders, came_from, came_through = (np.zeros(size, np.intp) for size in (m, m, n))
    flows, senders = np.zeros((m, n)), np.empty((m, n), np.int32)
    return _Work(flows, senders, n_senders, np.empty(m), np.empty((4, m)), came_from, came_through)


@kernel
def _transport_all(
    costs: np.ndarray,
    rows: np.ndarray,
    supply: np.ndarray,
    columns: np.ndarray,
    demand: np.ndarray,
    chosen: np.ndarray,
    bottleneck: bool,
    work: _Work,
    result: np.ndarray,
) -> None:
    for i in range(result.shape[0]):
        sources = slice(rows[i], rows[i + 1])
        for j in range(result.shape[1]):
            if not chosen[i, j]:
                continue
            sinks = demand[columns[j] : columns[j + 1]]
            result[i, j] = _transport(
                costs[sources], columns[j], supply[sources], sinks, bottleneck, work
            )


@kernel
def _transport(
    costs: np.ndarray,
    left: int,
    supply: np.ndarray,
    demand: np.ndarray,
    bottleneck: bool,
    work: _Work,
) -> float:
    """Solve the block from column `left` on. Leave its plan in `work`, and return its cost."""
    flows, senders, n_senders, wanted, reals, came_from, came_through = work
    size = len(demand)
    for column in range(size):
        for slot in range(n_senders[column]):
            flows[column, senders[column, slot]] = 0.0
        n_senders[column], reals[PRICE, column] = 0, 0.0
        wanted[column] = _uncrumbed(demand[column])
    level = 0.0
    for source in range(len(supply)):
        unsent = supply[source]
        while unsent > CRUMB:
            sink = _search(costs, left, size, source, bottleneck, level, work)
            if sink < 0:
                break
            level = reals[REACHED_AT, sink] if bottleneck else 0.0
            mass, row = min(unsent, wanted[sink]), came_from[sink]
            while row != source:
                mass = min(mass, flows[came_through[row], row])
                row = came_from[came_through[row]]
            unsent, wanted[sink] = unsent - mass, _uncrumbed(wanted[sink] - mass)
            column = sink
            while column != SOURCE:
                row = came_from[column]
                _send(mass, row, column, flows, senders, n_senders)
                column = came_through[row]
                if column != SOURCE:
                    _send(-mass, row, column, flows, senders, n_senders)
    total = 0.0
    for column in range(size):
        for slot in range(n_senders[column]):
            row = senders[column, slot]
            total += flows[column, row] * costs[row, left + column]
    return level if bottleneck else total


@kernel(inline="always")
def _search(
    costs: np.ndarray,
    left: int,
    size: int,
    source: int,
    bottleneck: bool,
    level: float,
    work: _Work,
) -> int:
    """Return the nearest column that still wants mass, or −1 if none does.

    A path goes from a row to any column, and from a column back to a row that sends it mass.
    """
    senders, n_senders, wanted, reals, came_from, came_through = work[1:]
    for row in range(source):
        came_through[row] = UNSEEN
    came_through[source] = SOURCE
    begin_search(reals, size)
    relax(costs[source, left : left + size], source, 0.0, level, reals, came_from)
    for _ in range(size):
        column = close_nearest(reals, wanted, size)
        level = reals[REACHED_AT, column]
        if wanted[column] > 0:
            if not bottleneck:
                lower_prices(reals, level, size)
            return column
        for slot in range(n_senders[column]):
            row = senders[column, slot]
            if came_through[row] == UNSEEN:
                came_through[row] = column
                net = costs[row, left + column] - reals[PRICE, column]
                offset = 0.0 if bottleneck else level - net
                relax(costs[row, left : left + size], row, offset, level, reals, came_from)
    return -1


@kernel
def _send(
    mass: float,
    row: int,
    column: int,
    flows: np.ndarray,
    senders: np.ndarray,
    n_senders: np.ndarray,
) -> None:
    if flows[column, row] == 0:
        senders[column, n_senders[column]] = row
        n_senders[column] += 1
    flows[column, row] = _uncrumbed(flows[column, row] + mass)
    if flows[column, row] == 0:
        n_senders[column] -= 1
        for slot in range(n_senders[column]):
            if senders[column, slot] == row:
                senders[column, slot] = senders[column, n_senders[column]]


@kernel(inline="always")
def _uncrumbed(mass: float) -> float:
    return mass if mass > CRUMB else 0.0
