"""Distances between atoms beside plain NumPy. Arguments choose parts: grounds, options, growth.

A row that one library call dominates on both sides is followed by that call alone.
"""

import itertools
import sys

from timing import show, show_limit, timed  # isort: skip

import numpy as np
from distance_peers import agreeing, label, plain_ground, random
from scipy.linalg import subspace_angles

import gdm
from gdm.metrics.grounds import GROUNDS

DISTINCT = ["geodesic", "chordal", "frobenius", "aligned", "procrustes", "spatial", "frequency"]
SHAPES = [(2, 3, 16), (500, 1, 16), (100, 3, 1000), (135, 10, 20), (16, 64, 128), (2, 306, 1000)]
USUAL = (5, 22, 80)


def show_agreeing(job, peer, ours, theirs):
    ours, theirs = map(timed, agreeing(ours, theirs))
    show(job, ours, peer, theirs)
    return ours, theirs


def compare_atoms(A, B, ground, **rules):
    options = "".join(f", {name}={value}" for name, value in rules.items())
    shapes = " against ".join(dict.fromkeys(label(X.shape) for X in (A, B)))
    job = f"`atom_distances`, {ground}, {shapes}{options}" + ", float32" * (A.dtype == np.float32)
    ours, theirs = show_agreeing(
        job,
        "NumPy",
        lambda: gdm.atom_distances(A, B, ground, **rules),
        lambda: plain_ground(A, B, ground, **rules),
    )
    if theirs < 2 * ours and A.size > 1000 and not rules:
        for name, work in library_calls(A, B, ground).items():
            show_limit(job, ours, f"{name} alone", timed(work))


def library_calls(A, B, ground):
    both = np.concatenate([A, B], dtype=float)
    if ground in ("frobenius", "unsigned"):
        x, y = both.reshape(2, len(A), -1)
        return {"Its matrix product": lambda: x @ y.T}
    if ground == "frequency":
        return {"Its FFT": lambda: np.fft.rfft(both)}
    if ground == "aligned":
        padded = np.concatenate([both, 0 * both], axis=2)
        cross = np.ones((len(B), A.shape[2] + 1), complex)
        return {"Its FFTs": lambda: (np.fft.rfft(padded), [np.fft.irfft(cross)[0, 0] for _ in A])}
    if ground == "spatial":
        return {
            "Its two Gram matrices and `eigh`": lambda: [
                np.linalg.eigh(both @ both.mT) for _ in "12"
            ]
        }
    if ground == "procrustes":
        return {"Its products and SVDs": lambda: np.linalg.svdvals(A[:, None] @ B.mT)}
    return {}


def grounds():
    for ground in GROUNDS:
        compare_atoms(*random(2, *USUAL), ground)
    for shape in SHAPES:
        for ground in DISTINCT:
            compare_atoms(*random(2, *shape), ground)
    for ground in DISTINCT:
        compare_atoms(*random(2, 24, 14, 250).astype(np.float32), ground)
    for ground in ("chordal", "unsigned"):
        compare_atoms(*random(2, 2000, 3, 16), ground)
    for shape in [(3, 16), (22, 80), (64, 500)]:
        compare_angles(*random(2, *shape))


def compare_angles(a, b):
    job = f"`principal_angles`, {label(a.shape)}"
    show_agreeing(
        job, "SciPy", lambda: gdm.principal_angles(a, b), lambda: subspace_angles(a.T, b.T)[::-1]
    )


def options():
    for ground in ("chordal", "geodesic", "spatial"):
        compare_atoms(*random(2, *USUAL), ground, rank=8)
        compare_atoms(*random(2, 30, 64, 128), ground, rank=12)
    for ground in ("chordal", "geodesic"):
        compare_atoms(random(20, 8, 64), random(30, 12, 64), ground, pad=True)
    for ground in ("chordal", "geodesic", "frobenius", "unsigned", "procrustes"):
        compare_atoms(*random(2, *USUAL), ground, shifts=True)
        compare_atoms(*random(2, 12, 3, 200), ground, shifts=True)
    for ground in ("chordal", "geodesic", "unsigned"):
        compare_ragged(ground)


def compare_ragged(ground):
    """Atoms of 40 to 47 samples and ranks 4 to 8, against a loop over pairs."""
    A, B = ([random(8, 4 + i % 5) @ random(4 + i % 5, 40 + i) for i in range(8)] for _ in "AB")

    def slide(short, long):
        gap = long.shape[1] - short.shape[1]
        moved = np.stack([np.pad(short, [(0, 0), (t, gap - t)]) for t in range(gap + 1)])
        return plain_ground(moved, long[None], ground).min()

    def narrowed(atoms):
        """Subspace grounds need no more rows than an atom's rank."""
        subspace = GROUNDS[ground].subspace
        return [atom[: np.linalg.matrix_rank(atom)] if subspace else atom for atom in atoms]

    def loop():
        pairs = itertools.product(narrowed(A), narrowed(B))
        return [slide(*sorted(pair, key=lambda atom: atom.shape[1])) for pair in pairs]

    show_agreeing(
        f"`atom_distances`, {ground}, 8 atoms of unequal ranks and lengths",
        "NumPy",
        lambda: gdm.atom_distances(A, B, ground).ravel(),
        loop,
    )


def growth():
    """Ten times the atoms on one side, the channels or the samples, beside the usual time."""
    for ground in DISTINCT:
        usual = random(2, 40, 6, 100)
        once = timed(lambda: gdm.atom_distances(*usual, ground))  # noqa: B023
        larger = {
            "atoms on one side": (random(400, 6, 100), usual[1]),
            "channels": random(2, 40, 60, 100),
            "samples": random(2, 40, 6, 1000),
        }
        for name, sides in larger.items():
            ours = timed(lambda: gdm.atom_distances(*sides, ground))  # noqa: B023
            job = f"`atom_distances`, {ground}, ten times the {name}"
            show_limit(job, ours, "40 x 6 x 100", once)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (grounds, options, growth)}
    for name in sys.argv[1:] or parts:
        parts[name]()
