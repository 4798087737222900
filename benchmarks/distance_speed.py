"""Distances within large cohorts, beside a loop over SciPy and POT, and beside their limits."""

from timing import show, show_limit, timed  # isort: skip

import numpy as np
import ot
from scipy.linalg import subspace_angles

from gdm.metrics.grounds import GROUNDS
from gdm.metrics.tensor import distance_tensor

rng = np.random.default_rng(0)
DICTIONARIES = rng.standard_normal((2000, 5, 22, 80), dtype=np.float32)
LOOP = "SciPy and POT in a loop, from a sample"


def scipy_distance(A, B, of_angles):
    costs = np.array([[of_angles(subspace_angles(a.T, b.T)) for b in B] for a in A])
    return ot.emd2([], [], costs)


def loop_seconds(count, of_angles):
    first, *others = DICTIONARIES[:11].astype(float)
    each = timed(lambda: [scipy_distance(first, B, of_angles) for B in others]) / len(others)
    return each * count * (count - 1) / 2


def tensor_seconds(count, grounds):
    distance_tensor(DICTIONARIES[:8], grounds=grounds, metrics=["wasserstein"])
    cohort = DICTIONARIES[:count]
    return timed(lambda: distance_tensor(cohort, grounds=grounds, metrics=["wasserstein"]))


job = "Wasserstein-chordal, 2,000 dictionaries of 5 x 22 x 80"
ours = tensor_seconds(2000, ["chordal"])
show(job, ours, LOOP, loop_seconds(2000, lambda t: np.linalg.norm(np.sin(t))))
x, y = rng.random((2, 2000, 80 * 81 // 2))
show_limit(job, ours, "Its matrix product alone", timed(lambda: x @ y.T) * 10_000**2 / 2 / 2000**2)

geodesic = tensor_seconds(200, ["geodesic"])
show("Wasserstein-geodesic, 200 of them", geodesic, LOOP, loop_seconds(200, np.linalg.norm))
eight = [name for name, ground in GROUNDS.items() if ground.subspace and name != "martin"]
show_limit("All eight angle grounds, 200 of them", tensor_seconds(200, eight), "Geodesic", geodesic)
