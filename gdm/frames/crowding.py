"""How crowded a packing is, as a smooth function with a gradient.

A pair's closeness is Σ cos²θ (chordal), Π cos²θ (Fubini-Study) or each cos²θ (spectral). Crowding
is the logarithm of the p-norm of all closenesses, with p = 2^sharpness, so it tends to the
logarithm of the largest. A packing is a few leaders and their images under a group, so only pairs
with a leader need computing. Bases are (rank, count, dim), which lets loops over pairs vectorise.
"""

import numpy as np

from gdm.compiled import FAST_MATH, kernel

GROUNDS = ("chordal", "spectral", "fubini_study")
_CHORDAL, _SPECTRAL, _FUBINI_STUDY = range(3)
_TINY = 1e-30


@kernel
def make_scratch(rank: int, n_leaders: int, count: int, ground: int) -> tuple[np.ndarray, ...]:
    """Return the arrays that `crowding` works in. New ones at each step would triple its cost."""
    shape = n_leaders, rank if ground == _SPECTRAL else 1, count
    turns = np.empty((0 if ground == _CHORDAL else n_leaders, count, rank, rank))
    return np.empty((rank * n_leaders, rank * count)), np.empty(shape), np.empty(shape), turns


@kernel(fastmath=FAST_MATH, forceinline=True)
def crowding(
    leaders: np.ndarray,
    bases: np.ndarray,
    sizes: np.ndarray,
    ground: int,
    sharpness: int,
    gradient: np.ndarray,
    scratch: tuple[np.ndarray, ...],
) -> tuple[float, float, float]:
    """Return crowding, the largest closeness, and the mean of those that matter at this sharpness.

    `bases` starts with the leaders, whose orbits have `sizes`. Overwrites `gradient`, which is
    shaped like `leaders`, and `scratch`.
    """
    rank, n_leaders, dim = leaders.shape
    count = bases.shape[1]
    rows = bases.reshape(rank * count, dim)
    gram, closeness, weights, turns = scratch
    np.dot(leaders.reshape(rank * n_leaders, dim), rows.T, gram)
    blocks = gram.reshape(rank, n_leaders, rank, count)
    if ground == _CHORDAL:
        _sum_squares(blocks, closeness)
    else:
        _principal_axes(blocks, ground, turns, closeness)
    result = _soft_maximum(closeness.reshape(-1), sizes, sharpness, weights.reshape(-1))
    if ground == _CHORDAL:
        _weigh_blocks(blocks, weights)
    else:
        _weigh_axes(blocks, ground, turns, closeness, weights)
    np.dot(gram, rows, gradient.reshape(rank * n_leaders, dim))
    return result


@kernel(fastmath=FAST_MATH, forceinline=True)
def _soft_maximum(
    closeness: np.ndarray, sizes: np.ndarray, sharpness: int, weights: np.ndarray
) -> tuple[float, float, float]:
    """Return what `crowding` does, and overwrite `weights` with four times its derivative."""
    bits, top = closeness.view(np.int64), 0  # Integers order alike, and their maximum vectorises.
    for i in range(len(bits)):
        top = max(top, bits[i])
    largest = max(np.int64(top).view(np.float64), _TINY)
    negligible = largest * np.exp(-40 * 0.5**sharpness)
    for i in range(len(weights)):
        weights[i] = closeness[i] / largest if closeness[i] > negligible else 0.0
    for _ in range(sharpness):
        for i in range(len(weights)):
            weights[i] *= weights[i]
    total, slopes, by_leader = _TINY, _TINY, weights.reshape(len(sizes), -1)
    for i in range(len(sizes)):
        for j in range(by_leader.shape[1]):
            by_leader[i, j] *= sizes[i]
            total += by_leader[i, j]
    for i in range(len(weights)):
        weights[i] *= 4 / (total * (closeness[i] + _TINY))
        slopes += weights[i]
    return np.log(largest) + np.log(total) * 0.5**sharpness, largest, 4 / slopes


@kernel(fastmath=FAST_MATH, forceinline=True)
def _sum_squares(blocks: np.ndarray, closeness: np.ndarray) -> None:
    rank, n_leaders, _, count = blocks.shape
    for i in range(n_leaders):
        for j in range(count):
            closeness[i, 0, j] = 0
        for a in range(rank):
            for b in range(rank):
                for j in range(count):
                    closeness[i, 0, j] += blocks[a, i, b, j] ** 2
        closeness[i, 0, i] = 0


@kernel(fastmath=FAST_MATH, forceinline=True)
def _weigh_blocks(blocks: np.ndarray, weights: np.ndarray) -> None:
    rank, n_leaders, _, count = blocks.shape
    for a in range(rank):
        for i in range(n_leaders):
            for b in range(rank):
                for j in range(count):
                    blocks[a, i, b, j] *= weights[i, 0, j]


@kernel
def _principal_axes(
    blocks: np.ndarray, ground: int, turns: np.ndarray, closeness: np.ndarray
) -> None:
    """Turn each pair's block until its rows are orthogonal: their norms are then the cosines."""
    rank, n_leaders, _, count = blocks.shape
    for i in range(n_leaders):
        for j in range(count):
            _jacobi(blocks[:, i, :, j], turns[i, j])
            product = 1.0
            for a in range(rank):
                square = 0.0
                for b in range(rank if i != j else 0):
                    square += blocks[a, i, b, j] ** 2
                product *= square
                if ground == _SPECTRAL:
                    closeness[i, a, j] = square
                else:
                    closeness[i, 0, j] = product


@kernel
def _jacobi(block: np.ndarray, turn: np.ndarray) -> None:
    rank = len(block)
    for a in range(rank):
        for b in range(rank):
            turn[a, b] = a == b
    for _ in range(12):
        settled = True
        for a in range(rank):
            for b in range(a):
                first = second = cross = 0.0
                for t in range(rank):
                    x, y = block[a, t], block[b, t]
                    first, second, cross = first + x * x, second + y * y, cross + x * y
                if abs(cross) <= 1e-13 * (first + second):
                    continue
                settled = False
                gap = (first - second) / 2
                tangent = cross / (gap + np.copysign(np.sqrt(gap * gap + cross * cross), gap))
                c = 1 / np.sqrt(1 + tangent * tangent)
                s = c * tangent
                for t in range(rank):
                    x, y, u, v = block[a, t], block[b, t], turn[a, t], turn[b, t]
                    block[a, t], block[b, t] = c * x + s * y, c * y - s * x
                    turn[a, t], turn[b, t] = c * u + s * v, c * v - s * u
        if settled:
            return


@kernel
def _weigh_axes(
    blocks: np.ndarray, ground: int, turns: np.ndarray, closeness: np.ndarray, weights: np.ndarray
) -> None:
    """Weigh each orthogonal row by the derivative in its squared cosine, and turn it back."""
    rank, n_leaders, _, count = blocks.shape
    weighed = np.empty((rank, rank))
    for i in range(n_leaders):
        for j in range(count):
            for a in range(rank):
                weight = weights[i, a if ground == _SPECTRAL else 0, j]
                if ground == _FUBINI_STUDY:
                    square = _TINY
                    for b in range(rank):
                        square += blocks[a, i, b, j] ** 2
                    weight *= closeness[i, 0, j] / square
                for b in range(rank):
                    weighed[a, b] = weight * blocks[a, i, b, j]
            for a in range(rank):
                for b in range(rank):
                    total = 0.0
                    for t in range(rank):
                        total += turns[i, j, t, a] * weighed[t, b]
                    blocks[a, i, b, j] = total
