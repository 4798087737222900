"""The distance tensor: tiles computed anywhere, and assembled into whole shards."""

import itertools
import math
from collections import defaultdict
from collections.abc import Container
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from gdm.flows.comparison import Comparison
from gdm.flows.contents import Contents
from gdm.flows.reuse import Earlier
from gdm.flows.tasks import Task
from gdm.flows.tiles import Tile, missing_tiles, tile_side
from gdm.metrics.tensor import pair_seconds
from gdm.storage.cache import Entry, read_records
from gdm.storage.objects import Objects
from gdm.storage.schema import SHARD_SIDE, VARIABLES, distance_tiling
from gdm.storage.writing import Array, DatasetWriter

Plane = tuple[str, str]


def distance_array(contents: Contents) -> Array:
    settings, count = contents.comparison.settings, len(contents.ids)
    shape = (len(settings.grounds), len(settings.metrics), count, count)
    return Array("distance", VARIABLES["distance"].dims, shape, tiling=distance_tiling(count))


def seconds_a_pair(comparison: Comparison, atom_shape: tuple[int, int, int]) -> float:
    settings = comparison.settings
    options: dict[str, Any] = {"grounds": settings.grounds, "metrics": settings.metrics}
    return pair_seconds(*atom_shape, **options, rank=comparison.rank)


@dataclass(frozen=True)
class Matrices:
    """Some of a dataset's distance matrices, which are computed together."""

    writer: DatasetWriter
    array: Array
    whole: Comparison
    planes: list[Plane]
    earlier: Earlier | None

    @property
    def computed(self) -> Comparison:
        grounds, metrics = (tuple(dict.fromkeys(names)) for names in zip(*self.planes, strict=True))
        settings = self.whole.settings.model_copy(update={"grounds": grounds, "metrics": metrics})
        return replace(self.whole, settings=settings)

    def tasks(self, contents: Contents, present: Container[str]) -> tuple[list[Task], int]:
        """Return a task for each shard that is not `present`, and the pairs that they compute."""
        across = range(math.ceil(len(contents.ids) / SHARD_SIDE))
        shards = itertools.combinations_with_replacement(across, 2)
        wanted = [s for s in shards if not all(name in present for name in self._names(*s))]
        tiles = self._tile_tasks(contents)
        tasks = [
            Task(partial(self.write, shard), [task for _, task in tiles[shard]], "compare")
            for shard in wanted
        ]
        needed = {task: tile for shard in wanted for tile, task in tiles[shard]}
        return tasks, sum(tile.n_pairs for tile in needed.values())

    def write(self, shard: tuple[int, int], *tiles: tuple[Tile, np.ndarray]) -> None:
        """Assemble one shard of each matrix, and publish it and its mirror."""
        count = self.array.shape[-1]
        rows, columns = (np.arange(count)[i * SHARD_SIDE :][:SHARD_SIDE] for i in shard)
        computed = self.computed.planes
        for plane in self.planes:
            block = self._reused(plane, rows, columns)
            for tile, values in tiles:
                matrix = values[computed.index(plane)]
                _place(block, tile.rows - rows[0], tile.columns - columns[0], matrix)
                _place(block, tile.columns - rows[0], tile.rows - columns[0], matrix.T)
            assert not np.isnan(block).any(), "tiles and reused distances cover every pair"
            corner = (*self.whole.index(*plane), rows[0], columns[0])
            self.writer.write_shard(self.array, corner, block[None, None])
            if shard[0] != shard[1]:
                corner = (*self.whole.index(*plane), columns[0], rows[0])
                self.writer.write_shard(self.array, corner, block.T[None, None])

    def _tile_tasks(self, contents: Contents) -> dict[tuple[int, int], list[tuple[Tile, Task]]]:
        count, comparison, shape = len(contents.ids), self.computed, contents.plan.atom_shape
        seconds = seconds_a_pair(comparison, shape)
        side = tile_side(count, seconds, 4 * math.prod(shape), len(comparison.planes))
        known = self.earlier.positions >= 0 if self.earlier else np.zeros(count, bool)
        # A side's entries are a task of their own, so that they are sent once and not per tile.
        sides: dict[int, Task] = {}
        by_shard = defaultdict(list)
        for tile in missing_tiles(known, side):
            for positions in tile:
                if positions[0] not in sides:
                    entries = [contents.entries[i] for i in positions]
                    sides[positions[0]] = Task(partial(_Side, positions, entries), (), "compare", 0)
            call = partial(_compute_tile, self.writer.objects, comparison)
            needs = [sides[positions[0]] for positions in tile]
            task = Task(call, needs, "compare", tile.n_pairs * seconds)
            for shard in tile.shards():
                by_shard[shard].append((tile, task))
        return by_shard

    def _reused(self, plane: Plane, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        block = np.full((len(rows), len(columns)), np.nan, np.float32)
        if self.earlier:
            held = [np.flatnonzero(self.earlier.positions[side] >= 0) for side in (rows, columns)]
            if held[0].size and held[1].size:
                key, objects = self.whole.key(*plane), self.writer.objects
                values = self.earlier.read(objects, key, rows[held[0]], columns[held[1]])
                _place(block, held[0], held[1], values)
        return block

    def _names(self, row: int, column: int) -> list[str]:
        return [
            f"{self.writer.name}/{self.array.shard_name(*self.whole.index(*plane), *shard)}"
            for plane in self.planes
            for shard in ((row, column), (column, row))
        ]


@dataclass(frozen=True)
class _Side:
    positions: np.ndarray
    entries: list[Entry]


def _compute_tile(
    objects: Objects, comparison: Comparison, rows: _Side, columns: _Side
) -> tuple[Tile, np.ndarray]:
    on_diagonal = rows.positions[0] == columns.positions[0]
    others = None if on_diagonal else read_records(objects, columns.entries)
    values = comparison.distances(read_records(objects, rows.entries), others)
    return Tile(rows.positions, columns.positions), values.reshape(-1, *values.shape[2:])


def _place(block: np.ndarray, rows: np.ndarray, columns: np.ndarray, values: np.ndarray) -> None:
    """Copy the values that fall inside the block. Rows and columns ascend."""
    within = [
        slice(*np.searchsorted(side, (0, size)))
        for side, size in zip((rows, columns), block.shape, strict=True)
    ]
    block[np.ix_(rows[within[0]], columns[within[1]])] = values[*within]
