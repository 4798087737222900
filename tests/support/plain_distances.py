"""Each ground and set metric written plainly in NumPy and SciPy: the oracle for the fast ones."""

from bisect import bisect_left
from functools import partial

import numpy as np
from scipy.optimize import linprog

norm = partial(np.linalg.norm, axis=-1)

# Each takes angles along the last axis.
ANGLE_FORMULAS = {
    "geodesic": norm,
    "chordal": lambda t: norm(np.sin(t)),
    "chordal_2norm": lambda t: np.sin(t.max(-1)),
    "projection": lambda t: norm(2 * np.sin(t / 2)),
    "projection_2norm": lambda t: 2 * np.sin(t.max(-1) / 2),
    "fubini_study": lambda t: np.arctan2(ANGLE_FORMULAS["binet_cauchy"](t), np.cos(t).prod(-1)),
    "spectral": lambda t: np.sin(t.min(-1)),
    "binet_cauchy": lambda t: np.sqrt(-np.expm1(-(ANGLE_FORMULAS["martin"](t) ** 2))),
    "martin": lambda t: np.sqrt(np.log1p(np.tan(t) ** 2).sum(-1)),
}


def spatial(atoms, rank=None):
    n_channels = atoms.shape[1]
    gram = atoms @ atoms.mT
    ridge = 1e-4 * np.trace(gram, axis1=1, axis2=2)[:, None, None] / n_channels * np.eye(n_channels)
    leverage = np.sum(atoms * (np.linalg.inv(gram + ridge) @ atoms), axis=1, keepdims=True)
    spectra = np.fft.rfft(atoms / np.sqrt(leverage + 0.3 * leverage.mean(axis=2, keepdims=True)))
    power = np.vecdot(spectra.mT, spectra.mT).real
    bins = np.arange(power.shape[1])
    mean_bin = np.maximum(power @ bins / power.sum(axis=1), 1)
    relative = np.clip(bins / mean_bin[:, None, None], 0.5, 2.5)
    rows, columns = np.triu_indices(n_channels)
    views = []
    for tilt in (-1.5, 0.5):
        view = np.ascontiguousarray(spectra * relative**tilt).view(float)
        values, vectors = np.linalg.eigh(view @ view.mT)
        values /= values.mean(axis=1, keepdims=True)
        floor = np.minimum(values[:, -min(rank or n_channels, n_channels), None], 1)
        logs = np.log(np.maximum(values, floor) + 1e-4)
        matrices = vectors * (logs - logs.mean(axis=1, keepdims=True))[:, None] @ vectors.mT
        views.append(matrices[:, rows, columns] * np.where(rows == columns, 1, 2**0.5))
    return np.hstack(views)


def frequency(atoms, rank=None):
    amplitude = np.linalg.norm(np.fft.rfft(atoms), axis=1)
    logs = np.log(np.maximum(amplitude, 1e-300))
    typical = np.exp(np.average(logs, axis=1, weights=amplitude, keepdims=True))
    odds = (amplitude / (1.5 * typical)) ** 8
    return np.hstack([half / norm(half, keepdims=True) for half in (amplitude, odds / (1 + odds))])


EMBEDDINGS = {"spatial": spatial, "frequency": frequency}


def orthogonal(rng, size):
    return np.linalg.qr(rng.normal(size=(size, size)))[0]


def atoms_at(angles, n_times, rng):
    """Two well-conditioned atoms whose spans meet at exactly these angles."""
    angles = np.asarray(angles)[:, None]
    first, second = np.split(orthogonal(rng, n_times)[: 2 * len(angles)], 2)
    spans = first, np.cos(angles) * first + np.sin(angles) * second
    scales = rng.uniform(1, 2, angles.shape)
    return [orthogonal(rng, len(angles)) @ (scales * span) for span in spans]


def basis(atom, rank=None):
    _, values, directions = np.linalg.svd(atom, full_matrices=False)
    return directions[values > 1e-6 * np.linalg.norm(values)][:rank]


def angles(a, b, rank=None, pad=False):
    small, large = sorted((basis(a, rank), basis(b, rank)), key=len)
    cosines = np.linalg.svd(small @ large.T, compute_uv=False)
    sines = np.linalg.svd(small - small @ large.T @ large, compute_uv=False)[::-1]
    return np.append(np.arctan2(sines, cosines), [np.pi / 2] * pad * (len(large) - len(small)))


def placed(atom, start, n_times):
    return np.pad(atom, [(0, 0), (start, n_times - start - atom.shape[1])])


def atom_distance(a, b, ground, rank=None, pad=False, shifts=False):
    units = [np.atleast_2d(np.asarray(atom, float)) for atom in (a, b)]
    a, b = sorted((atom / np.linalg.norm(atom) for atom in units), key=lambda atom: atom.shape[1])
    if ground in EMBEDDINGS:
        x, y = EMBEDDINGS[ground](np.stack([placed(a, 0, b.shape[1]), b]), rank)
        return np.linalg.norm(x - y)
    if shifts or ground == "aligned":
        b = np.pad(b, [(0, 0), (a.shape[1], a.shape[1])])
    starts = range(b.shape[1] - a.shape[1] + 1)
    return min(_in_place(placed(a, start, b.shape[1]), b, ground, rank, pad) for start in starts)


def _in_place(a, b, ground, rank, pad):
    if ground in ANGLE_FORMULAS:
        return ANGLE_FORMULAS[ground](angles(a, b, rank, pad))
    if ground == "procrustes":
        left, _, right = np.linalg.svd(a @ b.T)
        return np.linalg.norm(a - left @ right @ b)
    signs = {"frobenius": [1], "unsigned": [1, -1], "aligned": [1, -1]}[ground]
    return min(np.linalg.norm(a - sign * b) for sign in signs)


def atom_distances(A, B, ground, **rules):
    return np.array([[atom_distance(a, b, ground, **rules) for b in B] for a in A])


def hausdorff(distances):
    return max(distances.min(axis=0).max(), distances.min(axis=1).max())


def wasserstein(distances, p=1, weights=None, other_weights=None):
    """The linear programme itself. For p = ∞, the least level that no mass needs to exceed."""
    n, m = distances.shape
    sides = [(weights, n), (other_weights, m)]
    masses = [np.ones(size) if w is None else np.asarray(w, float) for w, size in sides]
    margins = np.vstack([np.kron(np.eye(n), np.ones(m)), np.kron(np.ones(n), np.eye(m))])
    totals = np.concatenate([mass / mass.sum() for mass in masses])

    def least(costs):
        return linprog(costs.ravel(), A_eq=margins, b_eq=totals).fun

    if p == np.inf:
        levels = np.unique(distances)
        return levels[bisect_left(levels, True, key=lambda top: least(distances > top) < 1e-9)]
    return least(distances**p) ** (1 / max(p, 1))
