"""Ground distances between all the atoms of two pools, whatever their ranks and lengths."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

import numpy as np

from gdm.arrays import Items
from gdm.errors import InputError
from gdm.metrics.angles import pair_angles
from gdm.metrics.grounds import Ground, find_grounds
from gdm.metrics.stacks import WORKSPACE, Rules, Stack, in_tiles, lengthened, spans
from gdm.metrics.subspaces import check_geometry, orthonormal_bases, unit_atoms

MAX_DISTANCES = 10**9

# Positions in a pool, and the stack of the atoms there.
Group = tuple[np.ndarray, Stack]


class Pool:
    """The atoms of some checked dictionaries, in one row. Each is prepared once, when needed."""

    def __init__(self, dictionaries: Iterable[Items], rules: Rules) -> None:
        self.rules = rules
        self.size = 0
        self._by_shape: dict[tuple, list[tuple[range, np.ndarray]]] = defaultdict(list)
        for atoms in dictionaries:
            for run in [atom[None] for atom in atoms] if isinstance(atoms, list) else [atoms]:
                self._by_shape[run.shape[1:]].append((range(self.size, self.size + len(run)), run))
                self.size += len(run)

    @cached_property
    def units(self) -> list[Group]:
        """The atoms at unit norm, grouped by shape."""
        return [(index, Stack(unit_atoms(atoms))) for index, atoms in self._arrays()]

    @cached_property
    def bases(self) -> list[Group]:
        """The atoms' orthonormal bases, grouped by length and rank."""
        groups = []
        for index, atoms in self._arrays():
            bases, ranks = orthonormal_bases(atoms, self.rules.rank)
            for rank in set(ranks.tolist()):
                chosen = slice(None) if (ranks == rank).all() else ranks == rank
                groups.append((index[chosen], Stack(np.ascontiguousarray(bases[chosen, :rank]))))
        return groups

    def _arrays(self) -> Iterable[tuple[np.ndarray, np.ndarray]]:
        for runs in self._by_shape.values():
            positions, arrays = zip(*runs, strict=True)
            index = np.fromiter(itertools.chain.from_iterable(positions), np.intp)
            yield index, np.concatenate(arrays) if len(arrays) > 1 else arrays[0]


def ground_distances(a: Pool, b: Pool, names: Iterable[str]) -> dict[str, np.ndarray]:
    """Return an (a.size, b.size) matrix for each named ground. `a is b` halves the work."""
    grounds = find_grounds(names)
    check_size(a.size, b.size)
    subspace = {name: ground for name, ground in grounds.items() if ground.subspace}
    matrices: dict[str, np.ndarray] = {}
    if subspace:
        for _, stack in a.bases + b.bases:
            check_geometry(subspace, n_times=stack.values.shape[2], rank=stack.values.shape[1])
        found = _between_groups(a.bases, b.bases, list(subspace.values()), a.rules)
        matrices.update(zip(subspace, found, strict=True))
    for name, ground in grounds.items():
        if not ground.subspace:
            _check_channels(name, a.units + b.units)
            matrices[name] = _between_groups(a.units, b.units, [ground], a.rules)[0]
    return matrices


def check_size(*shape: int) -> None:
    """Raise `InputError` if an array of distances of this shape is past the limit."""
    if math.prod(shape) > MAX_DISTANCES:
        raise InputError(
            f"This needs {' x '.join(f'{side:,}' for side in shape)} distances in memory, and the "
            f"limit is {MAX_DISTANCES:,}. Compare parts at a time, or run a study, which does."
        )


def _check_channels(name: str, groups: list[Group]) -> None:
    counts = sorted({stack.values.shape[1] for _, stack in groups})
    if len(counts) > 1:
        raise InputError(
            f"The ground {name!r} compares atoms channel by channel, but some have {counts[0]} "
            f"channels and some {counts[-1]}. Pick the same channels or use a subspace ground."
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
            matrices[:, row_index[:, None], column_index] = found
            if rows is columns:
                matrices[:, column_index[:, None], row_index] = found.mT
    return matrices


def _over_shifts(a: Stack, b: Stack, grounds: list[Ground], rules: Rules) -> np.ndarray:
    """Return the least distances as the shorter atoms, padded with zeros, slide along the rest."""
    (n_short, n_rows, short), long = a.values.shape, b.values.shape[2]
    if short > long:
        return _over_shifts(b, a, grounds, rules).mT
    if grounds[0].timeless:
        return _measure(_lengthened(a, long), b, grounds, rules)
    shortcut = grounds[0].over_lags if rules.shifts and len(grounds) == 1 else None
    if shortcut and (least := shortcut(a, b, rules)) is not None:
        return least[None]
    n_shifts = long + short if rules.shifts else long - short + 1
    if n_shifts == 1:
        return _measure(a, b, grounds, rules)
    # On a ring this long, no shift brings an atom's end round to the other's start.
    ring = max(n_shifts, long)
    padded, b = _lengthened(a, ring).values, _lengthened(b, ring)
    least = np.full((len(grounds), n_short, len(b.values)), np.inf)
    for batch in spans(n_shifts, 4 * WORKSPACE // max(padded.size, least.size)):
        moved = np.stack([np.roll(padded, shift, 2) for shift in range(batch.start, batch.stop)])
        found = _measure(Stack(moved.reshape(-1, n_rows, ring)), b, grounds, rules)
        np.minimum(least, found.reshape(len(grounds), len(moved), n_short, -1).min(1), out=least)
    return least


def _lengthened(stack: Stack, n_times: int) -> Stack:
    return stack if stack.values.shape[2] == n_times else Stack(lengthened(stack.values, n_times))


def _measure(a: Stack, b: Stack, grounds: list[Ground], rules: Rules) -> np.ndarray:
    """Return (len(grounds), n, m) distances between stacks of one length."""
    if a.values.shape[1] > b.values.shape[1]:
        return _measure(b, a, grounds, rules).mT
    if len(grounds) == 1 and grounds[0].of_stacks:
        return grounds[0].of_stacks(a, b, rules)[None]

    def from_angles(x: np.ndarray, y: np.ndarray) -> np.ndarray:
        angles = pair_angles(x, y, rules.pad)
        return np.stack([ground.of_angles(angles) for ground in grounds if ground.of_angles])

    # Products need k l values a pair, and formulas a few arrays of l.
    return in_tiles(from_angles, a.values, b.values, (a.values.shape[1] + 8) * b.values.shape[1])
