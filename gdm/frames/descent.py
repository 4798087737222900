"""L-BFGS on the crowding of a packing, compiled whole, since a step takes microseconds."""

import numpy as np

from gdm.compiled import FAST_MATH, kernel
from gdm.frames.crowding import crowding, make_scratch

_MEMORY = 8


@kernel(fastmath=FAST_MATH)
def relax(
    leaders: np.ndarray,
    action: np.ndarray,
    members: np.ndarray,
    ground: int,
    sharpness: int,
    max_steps: int,
    tol: float,
) -> tuple[float, float, int]:
    """Lower the crowding by moving `leaders` (rank, n_leaders, dim), until steps gain under `tol`.

    `action` is (dim, order * dim), a group's matrices side by side. `members` lists the packing as
    leader * order + element, leaders first. Returns the largest closeness, an estimate from below
    of what sharpening can bring that down to, and the number of steps.
    """
    rank, n_leaders, dim = leaders.shape
    bases, sizes = np.empty((rank, len(members), dim)), np.zeros(n_leaders)
    for member in members:
        sizes[member // (action.shape[1] // dim)] += 1
    scratch = make_scratch(rank, n_leaders, len(members), ground)
    trial, slope = np.empty(leaders.shape), np.empty(leaders.shape)
    point, new_point, new_gradient = leaders.reshape(-1), trial.reshape(-1), slope.reshape(-1)
    gradient, direction = np.zeros(len(point)), np.zeros(len(point))
    moves, changes = np.empty((_MEMORY, len(point))), np.empty((_MEMORY, len(point)))
    curvatures = np.empty(_MEMORY)
    value = largest = estimate = np.inf
    step, scale, stored, steps, stalls = 0.0, 0.5**sharpness, np.int64(0), 0, 0
    while steps < max_steps and stalls < 3:
        steps += 1
        for i in range(len(point)):
            new_point[i] = point[i] - step * direction[i]
        _orthonormalise(trial)
        _spread(trial, action, members, bases)
        new_value, top, mean = crowding(trial, bases, sizes, ground, sharpness, slope, scratch)
        if not new_value < value:
            step *= 0.25
            stalls += step < 1e-3
            continue
        for row in range(rank):
            for other in range(rank):
                _remove_span(slope, row, trial, other)
        stalls = stalls + 1 if value - new_value < tol else 0
        slot, curvature, change = stored % _MEMORY, 0.0, 0.0
        for i in range(len(point)):
            moves[slot, i] = new_point[i] - point[i]
            changes[slot, i] = new_gradient[i] - gradient[i]
            point[i], gradient[i] = new_point[i], new_gradient[i]
            curvature += moves[slot, i] * changes[slot, i]
            change += changes[slot, i] ** 2
        if steps > 1 and curvature > 0:
            curvatures[slot], scale, stored = curvature, curvature / change, stored + 1
        elif steps > 1:
            scale, stored = 2 * scale, np.int64(0)
        value, largest, estimate, step = new_value, top, mean, 1.0
        _quasi_newton(gradient, moves, changes, curvatures, stored, scale, direction)
    return largest, estimate, steps


@kernel(fastmath=FAST_MATH, forceinline=True)
def _spread(
    leaders: np.ndarray, action: np.ndarray, members: np.ndarray, bases: np.ndarray
) -> None:
    rank, n_leaders, dim = leaders.shape
    rows = leaders.reshape(rank * n_leaders, dim)
    images = (np.dot(rows, action) if action.shape[1] > dim else rows).reshape(rank, -1, dim)
    for row in range(rank):
        for i, member in enumerate(members):
            for t in range(dim):
                bases[row, i, t] = images[row, member, t]


@kernel(fastmath=FAST_MATH, forceinline=True)
def _quasi_newton(
    gradient: np.ndarray,
    moves: np.ndarray,
    changes: np.ndarray,
    curvatures: np.ndarray,
    stored: int,
    scale: float,
    direction: np.ndarray,
) -> None:
    """Overwrite `direction` with the inverse Hessian's estimate times the gradient."""
    shares = np.empty(_MEMORY)
    oldest = max(stored - _MEMORY, 0)
    for i in range(len(direction)):
        direction[i] = scale * gradient[i]
    for age in range(stored - 1, oldest - 1, -1):
        slot, along = age % _MEMORY, 0.0
        for i in range(len(direction)):
            along += moves[slot, i] * direction[i]
        share = shares[slot] = along / curvatures[slot]
        for i in range(len(direction)):
            direction[i] -= share * changes[slot, i]
    for age in range(oldest, stored):
        slot, along = age % _MEMORY, 0.0
        for i in range(len(direction)):
            along += changes[slot, i] * direction[i]
        share = shares[slot] / scale - along / curvatures[slot]
        for i in range(len(direction)):
            direction[i] += share * moves[slot, i]


@kernel(fastmath=FAST_MATH, forceinline=True)
def _orthonormalise(bases: np.ndarray) -> None:
    rank, count, dim = bases.shape
    for row in range(rank):
        for other in range(row):
            _remove_span(bases, row, bases, other)
        for i in range(count):
            energy = 0.0
            for t in range(dim):
                energy += bases[row, i, t] ** 2
            scale = 1 / np.sqrt(energy)
            for t in range(dim):
                bases[row, i, t] *= scale


@kernel(fastmath=FAST_MATH, forceinline=True)
def _remove_span(vectors: np.ndarray, row: int, bases: np.ndarray, other: int) -> None:
    """Take from each of vectors[row] its part along the matching one of bases[other]."""
    _, count, dim = bases.shape
    for i in range(count):
        along = 0.0
        for t in range(dim):
            along += vectors[row, i, t] * bases[other, i, t]
        for t in range(dim):
            vectors[row, i, t] -= along * bases[other, i, t]
