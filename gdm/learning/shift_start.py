"""Starting atoms for shift-invariant learning."""

import numpy as np

from gdm.arrays import Items


def starting_windows(
    signals: Items, n_atoms: int, atom_length: int, rng: np.random.Generator
) -> np.ndarray:
    """Return up to `n_atoms` windows of the signals, (n, n_channels, atom_length), of any norm.

    They are centred on bursts of energy, in signals drawn at random.
    """
    drawn = rng.permutation(len(signals))[:n_atoms]
    each = -(-n_atoms // len(drawn))
    windows = [window for i in drawn for window in _bursts(signals[i], each, atom_length)]
    return np.array(windows)[rng.permutation(len(windows))[:n_atoms]]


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
