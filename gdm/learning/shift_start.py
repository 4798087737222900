"""Starting atoms for shift-invariant learning. They are computed from the signals, not drawn."""

import numpy as np

from gdm.arrays import Items
from gdm.learning.rhythms import rhythm_windows

SIGNALS_PER_ATOM = 8
# This share of the strongest bursts is passed over: an atom that starts on an artefact stays there.
ARTEFACT_SHARE = 0.1
# Rhythms are held to this multiple of a burst's norm: starts that were all rhythm would be
# duplicates, and most would never be used.
RHYTHM_LIMIT = 2


def starting_windows(signals: Items, n_atoms: int, atom_length: int) -> np.ndarray:
    """Return up to `n_atoms` windows of the signals, (n, n_channels, atom_length), of any norm.

    Each is a strong burst of energy, to which the signals' sustained rhythms are added.
    """
    windows = _strong_bursts(signals, n_atoms, atom_length)
    rhythms = rhythm_windows(signals, len(windows), atom_length)
    limits = RHYTHM_LIMIT * np.linalg.norm(windows, axis=(1, 2), keepdims=True)
    norms = np.linalg.norm(rhythms, axis=(1, 2), keepdims=True)
    return windows + rhythms * np.divide(limits, norms, np.ones_like(norms), where=norms > limits)


def _strong_bursts(signals: Items, count: int, length: int) -> np.ndarray:
    """Return the strongest of the signals' bursts, after those that may be artefacts."""
    parts = np.array_split(np.arange(len(signals)), count)
    chosen = np.concatenate([part[:SIGNALS_PER_ATOM] for part in parts])
    each = -(-count // len(chosen))
    bursts = np.array([burst for i in chosen for burst in _bursts(signals[i], each, length)])
    energies = np.square(bursts).sum(axis=(1, 2))
    order = np.argsort(energies, kind="stable")[len(bursts) - np.count_nonzero(energies) :]
    skipped = min(int(ARTEFACT_SHARE * len(order)), max(0, len(order) - count))
    return bursts[order[: len(order) - skipped][-count:]]


def _bursts(signal: np.ndarray, count: int, length: int) -> list[np.ndarray]:
    """Return the strongest windows of one signal, at least half a length apart."""
    energy = np.square(signal).sum(axis=0, dtype=np.float64)
    # Two running sums make a window with sloping sides, which centres a burst shorter than itself.
    for width in (length // 4 + 1, length - length // 4):
        total = np.concatenate([[0], np.cumsum(energy)])
        energy = total[width:] - total[:-width]
    windows: list[np.ndarray] = []
    while len(windows) < count and energy[start := int(energy.argmax())] >= 0:
        windows.append(signal[:, start : start + length])
        energy[max(0, start - length // 2) : start + length // 2 + 1] = -1
    return windows
