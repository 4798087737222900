"""Packings: lines or subspaces as far apart as possible (first paper, section 4.1)."""

import math
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from gdm.coding.encode import check_count
from gdm.errors import InputError
from gdm.frames.bounds import rankin_bound
from gdm.frames.crowding import GROUNDS
from gdm.frames.descent import relax
from gdm.frames.groups import random_group
from gdm.frames.orbits import Arrangement, Symmetry, complementary_pairs, symmetric_arrangement

MAX_VECTORS, MAX_DIM = 5000, 5000
# Beyond this dimension, the small groups that are tried leave too much freedom to help.
_MAX_SYMMETRIC_DIM = 32
_POOL = 8
_LEAST_STEPS = 40
# Stages of descent, as (sharpness, most steps). A start is dropped as soon as it cannot win.
Stages = tuple[tuple[int, int], ...]
_FIRST = tuple((sharpness, 300) for sharpness in range(2, 9))
_SCREEN = ((6, 30), (8, 60), (11, 100))
_SETTLE = ((7, 80), (9, 120), (11, 200))
_POLISH = ((9, 100), (11, 200), *((sharpness, 400) for sharpness in range(13, 30, 2)))


def pack(
    count: int,
    dim: int,
    rank: int = 1,
    random_state: Any = 0,
    *,
    ground: str = "chordal",
    effort: float = 1.0,
) -> np.ndarray:
    """Return `count` subspaces whose smallest distance is as large as a search can make it.

    With `rank=1` this is a Grassmannian frame: lines of least coherence. The search descends from
    random and from symmetric starts, and stops early if it meets the Rankin bound.

    Args:
        count: The number of subspaces.
        dim: The dimension of the space.
        rank: The dimension of each subspace.
        random_state: A seed or a NumPy generator.
        ground: "chordal", "spectral" or "fubini_study". For lines they agree.
        effort: Scales the search, which takes a few seconds at most at 1. It counts operations,
            so the result does not depend on the machine's load. At least one descent is finished.

    Returns:
        (count, rank, dim): each subspace as orthonormal rows.

    Raises:
        InputError: If `rank` exceeds `dim`, or half of it for "spectral", where every distance is
            then 0; or if `count` × `rank` or `dim` exceeds 5,000.
    """
    _check(count, dim, rank, ground, effort)
    rng = np.random.default_rng(random_state)
    if rank == dim:
        return np.tile(np.eye(dim), (count, 1, 1))
    if count * rank <= dim:
        return np.eye(count * rank, dim).reshape(count, rank, dim)
    if 2 * rank > dim:  # Complements meet at the same non-zero angles, and are cheaper.
        complements = pack(count, dim, dim - rank, rng, ground=ground, effort=effort)
        return np.linalg.svd(complements).Vh[:, dim - rank :].copy()
    search = _Search(count, dim, rank, ground if rank > 1 else "chordal", rng)
    search.run(effort * min(2.2, 0.03 * count * rank * (dim - rank)))
    return search.best.transpose(1, 0, 2).copy()


def _check(count: int, dim: int, rank: int, ground: str, effort: float) -> None:
    for name, value in {"count": count, "dim": dim, "rank": rank}.items():
        check_count(name, value)
    if ground not in GROUNDS:
        raise InputError(f"ground must be one of {', '.join(GROUNDS)}, not {ground!r}.")
    if rank > dim:
        raise InputError(f"Subspaces of rank {rank} do not fit in {dim} dimensions.")
    if ground == "spectral" and 2 * rank > dim:
        raise InputError(
            f"Subspaces of rank {rank} in {dim} dimensions always meet, so every spectral "
            "distance is 0. Use chordal or fubini_study."
        )
    if count * rank > MAX_VECTORS or dim > MAX_DIM:
        raise InputError(
            f"Packing is limited to {MAX_VECTORS:,} basis vectors in {MAX_DIM:,} dimensions, "
            f"not {count * rank:,} in {dim:,}."
        )
    if not isinstance(effort, Real) or not 0 <= float(effort) < math.inf:
        raise InputError(f"effort must be a finite number of at least 0, not {effort!r}.")


class _Entry(NamedTuple):
    closeness: float
    arrangement: Arrangement


