"""Rotations among more channels than samples, found within the few directions that are used.

An item Z is Q·Z′, where Q is orthogonal and only the first few rows of Z′ are not zero. If r
registers U′ on Z′, then Q_Z·diag(r, ±I)·Q_Uᵀ registers U on Z.
"""

import numpy as np
from scipy.fft import dct


def is_wide(n_channels: int, n_times: int) -> bool:
    """Tell whether narrowing spares more than it costs."""
    return n_channels > 1.5 * n_times + 8


def narrowed(items: np.ndarray, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Return each item's Q, and the first `n_rows` of its Z′, which must be at least n_times."""
    axes, rows = np.linalg.qr(items, "complete")
    # Rows of exact zeros would hold a search by plane rotations at a saddle.
    mixer = dct(np.eye(n_rows, dtype=items.dtype), norm="ortho")
    axes[:, :, :n_rows] = axes[:, :, :n_rows] @ mixer.T
    return axes, mixer @ rows[:, :n_rows]


def widened(
    rotation: np.ndarray, signal_axes: np.ndarray, atom_axes: np.ndarray, reflections: bool
) -> np.ndarray:
    """Return rotations of all the channels. Any mirror can be undone in an unused direction."""
    size = rotation.shape[-1]
    turned = np.empty(rotation.shape[:-2] + signal_axes.shape[-2:], rotation.dtype)
    turned[..., :size], turned[..., size:] = (
        signal_axes[..., :size] @ rotation,
        signal_axes[..., size:],
    )
    if not reflections:
        turned[..., -1] *= np.sign(np.linalg.det(turned) * np.linalg.det(atom_axes))[..., None]
    return turned @ atom_axes.mT
