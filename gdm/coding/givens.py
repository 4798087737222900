"""Procrustes registration by plane rotations, on lanes.

Each kernel raises trace(turn·crossᵀ) over orthogonal `turn`, where cross = U·Zᵀ for an atom U and a
signal Z, so that turnᵀ·U approaches Z. Rotating two rows of `turn` has a closed-form best angle.
When the atom's rows are orthogonal and sorted by norm, those angles barely interact, and one sweep
over all pairs does nearly what a Newton step would. `turn` stays orthogonal whatever the ranks.
"""

from typing import Any

import numpy as np

from gdm.coding.lanes import if_above, load, spread, sqrt, store
from gdm.compiled import kernel

# Signals and atoms have unit norm here. This keeps a plane with nothing in it at angle 0.
_TINY = 1e-15


@kernel(inline="always")
def _rotate(turn: np.ndarray, i: int, j: int, x: Any, y: Any) -> None:
    """Rotate rows i and j by the angle of the point (x, y)."""
    radius = sqrt(x * x + y * y)
    cosine, sine = x / radius, y / radius  # A shared reciprocal would round each row shorter.
    for c in range(turn.shape[1]):
        first, second = load(turn, i, c), load(turn, j, c)
        store(cosine * first + sine * second, turn, i, c)
        store(cosine * second - sine * first, turn, j, c)


@kernel(_nrt=False)
def start_turn(cross: np.ndarray, turn: np.ndarray) -> None:
    """Set `turn` to the proper rotation whose rows orthonormalise those of `cross`, in order."""
    size = len(turn)
    for i in range(size):
        for j in range(size):
            store(spread(i == j), turn, i, j)
    for i in range(size - 1):
        for j in range(i + 1, size):
            x, y = spread(0), spread(0)
            for c in range(size):
                x += load(turn, i, c) * load(cross, i, c)
                y += load(turn, j, c) * load(cross, i, c)
            _rotate(turn, i, j, if_above(x * x + y * y, spread(_TINY**2), x, spread(1)), y)


@kernel(_nrt=False)
def sweep(
    cross: np.ndarray,
    turn: np.ndarray,
    reflections: bool,
    momentum: float,
    heat: Any,
    noise: np.ndarray,
) -> Any:
    """Improve `turn` once in every plane, and return trace(turn·crossᵀ).

    With `heat` above 0, angles are instead drawn, by way of at least size² rows of standard normal
    `noise`, from nearly the density exp(trace / heat). `momentum` in [0, 0.5) overshoots each angle
    by the factor 1 / (1 − momentum), which speeds up the joint fit of overlapping terms.
    """
    size = len(turn)
    if reflections:
        # The cheapest mirror is along the atom's weakest direction. Its odds are logistic, which
        # a normal law of this width matches.
        x = spread(0.85) * heat * load(noise, 0)
        for c in range(size):
            x += load(turn, size - 1, c) * load(cross, size - 1, c)
        sign = if_above(spread(0), x, spread(-1), spread(1))
        for c in range(size):
            store(sign * load(turn, size - 1, c), turn, size - 1, c)
    # Successive pairs share no row, so the processor overlaps them.
    for gap in range(1, size):
        for i in range(size - gap):
            j = i + gap
            ii = jj = ij = ji = spread(0)
            for c in range(size):
                ii += load(turn, i, c) * load(cross, i, c)
                jj += load(turn, j, c) * load(cross, j, c)
                ij += load(turn, i, c) * load(cross, j, c)
                ji += load(turn, j, c) * load(cross, i, c)
            x, y = ii + jj, ji - ij
            radius = sqrt(x * x + y * y)
            # The angle of a noisy point spreads like a von Mises draw that is sharp or flat. In
            # between it is a little wider, which offsets a weak term's being picked to fit noise.
            jitter = sqrt(heat * (radius * spread(1 - 2 * momentum) + spread(np.pi / 2) * heat))
            x += jitter * load(noise, i * size + j) - spread(momentum) * radius
            y += jitter * load(noise, j * size + i)
            _rotate(turn, i, j, if_above(x * x + y * y, spread(_TINY**2), x, spread(1)), y)
    trace = spread(0)
    for i in range(size):
        for c in range(size):
            trace += load(turn, i, c) * load(cross, i, c)
    return trace
