"""Rotation-invariant coding, decoding and registration beside NumPy's batched SVD and SciPy.

No other nDRI code is public, so the peer is the first paper's greedy pursuit in batched NumPy: it
registers every atom for each pick, and neither refits nor swaps. Its time is linear in the signals,
so it is measured on a few of them and scaled up.
"""

from timing import show, timed  # isort: skip

from functools import partial

import numpy as np
from races import bound, race, unchecked
from scipy.linalg import orthogonal_procrustes

import gdm

# The peer is timed on about this many entries of cross products for each pick.
PEER_ENTRIES = 500_000
# signals, channels, samples in an atom, atoms, sparsity, largest shift, SNR in dB
PROBLEMS = [
    (2000, 10, 20, 135, 3, 0, np.inf),
    (20_000, 10, 20, 135, 3, 0, 20),
    (200, 10, 20, 20, 3, 0, 20),
    (1, 10, 20, 135, 3, 0, 20),
    (2000, 2, 20, 135, 3, 0, 20),
    (2000, 3, 20, 135, 6, 0, 20),
    (1000, 3, 16, 2, 1, 0, 20),
    (100, 3, 100, 2000, 5, 0, 20),
    (100, 3, 200, 135, 20, 0, 20),
    (16, 3, 400, 135, 50, 0, 20),
    (100, 3, 1000, 20, 3, 0, 20),
    (500, 22, 80, 20, 3, 0, np.inf),
    (500, 22, 80, 20, 3, 0, 20),
    (32, 64, 100, 20, 3, 0, 20),
    (16, 306, 32, 5, 2, 0, 20),
    (700, 3, 50, 12, 3, 150, 20),
    (16, 22, 80, 5, 2, 200, 20),
    (1, 3, 32, 5, 5, 10_000, 20),
]
# pairs, channels, samples
PAIRS = [
    (1, 3, 20),
    (2000, 3, 20),
    (2000, 10, 20),
    (20_000, 10, 20),
    (200, 22, 80),
    (50, 64, 1000),
    (5, 306, 32),
]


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


def same(ours, theirs):
    return np.allclose(ours, theirs, atol=1e-4)


def plain_decode(code, atoms):
    turned = (code.coefficient[..., None, None] * code.rotation) @ atoms[code.atom]
    return turned.sum(axis=1)


def coding(count, n_channels, n_times, n_atoms, sparsity, max_shift, snr_db):
    sizes = {"n_signals": count, "n_channels": n_channels, "n_times": n_times, "n_atoms": n_atoms}
    signals, atoms = gdm.make_signals(
        0,
        rotated=True,
        sparsity=sparsity,
        max_shift=max_shift,
        snr_db=snr_db,
        **sizes,
    )
    job = (
        f"{count:,} x {n_channels} x {signals.shape[2]:,} on {n_atoms:,} turned atoms of "
        f"{n_times:,}, sparsity {sparsity}, {'no noise' if snr_db == np.inf else f'{snr_db} dB'}"
    )
    few = signals[
        : 1 + PEER_ENTRIES // (n_atoms * (max_shift + 1) * n_channels * max(n_channels, 10))
    ]
    peer = timed(partial(plain_pursuit, few, atoms, sparsity)) * count / len(few)
    encode = partial(gdm.sparse_encode, signals, atoms, sparsity, rotations=True)
    show(f"Code {job}", timed(encode), "NumPy's batched SVD, from a sample", peer)
    if not max_shift and count < 20_000:
        code = encode()
        peers = {"NumPy": partial(plain_decode, code, atoms)}
        race(f"Decode {job}", partial(gdm.sparse_decode, code, atoms), peers, same)


def registration(count, n_channels, n_times):
    atoms, signals = np.random.default_rng(0).standard_normal((2, count, n_channels, n_times))
    job = f"Register {count:,} x {n_channels} x {n_times:,}"
    ours = partial(gdm.register, atoms, signals)
    peers = {"SciPy, in a loop": lambda: list(map(orthogonal_procrustes, atoms.mT, signals.mT))}
    race(job, ours, peers, unchecked)
    bound(job, ours, "NumPy's batched SVD", lambda: np.linalg.svd(signals @ atoms.mT))


if __name__ == "__main__":
    ones = np.ones((2, 2, 4))
    gdm.sparse_decode(gdm.sparse_encode(ones, ones, 2, rotations=True), ones)
    for problem in PROBLEMS:
        coding(*problem)
    for pairs in PAIRS:
        registration(*pairs)
