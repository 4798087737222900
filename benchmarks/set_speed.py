"""Set metrics and recovery scores beside NumPy, SciPy and POT. Parts: pairs, cohorts, recovery."""

import sys
from functools import partial

from timing import show, show_limit, timed  # isort: skip

import numpy as np
import ot
from distance_peers import EMBEDDINGS, agreeing, label, plain_ground, plain_metric, random, rng
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

import gdm

CHOICES = [("hausdorff", 1), *(("wasserstein", p) for p in (1, 0.5, 2, np.inf))]
PEER = "NumPy, SciPy or POT"


def pairs():
    for n in (2, 20, 200, 2000):
        for metric, p in CHOICES:
            compare_pair(n, n, metric, p)
    for n, m in [(5, 3), (5, 960), (50, 40), (135, 100), (1000, 700)]:
        compare_pair(n, m, "wasserstein", 1)
    for n in (5, 20, 200, 2000):
        compare_pair(n, n, "wasserstein", 1, rng.dirichlet(np.ones(n), 2))
    for n, m in [(5, 5), (135, 135), (135, 100), (1350, 1350)]:
        compare_match(n, m)


def compare_pair(n, m, metric, p, usage=(None, None)):
    A, B = random(n, 3, 16), random(m, 3, 16)
    weights = {"weights": usage[0], "other_weights": usage[1]}
    ours, theirs = agreeing(
        lambda: gdm.distance(A, B, metric=metric, p=p, **weights),
        lambda: plain_metric(plain_ground(A, B, "chordal"), metric, p, **weights),
    )
    job = f"`distance`, {metric}, p = {p}, {n:,} against {m:,} atoms of 3 x 16"
    show(job + ", usage weights" * (usage[0] is not None), timed(ours), PEER, timed(theirs))


def compare_match(n, m):
    A, B = random(n, 3, 16), random(m, 3, 16)

    def plain_moves():
        costs = plain_ground(A, B, "chordal")
        if n == m:
            return costs[linear_sum_assignment(costs)].mean()
        plan = ot.emd([], [], costs)
        moves = plan.nonzero()
        return costs[moves] @ plan[moves]

    ours, theirs = agreeing(lambda: gdm.match(A, B).distance, plain_moves)
    show(f"`match`, {n:,} against {m:,} atoms of 3 x 16", timed(ours), PEER, timed(theirs))


def cohorts():
    for count, n in [(300, 5), (30, 30)]:
        for metric, p in CHOICES:
            compare_cohort(count, n, "frequency", metric, p)
        compare_cohort(count, n, "frequency", "wasserstein", 1, rng.dirichlet(np.ones(n), count))
    for count in (10, 100, 1000):
        compare_cohort(count, 5, "spatial", "wasserstein", 1)


def compare_cohort(count, n, ground, metric, p, usage=None):
    cohort = random(count, n, 8, 128)
    ours = timed(lambda: gdm.pairwise_distances(cohort, ground, metric, p, weights=usage))
    atoms, embed = cohort.reshape(-1, 8, 128), EMBEDDINGS[ground]
    points = embed(atoms).reshape(count, n, -1)

    def plain_row():
        for j in range(1, count):
            weights = () if usage is None else usage[[0, j]]
            plain_metric(cdist(points[0], points[j]), metric, p, *weights)

    theirs = timed(lambda: embed(atoms)) + timed(plain_row) * count / 2
    job = f"`pairwise_distances`, {ground}, {metric}, p = {p}, {count:,} dictionaries of {n} atoms"
    show(job + ", usage weights" * (usage is not None), ours, f"{PEER}, from one row", theirs)


def recovery():
    for shape in [(5, 22, 80), (135, 10, 20), (1350, 10, 20)]:
        true = random(*shape)
        learned = true + 0.14 * random(*shape)
        compare_recovery(true, learned, "unsigned")
        if shape[0] < 1000:
            compare_recovery(true, learned, "procrustes", rotations=True)
            compare_recovery(true, learned, "unsigned", shifts=True)


def compare_recovery(true, learned, ground, **options):
    shifts = options.get("shifts", False)
    job = ", ".join([label(true.shape), *(f"{name}=True" for name in options)])

    def detected(axes):
        errors = plain_ground(true, learned, ground, shifts=shifts)
        return [100 * np.mean(errors.min(axis) <= 0.02**0.5) for axis in axes]

    def plain_scores():
        for name in {"chordal", "frobenius", "unsigned", ground}:
            matrix = plain_ground(true, learned, name, shifts=shifts)
            if name != "procrustes":
                plain_metric(matrix, "wasserstein", 1), plain_metric(matrix, "hausdorff", 1)

    for function, axes in [(gdm.detection_rate, [1]), (gdm.precision_recall, [0, 1])]:
        jobs = agreeing(partial(function, true, learned, **options), partial(detected, axes))
        ours, theirs = map(timed, jobs)
        show(f"`{function.__name__}`, {job}", ours, "NumPy", theirs)
    if not options:
        x, y = true.reshape(len(true), -1), learned.reshape(len(true), -1)
        show_limit(
            f"`precision_recall`, {job}", ours, "Its matrix product alone", timed(lambda: x @ y.T)
        )
    ours = timed(lambda: gdm.recovery_scores(true, learned, **options))
    show(f"`recovery_scores`, {job}", ours, "NumPy and SciPy", timed(plain_scores))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (pairs, cohorts, recovery)}
    for name in sys.argv[1:] or parts:
        parts[name]()
