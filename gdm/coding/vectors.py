"""The innermost loops, written so that they vectorise."""

import numpy as np

from gdm.compiled import FAST_MATH, kernel


@kernel(fastmath=FAST_MATH, forceinline=True)
def add_scaled(target: np.ndarray, source: np.ndarray, factor: float) -> None:
    """Add `factor` × `source` to the start of `target`."""
    for i in range(len(source)):
        target[i] += factor * source[i]


@kernel(forceinline=True)
def copy(target: np.ndarray, source: np.ndarray) -> None:
    """Copy `source` to the start of `target`, without the temporary of a slice assignment."""
    for i in range(len(source)):
        target[i] = source[i]


# A maximum vectorises only where NaN is ruled out, as it is by the checks on input.
@kernel(fastmath=True, forceinline=True)
def peak(values: np.ndarray) -> float:
    """Return the largest absolute value, or 0 if there is none."""
    largest = values.dtype.type(0)
    for i in range(len(values)):
        size = abs(values[i])
        largest = size if size > largest else largest
    return largest


@kernel(fastmath=True, forceinline=True)
def find(values: np.ndarray, size: float) -> int:
    """Return the first index whose absolute value is `size`."""
    last = np.int32(len(values) - 1)
    first = last
    for i in range(len(values)):
        index = np.int32(i) if abs(values[i]) == size else last
        first = min(first, index)
    return first
