"""Distances between many dictionaries, under several grounds and set metrics at once."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from gdm.metrics.blocks import Block, Dictionary, as_dictionaries, cut
from gdm.metrics.chordal import projector_size
from gdm.metrics.grounds import find_grounds
from gdm.metrics.names import look_up
from gdm.metrics.pools import check_size, ground_distances
from gdm.metrics.sets import METRICS, check_exponent
from gdm.metrics.stacks import Rules

# Two blocks are compared at a time. A panel of blocks stays prepared while the others pass it.
BLOCK_ATOMS = 1536
BLOCK_VALUES = 2**22
PANEL_VALUES = 5 * 2**22


def distance_tensor(
    A: Any,
    B: Any = None,
    *,
    grounds: Sequence[str],
    metrics: Sequence[str],
    p: float = 1,
    rank: int | None = None,
    weights: Any = None,
    other_weights: Any = None,
    pad: bool = False,
    shifts: bool = False,
) -> np.ndarray:
    """Return (len(grounds), len(metrics), len(A), len(B)) distances between dictionaries.

    `A` and `B` are sequences of dictionaries, or 4-D arrays; `weights` and `other_weights` hold
    a vector of atom weights for each. `B=None` compares `A` with itself in half the time, and the
    result is exactly symmetric with a zero diagonal. The other arguments are `gdm.distance`'s.
    Memory beyond the input and the result is bounded. What else is in the call changes a pair's
    value by rounding only.
    """
    find_grounds(grounds)
    functions = [look_up(METRICS, name, "set metric") for name in metrics]
    p, rules = check_exponent(p), Rules(rank, pad, shifts)
    rows = as_dictionaries(A, weights, "dictionary")
    columns = rows if B is None else as_dictionaries(B, other_weights, "other dictionary")
    check_size(*(shape := (len(grounds), len(metrics), len(rows), len(columns))))
    tensor = np.empty(shape)
    for (down, a), (across, b) in _block_pairs(rows, columns, rules):
        matrices = ground_distances(a.pool, b.pool, grounds)
        for name, layers in zip(grounds, tensor, strict=True):
            for function, layer in zip(functions, layers, strict=True):
                values = function(matrices[name], a.sets, b.sets, p)
                layer[down, across] = values + values.T if a is b else values
                if B is None and a is not b:
                    layer[across, down] = values.T
    return tensor


def pair_seconds(
    n_atoms: int,
    n_channels: int,
    n_times: int,
    *,
    grounds: Sequence[str],
    metrics: Sequence[str],
    rank: int | None = None,
) -> float:
    """Estimate the seconds that one pair of dictionaries takes in a large `distance_tensor`.

    Preparing the atoms is left out: smaller tiles, which this is used to choose, would repeat it.
    """
    found = find_grounds(grounds)
    k, side = min(n_channels, n_times, rank or n_channels), min(n_channels, n_times)
    # Each cost is in multiply-adds of a large matrix product, of which a core does 2e10 a second.
    special = {
        "chordal": min(projector_size(n_times), k * k * (n_times + 8)),
        "aligned": n_times * (8 * n_channels + 300),
        "procrustes": _singular_value_cost(side, n_times),
        "spatial": 3 * projector_size(n_channels),
        "frequency": n_times / 2,
    }
    by_angles = any(ground.of_stacks is None for ground in found.values())
    cost = _singular_value_cost(k, n_times) if by_angles else 0.0
    for name, ground in found.items():
        shared = by_angles and ground.subspace
        cost += 60 * k if shared else special.get(name, n_channels * n_times)
        cost += 100 + 200 * len(metrics)
    return n_atoms**2 * cost / 2e10


def _singular_value_cost(size: int, n_times: int) -> float:
    return size**2 * (n_times + 4 * size + 80)


def _block_pairs(
    rows: list[Dictionary], columns: list[Dictionary], rules: Rules
) -> Iterator[tuple[tuple[slice, Block], tuple[slice, Block]]]:
    """Yield pairs of placed blocks that cover the matrix or, if it is symmetric, its upper half."""
    for panel in cut([each.n_values / PANEL_VALUES for each in columns]):
        kept = list(_blocks(columns, rules, panel.start, panel.stop))
        for row in _blocks(rows, rules, 0, panel.start if rows is columns else len(rows)):
            yield from ((row, column) for column in kept)
        if rows is columns:
            for position, row in enumerate(kept):
                yield from ((row, column) for column in kept[position:])


def _blocks(
    dictionaries: list[Dictionary], rules: Rules, start: int, stop: int
) -> Iterator[tuple[slice, Block]]:
    loads = [
        max(len(each.atoms) / BLOCK_ATOMS, each.n_values / BLOCK_VALUES) for each in dictionaries
    ]
    return ((span, Block(dictionaries[span], rules)) for span in cut(loads, start, stop))
