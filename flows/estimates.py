"""What a study will need, and refusing one that cannot be done."""

import math
import shutil
from collections.abc import Container, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from rich.filesize import decimal

from gdm import locations
from gdm.errors import InputError
from gdm.flows.compare import seconds_a_pair
from gdm.flows.comparison import Comparison
from gdm.flows.fits import Job, Recipe
from gdm.flows.tasks import Task, Workers
from gdm.flows.tiles import TILE_BYTES, tile_side
from gdm.flows.variant import VariantPlan
from gdm.metrics.subspaces import check_geometry

MAX_COMPARED = 200_000
# The libraries that a worker imports, and the copies of its signals that a learner may hold.
WORKER_BYTES = 400 * 10**6
SIGNAL_COPIES = 4
# The analysis holds one float32 matrix at a time, and a few arrays of its size.
ANALYSIS_BYTES_A_PAIR = 24


@dataclass(frozen=True)
class Estimate:
    tasks: int
    pairs: int
    memory: int
    """Bytes that the largest task needs."""
    disk: int
    """Bytes that the store grows by."""


def check_learners(variants: Sequence[VariantPlan], workers: Workers) -> None:
    """Raise InputError for settings under which every fit would fail."""
    # The workers have imported the learners already, which would take the driver a second.
    tasks = [
        Task(partial(_check_learners, v.recipes, v.signal_shape, _place(v)), stage="start")
        for v in variants
    ]
    [checked] = workers.start(tasks)
    checked()


def _check_learners(recipes: list[Recipe], signal_shape: tuple[int, int, int], place: str) -> None:
    try:
        for recipe in recipes:
            recipe.learner(0).check(*signal_shape[1:])
    except InputError as error:
        raise InputError(f"learn{place}: {error}") from None


def _place(variant: VariantPlan) -> str:
    return f" (where {variant.where})" if variant.where else ""


def estimate(variants: Sequence[VariantPlan], cached: Container[str], batches: int) -> Estimate:
    """Return the needs of variants that are still to be made, or refuse their comparison."""
    tasks, pairs, memory, disk = batches, 0, 0, 0
    for variant in variants:
        count, new = len(variant.keys), sum(key not in cached for key in variant.keys.values())
        comparison = Comparison(variant.study.compare, _rank(variant))
        planes, atom_bytes = len(comparison.planes), 4 * math.prod(variant.atom_shape)
        record_bytes = atom_bytes * (2 if variant.study.synthetic else 1) + 1000
        disk += (new + count) * record_bytes + 4 * planes * count**2
        memory = max(memory, 8 * SIGNAL_COPIES * math.prod(variant.signal_shape))
        tasks += 3
        if planes:
            _check_comparison(variant)
            seconds = seconds_a_pair(comparison, variant.atom_shape)
            sides = math.ceil(count / tile_side(count, seconds, atom_bytes, planes))
            tasks += math.comb(sides + 1, 2)
            pairs += math.comb(count, 2) - (math.comb(count - new, 2) if new else 0)
            memory = max(memory, min(4 * TILE_BYTES, 16 * count * (atom_bytes + planes * count)))
        if planes and variant.study.analysis.enabled and variant.study.recordings:
            memory = max(memory, ANALYSIS_BYTES_A_PAIR * count**2)
    return Estimate(tasks, pairs, WORKER_BYTES + memory if variants else 0, disk)


def check_fits(needs: Estimate, store: str, worker_memory: int | None) -> None:
    """Raise InputError, with the figure and the limit, if memory or disk is short."""
    if worker_memory and needs.memory > worker_memory:
        raise InputError(
            f"A task needs about {decimal(needs.memory)} of memory, and a worker has "
            f"{decimal(worker_memory)}. Raise `memory` or lower `workers` under [cluster]; for a "
            "very large cohort, set `enabled = false` under [analysis]."
        )
    if not locations.is_remote(store):
        folder = next(path for path in (Path(store), *Path(store).parents) if path.exists())
        if needs.disk > (free := shutil.disk_usage(folder).free):
            raise InputError(
                f"The results need about {decimal(needs.disk)} of disk space, and {folder} has "
                f"{decimal(free)} free."
            )


def count_fits(jobs: Sequence[Job]) -> int:
    return sum(not fit.halves for _, fits in jobs for fit in fits)


def _check_comparison(variant: VariantPlan) -> None:
    try:
        check_geometry(variant.study.compare.grounds, variant.atom_shape[2], _rank(variant))
    except InputError as error:
        raise InputError(f"compare.grounds{_place(variant)}: {error}") from None
    if (count := len(variant.keys)) > MAX_COMPARED:
        raise InputError(
            f"compare.grounds: {count:,} dictionaries would be compared, and the limit is "
            f"{MAX_COMPARED:,}. `grounds = []` skips the comparison."
        )


def _rank(variant: VariantPlan) -> int:
    """Return the highest rank that atoms could be compared at."""
    full = min(variant.atom_shape[1:])
    return min(variant.rank_limit or full, full)
