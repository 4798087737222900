"""Signals rescaled so that learning does not depend on their units."""

import math

import numpy as np
from numpy.typing import DTypeLike

from gdm.arrays import Items, as_signals, map_items

# Above this size, training signals that need no conversion are used where they lie.
LARGEST_COPY_BYTES = 2**22
# That needs a mean square in this range, so that no product leaves the range of float32.
SAFE_POWER = (1e-12, 1e8)


def in_own_units(signals: Items, dtype: DTypeLike, training: bool = True) -> tuple[Items, float]:
    """Return the signals as `dtype`, divided by their peak, and that divisor.

    Dividing before rounding gives the same float32 values whatever the units were, so a greedy
    learner takes the same path. Signals that are only to be coded are left alone if that is safe.
    An array that holds NaN or infinity raises `InputError`.
    """
    parts = signals if isinstance(signals, list) else [signals]
    size, given = sum(part.size for part in parts), parts[0].dtype
    if given == dtype and (not training or size * given.itemsize > LARGEST_COPY_BYTES):
        power = sum(float(np.vdot(part, part)) for part in parts) / size
        if SAFE_POWER[0] < power < SAFE_POWER[1]:
            return signals, 1.0
    peak = max(max(float(part.max()), -float(part.min())) for part in parts) or 1.0
    if not math.isfinite(peak):
        as_signals(signals)  # Says where.
    widest = np.promote_types(given, dtype)

    def divided(part: np.ndarray) -> np.ndarray:
        return np.divide(part, peak, out=np.empty(part.shape, dtype), dtype=widest)

    return map_items(divided, signals), peak
