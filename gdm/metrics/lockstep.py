"""What the solvers that work on 16 small matrices at a time have in common."""

from typing import Any

import numpy as np

from gdm.coding.lanes import WIDTH, if_above, magnitude, spread64, sqrt
from gdm.compiled import kernel

# The matrices have norms of at most 1, so this is absolute: anything smaller counts as zero.
FLOOR = 1e-30
MAX_SWEEPS = 40


@kernel
def converged(band: np.ndarray, last: int, tolerance: float) -> bool:
    """Tell whether, in every lane, the entry of band[1] that ties `last` to the rest is small."""
    small = True
    for lane in range(WIDTH):
        small &= abs(band[1, last - 1, lane]) < tolerance
    return small


@kernel
def reflector(first: Any, energy: Any) -> Any:
    """For a vector x, return ‖x‖, v[0] and s such that I − s v vᵀ clears x[1:] = v[1:]."""
    zero, norm = spread64(0), sqrt(energy)
    head = if_above(first, zero, first + norm, first - norm)
    scale = if_above(norm, spread64(FLOOR), spread64(1) / (norm * magnitude(head)), zero)
    return norm, head, scale


@kernel
def rotation(keep: Any, clear: Any) -> Any:
    """Return the cosine and sine that turn (keep, clear) into (length, 0), and that length."""
    keep = keep + spread64(FLOOR**5)  # Two zeros give the identity.
    length = sqrt(keep * keep + clear * clear)
    inverse = spread64(1) / length
    return keep * inverse, clear * inverse, length


@kernel
def wilkinson_shift(above: Any, corner: Any, coupling: Any) -> Any:
    """Return the eigenvalue of [[above, coupling], [coupling, corner]] nearer to `corner`."""
    gap, square = (above - corner) * spread64(0.5), coupling * coupling
    root = sqrt(gap * gap + square) + spread64(FLOOR**4)
    return corner - square / if_above(gap, spread64(0), gap + root, gap - root)


@kernel
def flushed(x: Any, tolerance: float) -> Any:
    """Return x, or zero where it is under half the tolerance."""
    return if_above(x * x, spread64(tolerance * tolerance / 4), x, spread64(0))
