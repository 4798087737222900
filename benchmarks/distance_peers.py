"""Distances in plain NumPy, SciPy and POT, for the ground and set benchmarks to time.

They are batched and prepare each atom once, as a careful user would, but they check nothing and
lose accuracy near zero.
"""

import sys
from pathlib import Path

import numpy as np
import ot
from scipy.optimize import linear_sum_assignment
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching
from scipy.spatial.distance import cdist

sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))
from plain_distances import ANGLE_FORMULAS, EMBEDDINGS, hausdorff

rng = np.random.default_rng(0)


def random(*shape):
    return rng.standard_normal(shape)


def label(shape):
    return " x ".join(f"{side:,}" for side in shape)


def plain_ground(A, B, ground, rank=None, pad=False, shifts=False):
    A, B = (np.asarray(X, float) for X in (A, B))
    if ground in EMBEDDINGS:
        return cdist(*(EMBEDDINGS[ground](X, rank) for X in (A, B)))
    if ground in ANGLE_FORMULAS:
        A, B = (np.linalg.svd(X, full_matrices=False)[2][:, :rank] for X in (A, B))
    else:
        A, B = (X / np.linalg.norm(X, axis=(1, 2), keepdims=True) for X in (A, B))
    if ground == "aligned" or (shifts and ground in ("frobenius", "unsigned")):
        return _by_correlation(A, B, signed=ground == "frobenius")
    if not shifts:
        return _in_place(A, B, ground, pad)
    n_times = A.shape[2]
    overlaps = [(A[..., t:], B[..., : n_times - t]) for t in range(n_times)]
    overlaps += [(A[..., : n_times - t], B[..., t:]) for t in range(1, n_times)]
    return np.min([_in_place(x, y, ground, pad) for x, y in overlaps], axis=0)


def _by_correlation(A, B, signed):
    A, B = (np.fft.rfft(X, 2 * X.shape[2]) for X in (A, B))
    B = B.conj()
    lagged = (np.fft.irfft(np.einsum("cf,bcf->bf", a, B)) for a in A)
    peaks = np.array([(row if signed else abs(row)).max(axis=1) for row in lagged])
    return np.sqrt(abs(2 - 2 * peaks))


def _in_place(A, B, ground, pad):
    if ground in ("frobenius", "unsigned"):
        products = A.reshape(len(A), -1) @ B.reshape(len(B), -1).T
        return np.sqrt(abs(2 - 2 * (abs(products) if ground == "unsigned" else products)))
    n_angles = (max if pad else min)(A.shape[1], B.shape[1])
    if ground == "chordal":
        return np.sqrt(abs(n_angles - np.array([((a @ B.mT) ** 2).sum((1, 2)) for a in A])))
    values = np.array([np.linalg.svd(a @ B.mT, compute_uv=False) for a in A])
    if ground == "procrustes":
        return np.sqrt(abs(2 - 2 * values.sum(axis=2)))
    if n_angles > values.shape[2]:
        values = np.pad(values, [(0, 0), (0, 0), (0, n_angles - values.shape[2])])
    return ANGLE_FORMULAS[ground](np.arccos(values.clip(max=1)))


def plain_metric(distances, metric, p, weights=None, other_weights=None):
    n, m = distances.shape
    if metric == "hausdorff":
        return hausdorff(distances)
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


def agreeing(ours, theirs):
    """Return the two jobs, having run each once and checked that they give the same values."""
    np.testing.assert_allclose(ours(), theirs(), rtol=0, atol=1e-6)
    return ours, theirs
