"""Ground distances between all the atoms of two pools, whatever their ranks and lengths."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from gdm.arrays import Items
from gdm.errors import InputError
from gdm.metrics.angles import pair_angles
from gdm.metrics.grounds import Ground, find_grounds
from gdm.metrics.stacks import WORKSPACE, Rules, Stack, in_tiles, lengthened, spans, unit_stack
from gdm.metrics.subspaces import check_geometry, orthonormal_bases

MAX_DISTANCES = 10**9

# Positions in a pool, and the stack of the atoms there.
Group = tuple[list[int], Stack]


class Pool:
    """The atoms of some checked dictionaries, in one row. Each is prepared once, when needed."""

    def __init__(self, dictionaries: Iterable[Items], rules: Rules) -> None:
        self.rules, self.size = rules, 0
        self._by_shape: dict[tuple, tuple[list[int], list[np.ndarray]]] = {}
        self._units: list[Group] = []
        self._bases: list[Group] = []
        for atoms in dictionaries:
            for run in [atom[None] for atom in atoms] if isinstance(atoms, list) else [atoms]:
                index, runs = self._by_shape.setdefault(run.shape[1:], ([], []))
                index += range(self.size, self.size + len(run))
                runs.append(run)
                self.size += len(run)

    def units(self) -> list[Group]:
        """Return the atoms at unit norm, grouped by shape."""
        if not self._units:
            for index, runs in self._by_shape.values():
                self._units.append((index, unit_stack(_joined(runs))))
        return self._units

    def bases(self) -> list[Group]:
        """Return the atoms' orthonormal bases, grouped by length and rank."""
        if not self._bases:
            for index, runs in self._by_shape.values():
                self._bases += _by_rank(index, *orthonormal_bases(_joined(runs), self.rules.rank))
        return self._bases


def ground_distances(a: Pool, b: Pool, names: Iterable[str]) -> dict[str, np.ndarray]:
    """Return an (a.size, b.size) matrix for each named ground. `a is b` halves the work."""
    grounds = find_grounds(names)
    check_size(a.size, b.size)
    matrices, subspace = {}, {}
    for name, ground in grounds.items():
        if ground.subspace:
            subspace[name] = ground
        else:
            _check_channels(name, a.units() + b.units())
            matrices[name] = _between_groups(a.units(), b.units(), [ground], a.rules)[0]
    if subspace:
        for _, stack in a.bases() + b.bases():
            check_geometry(subspace, n_times=stack.shape[2], rank=stack.shape[1])
        found = _between_groups(a.bases(), b.bases(), list(subspace.values()), a.rules)
        for layer, name in enumerate(subspace):
            matrices[name] = found[layer]
    return matrices


def check_size(*shape: int) -> None:
    """Raise `InputError` if an array of distances of this shape is past the limit."""
    if math.prod(shape) > MAX_DISTANCES:
        raise InputError(
            f"This needs {' x '.join(f'{side:,}' for side in shape)} distances in memory, and the "
            f"limit is {MAX_DISTANCES:,}. Compare parts at a time, or run a study, which does."
        )


def _joined(runs: list[np.ndarray]) -> np.ndarray:
    return np.concatenate(runs) if len(runs) > 1 else runs[0]


def _by_rank(index: list[int], bases: np.ndarray, ranks: np.ndarray) -> Iterator[Group]:
    distinct = set(ranks.tolist())
    for rank in distinct:
        if len(distinct) == 1:
            yield index, Stack(np.ascontiguousarray(bases[:, :rank]))
        else:
            yield np.array(index)[ranks == rank].tolist(), Stack(bases[ranks == rank, :rank])


def _check_channels(name: str, groups: list[Group]) -> None:
    counts = {stack.shape[1] for _, stack in groups}
    if len(counts) > 1:
        raise InputError(
            f"The ground {name!r} compares atoms channel by channel, but some have {min(counts)} "
            f"channels and some {max(counts)}. Pick the same channels or use a subspace ground."
        )


def _between_groups(
    rows: list[Group], columns: list[Group], grounds: list[Ground], rules: Rules
) -> np.ndarray:
    if len(rows) == len(columns) == 1:
        return np.ascontiguousarray(_over_shifts(rows[0][1], columns[0][1], grounds, rules))
    shape = [sum(len(index) for index, _ in groups) for groups in (rows, columns)]
    matrices = np.empty((len(grounds), *shape))
    for position, (row_index, a) in enumerate(rows):
        for column_index, b in columns[position if rows is columns else 0 :]:
            found = _over_shifts(a, b, grounds, rules)
            matrices[:, np.array(row_index)[:, None], column_index] = found
            if rows is columns:
                matrices[:, np.array(column_index)[:, None], row_index] = found.mT
    return matrices


def _over_shifts(a: Stack, b: Stack, grounds: list[Ground], rules: Rules) -> np.ndarray:
    """Return the least distances as the shorter atoms, padded with zeros, slide along the rest."""
    (n_short, n_rows, short), long = a.shape, b.shape[2]
    if short > long:
        return _over_shifts(b, a, grounds, rules).mT
    if grounds[0].timeless:
        return _measure(_lengthened(a, long), b, grounds, rules)
    if rules.shifts and len(grounds) == 1 and grounds[0].over_lags:
        return grounds[0].over_lags(a, b, rules)[None]
    n_shifts = long + short if rules.shifts else long - short + 1
    if n_shifts == 1:
        return _measure(a, b, grounds, rules)
    # On a ring this long, no shift brings an atom's end round to the other's start.
    ring = max(n_shifts, long)
    padded, b = _lengthened(a, ring).values, _lengthened(b, ring)
    least = np.full((len(grounds), n_short, len(b.values)), np.inf)
    for batch in spans(n_shifts, 4 * WORKSPACE // max(padded.size, least.size)):
        delayed = np.arange(ring) - np.arange(batch.start, batch.stop)[:, None]
        moved = np.ascontiguousarray(padded[:, :, delayed].transpose(2, 0, 1, 3))
        found = _measure(Stack(moved.reshape(-1, n_rows, ring)), b, grounds, rules)
        np.minimum(least, found.reshape(len(grounds), len(moved), n_short, -1).min(1), out=least)
    return least


def _lengthened(stack: Stack, n_times: int) -> Stack:
    return stack if stack.shape[2] == n_times else Stack(lengthened(stack.values, n_times))


def _measure(a: Stack, b: Stack, grounds: list[Ground], rules: Rules) -> np.ndarray:
    """Return (len(grounds), n, m) distances between stacks of one length."""
    if a.shape[1] > b.shape[1]:
        return _measure(b, a, grounds, rules).mT
    if len(grounds) == 1 and grounds[0].of_stacks:
        return grounds[0].of_stacks(a, b, rules)[None]

    def from_angles(x: np.ndarray, y: np.ndarray) -> np.ndarray:
        angles = pair_angles(x, y, rules.pad)
        return np.array([ground.of_angles(angles) for ground in grounds if ground.of_angles])

    # Products need k l values a pair, and formulas a few arrays of l.
    return in_tiles(from_angles, a.values, b.values, (a.shape[1] + 8) * b.shape[1])
