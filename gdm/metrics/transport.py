"""Optimal transport between weighted sets, by the simplex method wherever that is accurate."""

import math

import numpy as np

from gdm.compiled import kernel
from gdm.metrics.augmenting import Side, augmented_costs, augmented_plan
from gdm.metrics.simplex import empty_tree, fill_plan, least_total


def least_transports(
    costs: np.ndarray, rows: Side, columns: Side, upper: bool, bottleneck: bool
) -> np.ndarray:
    """Return the least total cost, or the least largest one, of transport between every two sets.

    With `upper`, pairs on and below the diagonal are left at zero.
    """
    result = np.zeros((len(rows[0]) - 1, len(columns[0]) - 1))
    if bottleneck:
        asked = ~np.tri(*result.shape, dtype=bool) if upper else np.ones(result.shape, bool)
        return augmented_costs(costs, rows, columns, asked, bottleneck)
    if not _solve_all(costs, *rows, *columns, upper, *empty_tree(sum(costs.shape)), result):
        asked = np.isnan(result)
        result[asked] = augmented_costs(costs, rows, columns, asked, bottleneck)[asked]
    return result


def best_plan(costs: np.ndarray, supply: np.ndarray, demand: np.ndarray) -> np.ndarray:
    """Return the masses, shaped as `costs`, that move `supply` to `demand` most cheaply."""
    if len(supply) < len(demand):
        return best_plan(costs.T.copy(), demand, supply).T
    tree = empty_tree(sum(costs.shape))
    if math.isnan(least_total(costs, supply, demand, *tree)):
        return augmented_plan(costs, supply, demand)
    fill_plan(*tree, plan := np.zeros(costs.shape))
    return plan


@kernel
def _solve_all(
    costs: np.ndarray,
    rows: np.ndarray,
    supply: np.ndarray,
    columns: np.ndarray,
    demand: np.ndarray,
    upper: bool,
    links: np.ndarray,
    reals: np.ndarray,
    result: np.ndarray,
) -> bool:
    """Fill `result`, with NaN where it cannot be trusted. Return whether all of it can."""
    trusted = True
    for i in range(result.shape[0]):
        for j in range(i + 1 if upper else 0, result.shape[1]):
            block = costs[rows[i] : rows[i + 1], columns[j] : columns[j + 1]]
            sources, sinks = supply[rows[i] : rows[i + 1]], demand[columns[j] : columns[j + 1]]
            if len(sources) < len(sinks):
                block, sources, sinks = block.T, sinks, sources
            result[i, j] = least_total(block.copy(), sources, sinks, links, reals)
            trusted &= not np.isnan(result[i, j])
    return trusted
