"""PERMANOVA: how much of the variation among dictionaries a factor explains."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gdm.analysis.cohort import Cohort, members, number
from gdm.analysis.designs import Design, design_for
from gdm.analysis.matrices import as_distances, averager
from gdm.analysis.permutations import PermutationTest, permutation_test

# Reading one scattered value costs about as much as this many values of a matrix product.
_GATHER_COST = 200


@dataclass(frozen=True)
class Permanova(PermutationTest):
    """A test of partial R², with Anderson's pseudo-F and the permutation scheme in words.

    `explained` is the factor's share of all variation among the dictionaries, beyond what chance
    gives. F is infinite when nothing is left over, as happens with distances far from Euclidean.
    """

    f: float
    explained: float
    scheme: str


def permanova(
    distances: Any, factor: Any, cohort: Any = None, *, permutations: int = 999, seed: int = 0
) -> Permanova:
    """Test whether a factor explains distances, with permutations that respect repeated measures.

    `distances` is a square matrix, or a dataset cut to one ground and metric. `factor` is one
    value a row, or a column's name: "subject", "session", "label" or any other. `cohort` holds the
    columns, and defaults to the dataset's coordinates; without one, rows are independent.

    With G = −½ d², centred on the other factors, R² = Σ_levels (Σ_ij G_ij / n_level) / trace G.
    Raises InputError if the factor has one value or no repeats.
    """
    design = design_for(Cohort.of(distances, cohort), factor)
    return designed_permanova(as_distances(distances), design, permutations, seed)


def designed_permanova(
    matrix: np.ndarray, design: Design, permutations: int, seed: int
) -> Permanova:
    cell, level, stratum = design.cells()
    products, variance = _cell_products(matrix, design, cell)
    total = np.trace(products) or np.inf
    groups = members(level)

    def share(orders: np.ndarray) -> np.ndarray:
        sums = [_block_sums(products, orders[:, rows]) / len(rows) for rows in groups]
        return np.sum(sums, axis=0) / total

    test = permutation_test(share, stratum, permutations, seed)
    effect = len(groups) - 1
    residual = len(level) - (stratum.max() + 1) - effect
    f = test.observed / effect * residual / (1 - test.observed) if test.observed < 1 else np.inf
    beyond_chance = (test.observed - test.chance) / max(1 - test.chance, 1e-12)
    explained = min(beyond_chance * np.trace(products) / len(products) / variance, 1)
    return Permanova(test.values, float(f), float(explained), design.scheme)


def _cell_products(
    matrix: np.ndarray, design: Design, cell: np.ndarray
) -> tuple[np.ndarray, float]:
    """Return the cells' mean inner products, less the nuisance, and the rows' whole variance."""
    products = np.square(matrix[np.ix_(design.tested, design.tested)], dtype=float)
    products *= -0.5
    variance = -products.mean() or np.inf
    _centre(products, number(design.nuisance[design.tested]))
    if cell.max() + 1 < len(cell):
        average = averager(cell)
        lengths = average @ np.diag(products)
        products = average @ products
        products = average @ products.T
        # The length of a centroid would shrink with the cell's size, which ragged cohorts vary.
        np.fill_diagonal(products, lengths)
    return products, variance


def _centre(products: np.ndarray, groups: np.ndarray) -> None:
    """Take the groups' means out of the columns and the rows, in place and in little memory."""
    average = averager(groups)
    for start in range(0, len(products), 256):
        block = products[start : start + 256]
        block -= (average @ block.T).T[:, groups]
    for rows in members(groups):
        mean = sum(products[row] for row in rows) / len(rows)
        for row in rows:
            products[row] -= mean


def _block_sums(products: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """Sum `products` over the rows and columns in each line of `chosen`."""
    if _GATHER_COST * chosen.shape[1] ** 2 < len(products) ** 2:
        return np.sum([products[row[:, None], chosen].sum(axis=1) for row in chosen.T], axis=0)
    indicator = np.zeros((len(chosen), len(products)))
    np.put_along_axis(indicator, chosen, 1, axis=1)
    return np.einsum("ij,ij->i", indicator @ products, indicator)
