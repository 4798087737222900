"""Frames, sensing and packing. Usage: python benchmarks/frames_speed.py [NAME...]"""

from races import bound, close, growth, race  # isort: skip

import itertools
import math
from functools import partial

import numpy as np
import spams
from scipy import linalg, optimize

from gdm import frames

rng = np.random.default_rng(0)


def unit(rows):
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def correlations(rows):
    rows = unit(rows)
    return np.abs(rows @ rows.T)


def plain_coherence(rows):
    products = correlations(rows)
    np.fill_diagonal(products, 0)
    return products.max()


def plain_equiangular(rows):
    return np.ptp(correlations(rows)[np.tri(len(rows), k=-1, dtype=bool)]) <= 1e-6


def plain_gershgorin(rows, sparsity):
    energy = np.vecdot(rows, rows)
    return np.abs(energy - 1).max() + (sparsity - 1) * plain_coherence(rows) * energy.max()


def plain_isometry(rows, sparsity):
    sets = np.array(list(itertools.combinations(range(len(rows)), sparsity)))
    return np.abs(np.linalg.eigvalsh((rows @ rows.T)[sets[:, :, None], sets[:, None]]) - 1).max()


def highs(rows, signals):
    costs, columns = np.ones(2 * len(rows)), np.hstack([rows.T, -rows.T])
    solve = partial(optimize.linprog, costs, A_eq=columns, options={"presolve": False})
    return [np.subtract(*solve(b_eq=signal).x.reshape(2, -1)) for signal in signals]


def homotopy(rows, signals, noise):
    columns, signals = np.asfortranarray(rows.T), np.asfortranarray(signals.T)
    options = {"lambda1": max(noise**2, 1e-13), "mode": 1, "numThreads": 1}
    return spams.lasso(signals, D=columns, **options).toarray().T


def alternating_projection(count, dim, passes=1000):
    """Tropp's: clip the correlations at the Welch bound, and return to the right rank, in turn."""
    rows, most = unit(rng.normal(size=(count, dim))), frames.welch_bound(count, dim)
    for _ in range(passes):
        gram = np.clip(rows @ rows.T, -most, most)
        np.fill_diagonal(gram, 1)
        values, vectors = np.linalg.eigh(gram)
        rows, before = unit(vectors[:, -dim:] * np.sqrt(values[-dim:])), rows
        if np.abs(rows @ rows.T - before @ before.T).max() < 1e-6:
            break
    return rows


def measures(count, dim):
    rows, size = unit(rng.normal(size=(count, dim))), f"{count:,} x {dim}"
    peers = {
        "coherence": plain_coherence,
        "is_equiangular": plain_equiangular,
    }
    for name, plain in peers.items():
        ours = partial(getattr(frames, name), rows)
        race(f"`{name}`, {size}", ours, {"NumPy": partial(plain, rows)})
    race(
        f"`gershgorin_bound`, {size}",
        lambda: frames.gershgorin_bound(rows, 3),
        {"NumPy": lambda: plain_gershgorin(rows, 3)},
    )
    values = "its singular values", partial(np.linalg.svd, rows, compute_uv=False)
    calls = {
        "analysis_operator": ("a copy", rows.copy),
        "synthesis_operator": ("a copy", rows.copy),
        "redundancy": ("a search for NaN", lambda: np.isfinite(rows).all()),
        "frame_operator": ("its product", lambda: rows.T @ rows),
        "frame_bounds": values,
        "is_tight": values,
        "is_parseval": values,
        "canonical_dual": ("NumPy's pseudo-inverse", partial(np.linalg.pinv, rows)),
    }
    for name, call in calls.items():
        bound(f"`{name}`, {size}", partial(getattr(frames, name), rows), *call)


def constructions(dim):
    square = rng.normal(size=(2 * dim, 2 * dim))
    calls = {
        "simplex_frame": ("SciPy's Helmert matrix", partial(linalg.helmert, dim + 1)),
        "paley_frame": ("its eigenvectors", partial(np.linalg.eigh, square + square.T)),
    }
    for name, call in calls.items():
        bound(f"`{name}`, {dim} dimensions", partial(getattr(frames, name), dim), *call)


def isometry(count, dim, sparsity):
    rows = unit(rng.normal(size=(count, dim)))
    race(
        f"`restricted_isometry_constant`, {sparsity} of {count} x {dim}",
        lambda: frames.restricted_isometry_constant(rows, sparsity),
        {"NumPy": lambda: plain_isometry(rows, sparsity)},
    )


def recovery(count, dim, sparsity, n_signals):
    rows = unit(rng.normal(size=(count, dim)))
    codes = rng.normal(size=(n_signals, count)) * (np.arange(count) < sparsity)
    signals, size = codes @ rows, f"{n_signals} x {sparsity} of {count:,} x {dim}"
    peers = {"SPAMS": lambda: homotopy(rows, signals, 0)}
    if count < 1000:
        peers["HiGHS"] = lambda: highs(rows, signals)
    agree = partial(np.allclose, atol=1e-4)
    race(f"`l1_recover`, {size}", lambda: frames.l1_recover(rows, signals), peers, agree)
    noisy = signals + 0.05 * unit(rng.normal(size=signals.shape))
    race(
        f"`l1_recover` with noise, {size}",
        lambda: frames.l1_recover(rows, noisy, 0.05),
        {"SPAMS": lambda: homotopy(rows, noisy, 0.05)},
        close,
    )


def packing(count, dim):
    race(
        f"`pack`, one descent, {count} lines in {dim} dimensions, to no more coherence",
        lambda: frames.pack(count, dim, effort=0),
        {"Alternating projection": lambda: alternating_projection(count, dim)},
        lambda ours, theirs: frames.coherence(ours) <= plain_coherence(theirs) + 1e-6,
    )


if __name__ == "__main__":
    for work, shapes in {
        measures: ((10, 4), (135, 100), (2000, 600)),
        constructions: ((3,), (31,), (301,)),
        isometry: ((10, 5, 2), (30, 12, 3), (40, 20, 5)),
        recovery: ((20, 10, 2, 1), (200, 60, 8, 1), (200, 60, 8, 50), (2000, 500, 60, 1)),
        packing: ((7, 3), (30, 8), (200, 30)),
    }.items():
        for shape in shapes:
            work(*shape)
    shapes = (5, 3, 1), (16, 6, 2), (160, 20, 3)
    growth("`pack`, the whole search", {f"{s}": partial(frames.pack, *s) for s in shapes})
    for name in ("welch_bound", "rankin_bound"):
        bound(f"`{name}`", partial(getattr(frames, name), 30, 8), "a root", lambda: math.sqrt(2))
