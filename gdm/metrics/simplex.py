"""Optimal transport by the network simplex method, with its search written so as to vectorise.

The plan is a tree. Its nodes are the n rows, then the m columns, then a root that trades with all
of them at a prohibitive cost. Each node keeps the flow and cost of the arc to its parent, and a
price such that the prices at the two ends of every arc in the tree sum to its cost.
"""

import numpy as np

from gdm.coding.vectors import larger
from gdm.compiled import kernel

# Masses sum to 1. Less than this is left over from rounding, and must not travel: at p = 8, a
# crumb of 1e-16 carried a distance of 1 would add 0.01 to the result.
CRUMB = 1e-12
# Prices are right to this share of the dearest move, so a total far below that move is not trusted.
TOLERANCE = 1e-14
LEAST_TOTAL = 1e-5
# About ten are needed. Only rounding could make the method cycle.
MAX_PIVOTS_A_NODE = 500

PARENT, DEPTH, CHILD, NEXT, PREVIOUS = range(5)  # The rows of `links`; the last two join siblings.
FLOW, COST, PRICE = range(3)  # The rows of `reals`.
NONE = -1


def empty_tree(n_nodes: int) -> tuple[np.ndarray, np.ndarray]:
    """Return `links` and `reals` with room for this many rows and columns."""
    return np.empty((5, n_nodes + 1), np.intp), np.empty((3, n_nodes + 1))


@kernel
def least_total(
    costs: np.ndarray, supply: np.ndarray, demand: np.ndarray, links: np.ndarray, reals: np.ndarray
) -> float:
    """Return the least cost, or NaN if it cannot be trusted. Quickest with the more rows."""
    n, m = costs.shape
    dearest = 0.0
    for row in range(n):
        for column in range(m):
            dearest = larger(dearest, costs[row, column])
    _plant(supply, demand, 2 * dearest or 1.0, links, reals)
    row = n - 1
    for _ in range(MAX_PIVOTS_A_NODE * (n + m)):
        row, best_row, best_column = _find_saving(costs, reals, row, TOLERANCE * dearest)
        if best_row == NONE:
            total = 0.0
            for node in range(n + m):
                if links[PARENT, node] < n + m and reals[FLOW, node] > CRUMB:
                    total += reals[FLOW, node] * reals[COST, node]
            return total if total >= LEAST_TOTAL * dearest else np.nan
        _pivot(best_row, n + best_column, costs[best_row, best_column], n, links, reals)
    return np.nan


@kernel
def fill_plan(links: np.ndarray, reals: np.ndarray, plan: np.ndarray) -> None:
    """Write into zeroed `plan` the moves that `least_total` found."""
    n, m = plan.shape
    for node in range(n + m):
        parent = links[PARENT, node]
        if parent < n + m and reals[FLOW, node] > CRUMB:
            plan[min(node, parent), max(node, parent) - n] = reals[FLOW, node]


@kernel
def _plant(
    supply: np.ndarray, demand: np.ndarray, toll: float, links: np.ndarray, reals: np.ndarray
) -> None:
    """Start with all mass passing through the root."""
    n, root = len(supply), len(supply) + len(demand)
    links[DEPTH, root], reals[PRICE, root] = 0, 0.0
    for node in range(root + 1):
        links[CHILD, node] = NONE
    for node in range(root):
        _attach(node, root, links)
        links[DEPTH, node] = 1
        # The rule for ties needs every arc that leads away from the root to carry something.
        reals[FLOW, node] = supply[node] if node < n else max(demand[node - n], CRUMB**2)
        reals[COST, node] = reals[PRICE, node] = 0.0 if node < n else toll


@kernel
def _find_saving(
    costs: np.ndarray, reals: np.ndarray, row: int, least: float
) -> tuple[int, int, int]:
    """Search a few rows after `row`, or until one has a move that saves more than `least`.

    Return the last row searched, and the row and column of the best move, or NONE.
    """
    n, m = costs.shape
    prices, n_wanted = reals[PRICE, n : n + m], int(4 * np.sqrt(n / m))
    best_row, best_gain = NONE, 0.0
    for n_searched in range(1, n + 1):
        row = row + 1 if row + 1 < n else 0
        gain = prices[0] - costs[row, 0]
        for column in range(m):
            gain = larger(gain, prices[column] - costs[row, column])
        if gain + reals[PRICE, row] > least:
            least, best_row, best_gain = gain + reals[PRICE, row], row, gain
        if best_row != NONE and n_searched >= n_wanted:
            break
    best = 0
    for column in range(0 if best_row == NONE else m):
        best = max(best, column if prices[column] - costs[best_row, column] == best_gain else 0)
    return row, best_row, best


@kernel
def _pivot(
    row: int, column: int, cost: float, n: int, links: np.ndarray, reals: np.ndarray
) -> None:
    """Send all that can go from node `row` to node `column`, and drop an arc that this empties."""
    # Round the cycle, rows lose flow on the way up from `row`, and columns from `column`. Of
    # several that empty, Cunningham's rule drops the last after the apex, which prevents cycling.
    one, other, mass, leaving = row, column, np.inf, NONE
    while one != other:
        if links[DEPTH, one] > links[DEPTH, other]:
            if one < n and reals[FLOW, one] < mass:
                mass, leaving = reals[FLOW, one], one
            one = links[PARENT, one]
        else:
            if other >= n and reals[FLOW, other] <= mass:
                mass, leaving = reals[FLOW, other], other
            other = links[PARENT, other]
    for node, change in ((row, -mass), (column, mass)):
        while node != one:
            reals[FLOW, node] += change if node < n else -change
            node = links[PARENT, node]
    # Hang the part that is cut off from the new arc, reversing the path up to the old one.
    top, parent = (row, column) if leaving < n else (column, row)
    node = top
    while parent != leaving:
        former = links[PARENT, node]
        _detach(node, links)
        _attach(node, parent, links)
        mass, reals[FLOW, node] = reals[FLOW, node], mass
        cost, reals[COST, node] = reals[COST, node], cost
        node, parent = former, node
    _reprice(top, links, reals)


@kernel
def _reprice(top: int, links: np.ndarray, reals: np.ndarray) -> None:
    """Work out the depths and prices of `top` and all below it."""
    node = top
    while True:
        parent = links[PARENT, node]
        links[DEPTH, node] = links[DEPTH, parent] + 1
        reals[PRICE, node] = reals[COST, node] - reals[PRICE, parent]
        if links[CHILD, node] != NONE:
            node = links[CHILD, node]
            continue
        while node != top and links[NEXT, node] == NONE:
            node = links[PARENT, node]
        if node == top:
            return
        node = links[NEXT, node]


@kernel(forceinline=True)
def _attach(node: int, parent: int, links: np.ndarray) -> None:
    sibling = links[CHILD, parent]
    links[PARENT, node], links[CHILD, parent] = parent, node
    links[PREVIOUS, node], links[NEXT, node] = NONE, sibling
    if sibling != NONE:
        links[PREVIOUS, sibling] = node


@kernel(forceinline=True)
def _detach(node: int, links: np.ndarray) -> None:
    before, after = links[PREVIOUS, node], links[NEXT, node]
    if before == NONE:
        links[CHILD, links[PARENT, node]] = after
    else:
        links[NEXT, before] = after
    if after != NONE:
        links[PREVIOUS, after] = before
