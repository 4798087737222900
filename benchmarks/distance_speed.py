"""Distances beside SciPy, POT and plain NumPy. Arguments choose parts: targets, grounds, sets.

The plain versions are batched and prepare each atom once, as a careful user would, but they check
nothing and lose accuracy near zero.
"""

import sys

from timing import show, timed  # isort: skip

import numpy as np
import ot
from scipy.linalg import subspace_angles
from scipy.optimize import linear_sum_assignment
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching
from scipy.spatial.distance import cdist

import gdm
from gdm.metrics import embeddings
from gdm.metrics.angles import Angles
from gdm.metrics.grounds import GROUNDS
from gdm.metrics.tensor import distance_tensor

rng = np.random.default_rng(0)


def random(*shape):
    return rng.standard_normal(shape, dtype=np.float32)


def compile_kernels():
    for n, m in [(5, 5), (12, 12), (5, 4)]:
        for metric in ("wasserstein", "hausdorff"):
            for ground in ("chordal", "geodesic"):
                gdm.distance(random(n, 3, 16), random(m, 3, 16), ground, metric)


def scipy_loop(A, B, of_angles):
    costs = np.array([[of_angles(subspace_angles(a.T, b.T)) for b in B] for a in A])
    return ot.emd2([], [], costs)


def targets():
    dictionaries = random(2000, 5, 22, 80)
    sample = dictionaries[:11].astype(float)

    def loop(count, of_angles):
        each = timed(lambda: [scipy_loop(sample[0], B, of_angles) for B in sample[1:]]) / 10
        return each * count * (count - 1) / 2

    job = "Wasserstein-chordal, 2,000 dictionaries of 5 x 22 x 80"
    ours = timed(lambda: gdm.pairwise_distances(dictionaries))
    show(job, ours, "SciPy and POT loop", loop(2000, lambda t: np.linalg.norm(np.sin(t))))
    x, y = rng.random((2, 2000, 80 * 81 // 2))
    show(job, ours, "its bare GEMM", timed(lambda: x @ y.T) * 10_000**2 / 2 / 2000**2)

    def tensor(grounds):
        return timed(
            lambda: distance_tensor(dictionaries[:200], grounds=grounds, metrics=["wasserstein"])
        )

    geodesic = tensor(["geodesic"])
    show("Wasserstein-geodesic, 200 of them", geodesic, "that loop", loop(200, np.linalg.norm))
    eight = [name for name, ground in GROUNDS.items() if ground.subspace and name != "martin"]
    show("All eight angle grounds, 200 of them", tensor(eight), "geodesic alone", geodesic)


def plain_ground(A, B, ground):
    A, B = (X / np.linalg.norm(X, axis=(1, 2), keepdims=True) for X in (1.0 * A, 1.0 * B))
    if GROUNDS[ground].subspace:
        A, B = (np.linalg.svd(X, full_matrices=False)[2] for X in (A, B))
    if ground in ("spatial", "frequency"):
        return cdist(*(getattr(embeddings, ground)(X) for X in (A, B)))
    if ground == "aligned":
        A, B = (np.fft.rfft(X, 2 * X.shape[2]) for X in (A, B))
        lagged = (np.fft.irfft(np.einsum("cf,bcf->bf", a, B.conj())) for a in A)
        return np.sqrt(abs(2 - 2 * np.array([abs(row).max(axis=1) for row in lagged])))
    if ground in ("frobenius", "unsigned"):
        products = A.reshape(len(A), -1) @ B.reshape(len(B), -1).T
        return np.sqrt(abs(2 - 2 * (abs(products) if ground == "unsigned" else products)))
    if ground == "chordal":
        return np.sqrt(abs(A.shape[1] - np.array([((a @ B.mT) ** 2).sum((1, 2)) for a in A])))
    values = np.array([np.linalg.svd(a @ B.mT, compute_uv=False) for a in A])
    if ground == "procrustes":
        return np.sqrt(abs(2 - 2 * values.sum(axis=2)))
    cosines = np.moveaxis(values.clip(max=1), 2, 0)
    return GROUNDS[ground].of_angles(Angles(np.sqrt(1 - cosines**2), cosines))


def grounds():
    distinct = ["geodesic", "chordal", "frobenius", "aligned", "procrustes", "spatial", "frequency"]
    sizes = [(2, 3, 16), (500, 1, 16), (100, 3, 1000), (135, 10, 20), (5, 22, 80), (16, 64, 128)]
    for size in [*sizes, (2, 306, 1000)]:
        for ground in GROUNDS if size == (5, 22, 80) else distinct:
            compare_atoms(size, ground)
    for size, ground in [((2000, 3, 16), "chordal"), ((2000, 3, 16), "unsigned")]:
        compare_atoms(size, ground)
    for ground in ("chordal", "geodesic", "unsigned"):
        ragged(ground)
    a, b = random(2, 22, 80).astype(float)
    ours, theirs = (
        timed(lambda: gdm.principal_angles(a, b)),
        timed(lambda: subspace_angles(a.T, b.T)),
    )
    show("`principal_angles`, 22 x 80", ours, "SciPy", theirs)


def compare_atoms(size, ground):
    A, B = random(2, *size).astype(float)
    ours = timed(lambda: gdm.atom_distances(A, B, ground))
    job = f"`atom_distances`, {ground}, {' x '.join(map(str, size))}"
    show(job, ours, "NumPy", timed(lambda: plain_ground(A, B, ground)))


def ragged(ground):
    """Atoms of 40 to 47 samples and ranks 4 to 8, against a loop over pairs and offsets."""
    A, B = ([random(8, 4 + i % 5) @ random(4 + i % 5, 40 + i) for i in range(8)] for _ in "AB")

    def slide(short, long):
        gap = long.shape[1] - short.shape[1]
        moved = np.stack([np.pad(short, [(0, 0), (t, gap - t)]) for t in range(gap + 1)])
        return plain_ground(moved, long[None], ground).min()

    theirs = timed(lambda: [slide(*sorted((a, b), key=np.size)) for a in A for b in B])
    ours = timed(lambda: gdm.atom_distances(A, B, ground))
    show(f"`atom_distances`, {ground}, 8 atoms of unequal ranks and lengths", ours, "NumPy", theirs)


def plain_metric(distances, metric, p, weights=None, other_weights=None):
    n, m = distances.shape
    if metric == "hausdorff":
        return max(distances.min(axis=0).max(), distances.min(axis=1).max())
    if p == np.inf:
        levels = np.sort(distances, axis=None)
        while len(levels) > 1:
            half = (len(levels) + 1) // 2
            matched = maximum_bipartite_matching(csr_array(distances <= levels[half - 1]))
            levels = levels[:half] if matched.min() >= 0 else levels[half:]
        return levels[0]
    costs = distances**p
    if n == m and weights is None:
        return costs[linear_sum_assignment(costs)].mean() ** (1 / max(p, 1))
    masses = ([], []) if weights is None else (weights, other_weights)
    return ot.emd2(*masses, costs, numItermax=10**8) ** (1 / max(p, 1))


def sets():
    choices = [("hausdorff", 1), *(("wasserstein", p) for p in (1, 0.5, 2, np.inf))]
    for n in (2, 135, 2000):
        for metric, p in choices:
            compare_sets(n, n, metric, p)
    for n, m in [(5, 960), (50, 40), (135, 100), (1000, 700)]:
        compare_sets(n, m, "wasserstein", 1)
    for n in (135, 2000):
        compare_sets(n, n, "wasserstein", 1, rng.dirichlet(np.ones(n), 2))
    for count, n in [(300, 5), (30, 30)]:
        for metric, p in choices:
            compare_cohort(count, n, metric, p, weighted=False)
        compare_cohort(count, n, "wasserstein", 1, weighted=True)
    true, learned = random(2, 135, 10, 20).astype(float)
    for rotations, ground in [(False, "unsigned"), (True, "procrustes")]:
        compare_recovery(true, true + 0.05 * learned, rotations, ground)


def compare_sets(n, m, metric, p, usage=(None, None)):
    A, B = random(n, 3, 16).astype(float), random(m, 3, 16).astype(float)
    weights = {"weights": usage[0], "other_weights": usage[1]}
    ours = timed(lambda: gdm.distance(A, B, metric=metric, p=p, **weights))
    theirs = timed(lambda: plain_metric(plain_ground(A, B, "chordal"), metric, p, **weights))
    job = f"`distance`, {metric}, p = {p}, {n} against {m} atoms of 3 x 16"
    show(job + ", usage weights" * (usage[0] is not None), ours, "NumPy, SciPy or POT", theirs)


def compare_cohort(count, n, metric, p, weighted):
    cohort = random(count, n, 8, 128).astype(float)
    usage = rng.dirichlet(np.ones(n), count) if weighted else None
    ours = timed(lambda: gdm.pairwise_distances(cohort, "frequency", metric, p, weights=usage))
    atoms = cohort.reshape(-1, 8, 128)
    points = embeddings.frequency(atoms).reshape(count, n, -1)

    def plain_row():
        for j in range(count):
            plain_metric(
                cdist(points[0], points[j]), metric, p, *(usage[[0, j]] if weighted else ())
            )

    theirs = timed(lambda: embeddings.frequency(atoms)) + timed(plain_row) * (count - 1) / 2
    job = f"`pairwise_distances`, frequency, {metric}, p = {p}, {count} dictionaries of {n} atoms"
    show(job + ", usage weights" * weighted, ours, "SciPy or POT", theirs)


def compare_recovery(true, learned, rotations, ground):
    def plain_scores():
        matrices = {
            name: plain_ground(true, learned, name)
            for name in {"chordal", "frobenius", "unsigned", ground}
        }
        for name in ("chordal", "frobenius", "unsigned"):
            plain_metric(matrices[name], "wasserstein", 1)
            plain_metric(matrices[name], "hausdorff", 1)

    ours = timed(lambda: gdm.recovery_scores(true, learned, rotations))
    job = f"135 x 10 x 20, rotations={rotations}"
    show(f"`recovery_scores`, {job}", ours, "NumPy and SciPy", timed(plain_scores))
    ours = timed(lambda: gdm.detection_rate(true, learned, rotations=rotations))
    theirs = timed(lambda: plain_ground(true, learned, ground).min(axis=1))
    show(f"`detection_rate`, {job}", ours, "NumPy", theirs)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (targets, grounds, sets)}
    compile_kernels()
    for name in sys.argv[1:] or parts:
        parts[name]()
