"""Cutting the pairs of a cohort into tiles of work. Only counts and costs decide the cut."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gdm.storage.schema import SHARD_SIDE

TILE_SECONDS = 10
TILE_BYTES = 2**28
MOST_TILES_A_SIDE = 256


class Tile(NamedTuple):
    """Every pair of a row and a column, as positions in the cohort. Its mirror comes with it."""

    rows: np.ndarray
    columns: np.ndarray

    @property
    def on_diagonal(self) -> bool:
        return self.rows is self.columns

    @property
    def n_pairs(self) -> int:
        rows, columns = len(self.rows), len(self.columns)
        return rows * (rows - 1) // 2 if self.on_diagonal else rows * columns

    def shards(self) -> set[tuple[int, int]]:
        """Return the shards on or above the diagonal that the tile or its mirror falls in."""
        rows, columns = (np.unique(side // SHARD_SIDE).tolist() for side in self)
        return {(min(pair), max(pair)) for pair in itertools.product(rows, columns)}


def tile_side(count: int, pair_seconds: float, dictionary_bytes: int, planes: int) -> int:
    """Return the largest power of two at which a tile is neither too slow nor too large."""
    side = SHARD_SIDE
    while side > 1:
        too_large = max(2 * side * dictionary_bytes, 8 * planes * side**2) > TILE_BYTES
        too_slow = side**2 * pair_seconds > TILE_SECONDS and count < MOST_TILES_A_SIDE * side / 2
        if not (too_large or too_slow):
            break
        side //= 2
    return side


def missing_tiles(known: np.ndarray, side: int) -> Iterator[Tile]:
    """Cover each pair once, except those whose dictionaries are both `known`."""
    new, old = _cut(np.flatnonzero(~known), side), _cut(np.flatnonzero(known), side)
    for rows, columns in itertools.combinations_with_replacement(new, 2):
        yield Tile(rows, columns)
    for columns, rows in itertools.product(old, new):
        yield Tile(rows, columns)


def _cut(positions: np.ndarray, side: int) -> list[np.ndarray]:
    return [positions[start : start + side] for start in range(0, len(positions), side)]