class _Search:
    """Keeps a pool of good arrangements: adds new ones, shakes old ones, polishes the best."""

    def __init__(
        self, count: int, dim: int, rank: int, ground: str, rng: np.random.Generator
    ) -> None:
        self.count, self.dim, self.rank, self.rng = count, dim, rank, rng
        self.ground = GROUNDS.index(ground)
        least = rank - rankin_bound(count, dim, rank) ** 2
        self.bound = {"chordal": least, "spectral": least / rank, "fubini_study": 0}[ground]
        self.pool: list[_Entry] = []
        self.polished: set[float] = set()
        self.best = rng.standard_normal((rank, count, dim))
        self.closeness = math.inf
        self.spent = self.budget = 0.0  # Estimated seconds

    def run(self, budget: float) -> None:
        self.budget = budget
        first = Arrangement.plain(self.best)
        self._descend(first, _FIRST, math.inf, 1e-4)
        self._polish(first)
        self.pool = [_Entry(self.closeness, first)]
        while self.spent < budget and self.closeness > self.bound + 1e-8:
            entry = self.pool[int(self.rng.random() ** 2 * len(self.pool))]
            if self._exploring:
                self._explore()
                self._shake(entry)
            else:
                self._jiggle(entry.arrangement.bases())
                self._shake(_Entry(entry.closeness, self._released(entry.arrangement)))

    @property
    def _exploring(self) -> bool:
        """Whether symmetric starts are still tried. Those of lines pay early or not at all."""
        share = 0.15 if self.rank == 1 else 0.72
        return self.spent < share * self.budget and self.dim <= _MAX_SYMMETRIC_DIM

    def _explore(self) -> None:
        bar = self.pool[-1].closeness if len(self.pool) == _POOL else math.inf
        if self.dim == 2 * self.rank and self.rng.random() < 0.2:
            self._try(complementary_pairs(self.count, self.rank, self.rng), bar)
        for _ in range(4):
            group = random_group(self.rng)
            self._try_orbits((group, group.random_action(self.dim, self.rng)), bar)

    def _shake(self, entry: _Entry) -> None:
        """Draw new orbits of the same symmetry, then send one leader or all to random places."""
        start = entry.arrangement
        if start.symmetry is not None:
            for _ in range(2):
                self._try_orbits(start.symmetry, entry.closeness)
        start = start if start.n_free else self._released(start)
        for _ in range(min(4, len(start.members) // start.n_free)):
            n_moved = 1 if self.rng.random() < 0.6 else self.count
            self._try(start.redrawn(n_moved, self.rng), entry.closeness)

    def _jiggle(self, bases: np.ndarray) -> None:
        """Move every subspace by a part of the smallest distance, to find a jam close by."""
        distance = math.sqrt(max(self.rank - self.closeness, 0) / (self.rank * self.dim))
        noise = self.rng.normal(0, self.rng.uniform(0.2, 0.8) * distance, self.best.shape)
        self._try(Arrangement.plain(bases[:, : self.count] + noise), self.closeness, _SETTLE)

    def _try_orbits(self, symmetry: Symmetry, bar: float) -> None:
        self.spent += 2e-4
        start = symmetric_arrangement(symmetry, self.count, self.rank, self.rng)
        if start is not None:
            self._try(start, bar)

    def _try(self, start: Arrangement, bar: float, stages: Stages = ()) -> None:
        if self.spent > self.budget:
            return
        first = (2 + int(4 * self.rng.random()), 20)
        bar = max(bar, self.closeness)
        estimate = self._descend(start, stages or (first, *_SCREEN), bar, 1e-3)[1]
        if estimate >= bar:
            return
        admitted = self._admit(_Entry(estimate, start))
        # Without its symmetry, an arrangement that is a little behind may still win.
        promising = estimate < self.closeness * (1.002 if admitted else 1)
        if promising and (mark := round(math.log(estimate), 6)) not in self.polished:
            self.polished.add(mark)
            self._polish(self._released(start))

    def _admit(self, new: _Entry) -> bool:
        """Add an entry to the pool, with one of each closeness and, at first, of each symmetry."""
        alike = [
            old
            for old in self.pool
            if math.isclose(old.closeness, new.closeness, rel_tol=1e-5)
            or (self._exploring and old.arrangement.symmetry is new.arrangement.symmetry)
        ]
        if any(old.closeness <= new.closeness * (1 + 1e-6) for old in alike):
            return False
        others = [old for old in self.pool if not any(old is each for each in alike)]
        self.pool = sorted([*others, new], key=lambda entry: entry.closeness)[:_POOL]
        return True

    def _polish(self, plain: Arrangement) -> None:
        closeness = self._descend(plain, _POLISH, self.closeness - 1e-8, 1e-5)[0]
        if closeness < self.closeness:
            self.closeness, self.best = closeness, plain.leaders

    def _released(self, arrangement: Arrangement) -> Arrangement:
        """Lift the symmetry, with a nudge so that descent can leave it, and drop any surplus."""
        bases = arrangement.bases()[:, : self.count]
        return Arrangement.plain(bases + 1e-4 * self.rng.standard_normal(bases.shape))

    def _descend(
        self, start: Arrangement, stages: Stages, bar: float, tol: float
    ) -> tuple[float, float]:
        """Move `start` in place. Return its largest closeness, and an estimate of its final one."""
        arrays = start.leaders, start.action, start.members
        step_seconds = self._step_seconds(start.leaders.shape[1])
        affordable = max(int(self.budget / 10 / step_seconds), _LEAST_STEPS)
        for sharpness, most_steps in stages:
            max_steps = min(most_steps, affordable)
            largest, estimate, steps = relax(
                *arrays, self.ground, sharpness, max_steps, tol / 2**sharpness
            )
            self.spent += 2e-5 + steps * step_seconds
            if estimate > bar:
                break
        return largest, estimate

    def _step_seconds(self, n_leaders: int) -> float:
        per_pair = 2 + self.rank**2 * (0.1 * (self.dim + 8) + 10 * self.rank * bool(self.ground))
        values = self.rank * self.dim * (12 * n_leaders + self.count)
        return 1e-9 * (1500 + n_leaders * self.count * per_pair + values)
