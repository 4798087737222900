"""The innermost loops, written so that they vectorise."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending

from gdm.compiled import FAST_MATH, kernel

intrinsic: Any = extending.intrinsic  # Its stubs count the typing context among the arguments.


@kernel(fastmath=FAST_MATH, forceinline=True)
def add_scaled(target: np.ndarray, source: np.ndarray, factor: float) -> None:
    """Add `factor` × `source` to the start of `target`."""
    for i in range(len(source)):
        target[i] += factor * source[i]


@kernel(fastmath=FAST_MATH, forceinline=True)
def subtract_rows(
    target: np.ndarray, matrix: np.ndarray, rows: np.ndarray, weights: np.ndarray, count: int
) -> None:
    """Subtract Σ weights[j] × matrix[rows[j]] over j < `count`, four at a time to spare stores."""
    real, last = target.dtype.type, count - 1
    for j in range(0, count, 4):
        k, m, n = min(j + 1, last), min(j + 2, last), min(j + 3, last)
        a, b, c, d = np.uintp(rows[j]), np.uintp(rows[k]), np.uintp(rows[m]), np.uintp(rows[n])
        p, q = real(weights[j]), real(weights[k] * (k > j))
        r, s = real(weights[m] * (m > k)), real(weights[n] * (n > m))
        for t in range(np.uintp(len(target))):
            target[t] -= p * matrix[a, t] + q * matrix[b, t] + r * matrix[c, t] + s * matrix[d, t]


@kernel(forceinline=True)
def copy(target: np.ndarray, source: np.ndarray) -> None:
    """Copy `source` to the start of `target`, without the temporary of a slice assignment."""
    for i in range(len(source)):
        target[i] = source[i]


@intrinsic
def larger(_: Any, a: Any, b: Any) -> Any:
    """max(a, b) of floats that are not NaN. A loop over numba's own `max` does not vectorise."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = values[0].type
        maximum = builder.module.declare_intrinsic(
            "llvm.maxnum", [kind], ir.FunctionType(kind, [kind, kind])
        )
        return builder.call(maximum, values, fastmath=("nnan", "nsz"))

    return a(a, a), build


@kernel(forceinline=True)
def peak(values: np.ndarray) -> float:
    """Return the largest absolute value, or 0 if there is none."""
    largest = values.dtype.type(0)
    for i in range(len(values)):
        largest = larger(largest, abs(values[i]))
    return largest


@kernel(forceinline=True)
def find(values: np.ndarray, size: float) -> int:
    """Return the first index whose absolute value is `size`."""
    last = np.int32(len(values) - 1)
    first = last
    for i in range(len(values)):
        index = np.int32(i) if abs(values[i]) == size else last
        first = min(first, index)
    return int(first)
