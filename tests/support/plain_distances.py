"""Each ground and set metric written plainly in NumPy and SciPy: the oracle for the fast ones."""

from bisect import bisect_left

import numpy as np
from scipy.optimize import linprog

from gdm.metrics import embeddings

ANGLE_FORMULAS = {
    "geodesic": np.linalg.norm,
    "chordal": lambda t: np.linalg.norm(np.sin(t)),
    "chordal_2norm": lambda t: np.sin(t.max()),
    "projection": lambda t: np.linalg.norm(2 * np.sin(t / 2)),
    "projection_2norm": lambda t: 2 * np.sin(t.max() / 2),
    "fubini_study": lambda t: np.arctan2(ANGLE_FORMULAS["binet_cauchy"](t), np.prod(np.cos(t))),
    "spectral": lambda t: np.sin(t.min()),
    "binet_cauchy": lambda t: np.sqrt(-np.expm1(-(ANGLE_FORMULAS["martin"](t) ** 2))),
    "martin": lambda t: np.sqrt(np.log1p(np.tan(t) ** 2).sum()),
}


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
    if ground in ("spatial", "frequency"):
        arguments = [rank] if ground == "spatial" else []
        x, y = getattr(embeddings, ground)(np.stack([placed(a, 0, b.shape[1]), b]), *arguments)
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
