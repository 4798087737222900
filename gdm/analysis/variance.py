"""PERMANOVA: how much of the variation among dictionaries a factor explains."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.linalg.blas import dtrmm, dtrmv

from gdm.analysis.cohort import Cohort, number
from gdm.analysis.designs import Design, design_for
from gdm.analysis.matrices import as_distances
from gdm.analysis.permutations import PermutationTest, permutation_test
from gdm.compiled import kernel

# Reading one scattered value costs about as much as this many values of a matrix product.
_GATHER_COST = 15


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
    cell, level, stratum = design.cells
    products, variance = _cell_products(matrix, design, cell)
    total = np.trace(products) or np.inf
    sizes = np.bincount(level)
    effect = len(sizes) - 1
    if _GATHER_COST * sizes @ sizes < effect * len(level) ** 2:
        between = partial(_between_by_pairs, products, sizes)
    else:
        between = partial(_between_by_products, products, sizes)
    test = permutation_test(
        lambda codes: between(codes) / total, level, stratum, permutations, seed
    )
    residual = len(level) - (stratum.max() + 1) - effect
    f = test.observed / effect * residual / (1 - test.observed) if test.observed < 1 else np.inf
    beyond_chance = (test.observed - test.chance) / max(1 - test.chance, 1e-12)
    explained = min(beyond_chance * np.trace(products) / len(products) / variance, 1)
    return Permanova(test.values, float(f), float(explained), design.scheme)


def _cell_products(
    matrix: np.ndarray, design: Design, cell: np.ndarray
) -> tuple[np.ndarray, float]:
    """Return the cells' mean inner products, less the nuisance, and the rows' whole variance."""
    rows, group = np.flatnonzero(design.tested), number(design.nuisance[design.tested])
    cell_sizes, group_sizes = np.bincount(cell), np.bincount(group)
    products, by_group = (np.zeros((len(n), len(cell_sizes))) for n in (cell_sizes, group_sizes))
    scratch = by_group, np.zeros(len(cell_sizes)), np.zeros(len(group_sizes))
    own = np.empty(len(rows))
    indices = (codes.view(np.uintp) for codes in (rows, cell, group))
    total = _pool(matrix, *indices, 1 / cell_sizes, 1 / group_sizes, products, own, scratch)
    # The length of a centroid would shrink with the cell's size, which ragged cohorts vary.
    lengths = own - (np.bincount(group, own) / group_sizes)[group] / 2
    np.fill_diagonal(products, np.bincount(cell, lengths) / cell_sizes)
    return products, total / (2 * len(rows) ** 2) or np.inf


@kernel(_nrt=False)
def _pool(
    matrix: np.ndarray,
    rows: np.ndarray,
    cell: np.ndarray,
    group: np.ndarray,
    cell_share: np.ndarray,
    group_share: np.ndarray,
    products: np.ndarray,
    own: np.ndarray,
    scratch: tuple[np.ndarray, np.ndarray, np.ndarray],
) -> float:
    """Centre −½ d² on the groups and average it over cells, a row at a time, into `products`.

    `own` gets each row's mean d² within its group. `scratch` starts at 0. Returns Σ d².
    """
    (by_group, to_cell, to_group), total = scratch, 0.0
    for i in range(len(rows)):
        distances = matrix[rows[i]]
        for g in range(len(to_group)):
            to_group[g] = 0
        for j in range(len(rows)):
            distance = np.float64(distances[rows[j]])
            to_cell[cell[j]] += distance * distance
            to_group[group[j]] += distance * distance
        for g in range(len(to_group)):
            total += to_group[g]
            to_group[g] *= group_share[g]
        own[i] = to_group[group[i]]
        for j in range(len(rows)):
            to_cell[cell[j]] -= to_group[group[j]]
        of_cell, of_group = products[cell[i]], by_group[group[i]]
        cell_weight, group_weight = -0.5 * cell_share[cell[i]], -0.5 * group_share[group[i]]
        for c in range(len(to_cell)):
            centred, to_cell[c] = to_cell[c] * cell_share[c], 0
            of_cell[c] += cell_weight * centred
            of_group[c] += group_weight * centred
    for i in range(len(rows)):
        of_cell, of_group, share = products[cell[i]], by_group[group[i]], cell_share[cell[i]]
        for c in range(len(to_cell)):
            of_cell[c] -= share * of_group[c]
    return total


def _between_by_products(products: np.ndarray, sizes: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Return Σ_levels Σ_ij G_ij / n_level for each column of `levels`, from a triangle of G."""
    # The last level's products are what the others leave of the whole triangle's.
    rest = dtrmv(products.T, np.ones(len(products)), trans=True)[:, None].repeat(levels.shape[1], 1)
    between = np.zeros(levels.shape[1])
    for level, size in enumerate(sizes.tolist()):
        inside, reached = (levels == level).astype(float), rest
        if level < len(sizes) - 1:
            reached = dtrmm(1.0, products.T, inside.T, side=True).T
            rest -= reached
        between += (
            2 * np.einsum("ij,ij->j", reached, inside) - products.diagonal() @ inside
        ) / size
    return between


def _between_by_pairs(products: np.ndarray, sizes: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Return the same by visiting each level's own pairs, which is quicker for small levels."""
    between, starts = np.zeros(levels.shape[1]), (sizes.cumsum() - sizes).astype(np.uint32)
    earlier, ends = np.empty(levels.shape[::-1], np.uint32), np.tile(starts, (len(between), 1))
    _sum_pairs(products, levels, 2 / sizes, starts, ends, earlier, between)
    return between


@kernel(_nrt=False)
def _sum_pairs(
    products: np.ndarray,
    levels: np.ndarray,
    weights: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    earlier: np.ndarray,
    out: np.ndarray,
) -> None:
    """Pair each row with the `earlier` of its level, which are listed from `starts` to `ends`."""
    # Rows are the outer loop, so that each is read from memory once for all the permutations.
    for row in range(len(products)):
        values = products[row]
        for column in range(len(out)):
            level, total = levels[row, column], values[row] / 2
            for place in range(starts[level], ends[column, level]):
                total += values[earlier[column, place]]
            out[column] += weights[level] * total
            earlier[column, ends[column, level]] = row
            ends[column, level] += 1
