"""Scalp maps, for channels with 10-05 names."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.interpolate import RBFInterpolator
from scipy.spatial.distance import cdist

# The head's outline has radius 1. The picture is a square of SIDE pixels that reaches EXTENT.
EXTENT = 1.2
SIDE = 32

_FEWEST_ELECTRODES = 4
# The spline overshoots between electrodes, and the colours' ends are too dark to read.
_HEADROOM = 1.2
_OLD_NAMES = {"t3": "t7", "t4": "t8", "t5": "p7", "t6": "p8"}


@dataclass(frozen=True)
class Scalp:
    """The `positions` of the `channels` that have one, and each one's `weights` in each pixel.

    `opacity` fades pixels that are far from every electrode, where a map would be invented.
    """

    channels: np.ndarray
    positions: np.ndarray
    weights: np.ndarray
    opacity: np.ndarray

    def picture(self, values: np.ndarray) -> np.ndarray:
        """Interpolate one value a channel into (SIDE, SIDE) pixels, nose up."""
        return (self.weights @ values[self.channels]).reshape(SIDE, SIDE)


def find_scalp(channels: Sequence[str]) -> Scalp | None:
    """Place the channels by name. Returns None unless most of them, and four or more, are known."""
    known = _standard_positions()
    names = [str(name).lower().removeprefix("eeg").strip(" .-_") for name in channels]
    found = {_OLD_NAMES.get(name, name): index for index, name in enumerate(names)}
    found = {name: index for name, index in found.items() if name in known}
    if len(found) < max(_FEWEST_ELECTRODES, 0.75 * len(channels)):
        return None
    positions = np.array([known[name] for name in found])
    steps = np.linspace(-EXTENT, EXTENT, 2 * SIDE + 1)[1::2]
    pixels = np.stack(np.meshgrid(steps, -steps), axis=-1).reshape(-1, 2)
    spline = RBFInterpolator(
        positions, np.eye(len(found)), kernel="inverse_multiquadric", epsilon=2.5
    )
    gaps = cdist(positions, positions) + np.diag(np.full(len(found), np.inf))
    reach = max(0.4, np.median(gaps.min(axis=1)))
    near = np.clip(3 - 2 * cdist(pixels, positions).min(axis=1) / reach, 0, 1)
    edge = max(1, np.linalg.norm(positions, axis=1).max())
    inside = np.clip((edge - np.linalg.norm(pixels, axis=1)) * SIDE / (2 * EXTENT) + 0.5, 0, 1)
    return Scalp(
        np.array(list(found.values())), positions, spline(pixels) / _HEADROOM, near * inside
    )


@cache
def _standard_positions() -> dict[str, np.ndarray]:
    """Project the 10-05 system from above, so that Fpz, T7 and Oz lie just inside the outline."""
    from mne.channels import get_builtin_montages, make_standard_montage

    name = "spherical_1005" if "spherical_1005" in get_builtin_montages() else "standard_1005"
    points = make_standard_montage(name).get_positions()["ch_pos"]
    x, y, z = np.array(list(points.values())).T
    polar = np.arctan2(np.hypot(x, y), z)
    radius = np.minimum(0.85 * polar / polar[list(points).index("Oz")], EXTENT - 0.05)
    flat = radius * np.exp(1j * np.arctan2(y, x))
    return dict(zip(map(str.lower, points), np.column_stack([flat.real, flat.imag]), strict=True))
