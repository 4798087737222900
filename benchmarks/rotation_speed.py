"""Rotation-invariant coding and learning beside NumPy's batched SVD and SciPy.

No other nDRI code is public, so the peer is the first paper's greedy pursuit in batched NumPy: it
registers every atom for each pick, and neither refits nor swaps. Its time is linear in the signals,
so it is measured on a few of them and scaled up. For a fit it counts 80 passes of coding alone.
"""

from functools import partial

from timing import seconds, show  # isort: skip

import numpy as np
from scipy.linalg import orthogonal_procrustes

import gdm

PEER = "NumPy, batched SVD"
PASSES = 80
# The peer is timed on about this many registrations for each pick.
PEER_REGISTRATIONS = 20_000
PROBLEMS = {
    "the paper's 2,000 signals": {},
    "200 signals, 20 atoms": {"n_signals": 200, "n_atoms": 20},
    "20,000 signals": {"n_signals": 20_000},
    "2 channels": {"n_channels": 2},
    "3 channels, sparsity 6": {"n_channels": 3, "sparsity": 6},
    "22 x 80, 20 atoms": {"n_channels": 22, "n_times": 80, "n_atoms": 20, "n_signals": 500},
    "3 x 50 at 151 shifts, 12 atoms": {
        "n_channels": 3,
        "n_times": 50,
        "max_shift": 150,
        "n_atoms": 12,
        "n_signals": 700,
    },
}


def plain_pursuit(signals: np.ndarray, atoms: np.ndarray, sparsity: int) -> np.ndarray:
    """Return the residual of matching pursuit with rotations, and shifts if there is room."""
    residual, rows = signals.copy(), np.arange(len(signals))
    windows = np.lib.stride_tricks.sliding_window_view(residual, atoms.shape[2], 2, writeable=True)
    for _ in range(sparsity):
        cross = np.einsum("icst,kdt->iskcd", windows, atoms, optimize=True)
        values = np.linalg.svdvals(cross).sum(axis=3).reshape(len(signals), -1)
        shift, atom = np.divmod(values.argmax(axis=1), len(atoms))
        left, _, right = np.linalg.svd(cross[rows, shift, atom])
        windows[rows, :, shift] -= values.max(axis=1)[:, None, None] * left @ right @ atoms[atom]
    return residual


def compare(name: str, settings: dict) -> None:
    signals, atoms = gdm.make_signals(0, rotated=True, **settings)
    sparsity, n_shifts = settings.get("sparsity", 3), settings.get("max_shift", 0) + 1
    few = signals[: PEER_REGISTRATIONS // (len(atoms) * n_shifts)]
    peer = seconds(partial(plain_pursuit, few, atoms, sparsity), 2, False) * len(signals) / len(few)
    encode = partial(gdm.sparse_encode, signals, atoms, sparsity, rotations=True)
    show(f"nDRI-OMP, {name}", seconds(encode, 1), PEER, peer)
    length = atoms.shape[2] if n_shifts > 1 else None
    learner = gdm.NDRIDLA(len(atoms), sparsity, length, random_state=0)
    fit = seconds(partial(learner.fit, signals), 1, warm_up=not settings)
    show(f"nDRI-DLA fit, {name}", fit, f"{PEER}, {PASSES} passes", PASSES * peer)


def compare_registration(n_channels: int) -> None:
    atoms, signals = np.random.default_rng(0).standard_normal((2, 2000, n_channels, 20))
    ours = seconds(lambda: gdm.register(atoms, signals), 3)
    peer = seconds(lambda: list(map(orthogonal_procrustes, atoms.mT, signals.mT)), 3)
    show(f"register, 2,000 pairs of {n_channels} x 20", ours, "SciPy, in a loop", peer)


if __name__ == "__main__":
    for name, settings in PROBLEMS.items():
        compare(name, settings)
    for n_channels in (3, 10):
        compare_registration(n_channels)
