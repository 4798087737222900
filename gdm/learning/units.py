"""Signals rescaled so that learning does not depend on their units."""

import numpy as np

from gdm.arrays import Items, map_items

# Above this size, signals that need no conversion are used where they lie.
LARGEST_COPY_BYTES = 2**26


def in_own_units(signals: Items, dtype: type) -> tuple[Items, float]:
    """Return the signals as `dtype`, divided by their peak, and that divisor.

    Dividing in float64 gives the same float32 values whatever the units were, so a greedy learner
    takes the same path.
    """
    parts = signals if isinstance(signals, list) else [signals]
    peak = max(max(float(part.max()), -float(part.min())) for part in parts) or 1.0
    large = sum(part.nbytes for part in parts) > LARGEST_COPY_BYTES
    if large and parts[0].dtype == dtype and 1e-6 < peak < 1e6:
        return signals, 1.0

    def divided(part: np.ndarray) -> np.ndarray:
        return np.divide(part, peak, out=np.empty(part.shape, dtype), dtype=np.float64)

    return map_items(divided, signals), peak
