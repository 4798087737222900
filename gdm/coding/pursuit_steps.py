"""The kernels of pursuit without shifts. The axis of atoms is cut into chunks of lanes.

`left` (signals, parts, chunks, WIDTH) correlates every atom with the residuals. Row j of a signal's
`basis` (parts, sparsity, chunks, WIDTH) correlates them with its j-th pick, made orthonormal to the
earlier ones. The rows' entries at the picks are the Cholesky factor of their Gram matrix.

Nothing here allocates, so `_nrt=False` can spare each view its atomic reference count.
"""

from typing import Any

import numpy as np

from gdm.coding.code import UNUSED
from gdm.coding.lanes import (
    WIDTH,
    highest,
    if_above,
    lane_numbers,
    load,
    lowest,
    magnitude,
    spread_like,
    store,
)
from gdm.compiled import FAST_MATH, kernel


@kernel(fastmath=FAST_MATH, _nrt=False)
def take_steps(
    first: int,
    stop: int,
    orthogonal: bool,
    floor: float,
    parts: int | None,
    left: np.ndarray,
    overlaps: np.ndarray,
    basis: np.ndarray,
    inverse: np.ndarray,
    top: np.ndarray,
    atom: np.ndarray,
    weights: np.ndarray,
    explained: np.ndarray,
) -> None:
    """Make picks `first:stop` of each signal, in the last three arguments.

    If those are all its picks, `overlaps` is the Gram matrix and the signals share one basis.
    Otherwise each has its own, and a row of `overlaps` for its last pick. `inverse` is for the
    inverted diagonal of the factor, and `top` for each signal's largest correlation.
    `parts` is their number, or None for one, which compiles to a leaner kernel.
    """
    real, sparsity, n_parts = left.dtype.type, atom.shape[1], 1 if parts is None else parts
    whole = stop - first == sparsity
    for i in range(len(atom)):
        own, picks = np.uintp(0 if whole else i), atom[i]
        for j in range(first, stop):
            picks[j], depth = UNUSED, j * orthogonal
            if j == 0:
                top[i] = 0 if parts is None else _largest(left[i])
            elif picks[j - 1] == UNUSED:
                continue
            else:
                k, last = np.uintp(picks[j - 1]), depth - orthogonal
                for p in range(n_parts):
                    row, factor = overlaps[k if whole else own, p], inverse[own, p, last]
                    _deflate(left[i, p], basis[own, p], row, last, k, factor, weights[i, j - 1, p])
            size, k = _best(left[i], parts, top[i])
            top[i] = max(top[i], size)
            if size <= floor * top[i]:
                continue
            chunk, lane = _place(k)
            for p in range(n_parts):
                pivot = real(1)
                for m in range(depth):
                    pivot -= basis[own, p, m, chunk, lane] ** 2
                factor = real(1) / np.sqrt(pivot) if pivot > floor else real(0)
                weight = factor * left[i, p, chunk, lane]
                inverse[own, p, depth], weights[i, j, p] = factor, weight
                explained[i] += np.float64(weight) ** 2
                if weight:
                    picks[j] = k
        if orthogonal and stop == sparsity:
            for p in range(n_parts):
                _back_substitute(basis[own, p], inverse[own, p], picks, weights[i, :, p])


@kernel(inline="always")
def _place(atom: Any) -> tuple[Any, Any]:
    """Return an atom's chunk and lane. Unsigned indices are not tested for wrapping."""
    return np.uintp(atom) // np.uintp(WIDTH), np.uintp(atom) % np.uintp(WIDTH)


@kernel(forceinline=True, _nrt=False)
def _largest(left: np.ndarray) -> float:
    best = spread_like(0, left)
    for p in range(len(left)):
        for c in range(left.shape[1]):
            value = magnitude(load(left, p, c))
            best = if_above(value, best, value, best)
    return highest(best)


@kernel(forceinline=True, _nrt=False)
def _best(left: np.ndarray, parts: int | None, top: float) -> tuple[float, Any]:
    """Return the largest norm over parts, and the first atom that has it."""
    best = where = spread_like(0, left)
    index = lane_numbers(left)
    for c in range(left.shape[1]):
        if parts is None:
            score = magnitude(load(left, 0, c))
        else:
            score = spread_like(0, left)
            for p in range(parts):
                value = load(left, p, c) * spread_like(1 / top, left)  # Keeps squares in range.
                score += value * value
        where = if_above(score, best, index, where)
        best = if_above(score, best, score, best)
        index += spread_like(WIDTH, left)
    size = highest(best)
    k = np.uintp(np.int32(lowest(if_above(spread_like(size, left), best, index, where))))
    return size if parts is None else top * np.sqrt(size), k


@kernel(forceinline=True, _nrt=False)
def _deflate(
    left: np.ndarray,
    basis: np.ndarray,
    overlaps: np.ndarray,
    j: int,
    k: int,
    inverse: float,
    weight: float,
) -> None:
    """Make atom `k` row `j` of one part's basis, and take its share out of the correlations."""
    (chunk, lane), done = _place(k), j & -4
    for m in range(0, done, 4):  # Four rows at a time spare most loads and stores.
        w = spread_like(basis[m, chunk, lane], left)
        x = spread_like(basis[m + 1, chunk, lane], left)
        y = spread_like(basis[m + 2, chunk, lane], left)
        z = spread_like(basis[m + 3, chunk, lane], left)
        for c in range(len(left)):
            row = load(overlaps, c) - w * load(basis, m, c) - x * load(basis, m + 1, c)
            store(row - y * load(basis, m + 2, c) - z * load(basis, m + 3, c), basis, j, c)
        overlaps = basis[j]
    for c in range(len(left)):
        row = load(overlaps, c)
        for m in range(j & 3):
            entry = spread_like(basis[np.uintp(done + m), chunk, lane], left)
            row = row - entry * load(basis, done + m, c)
        row = spread_like(inverse, left) * row
        store(row, basis, j, c)
        store(load(left, c) - spread_like(weight, left) * row, left, c)


@kernel(forceinline=True, _nrt=False)
def _back_substitute(
    basis: np.ndarray, inverse: np.ndarray, picks: np.ndarray, weights: np.ndarray
) -> None:
    """Turn one part's weights on the basis into coefficients on the picks."""
    for j in range(len(picks) - 1, -1, -1):
        if picks[j] != UNUSED:
            chunk, lane = _place(picks[j])
            weight = weights[j] = weights[j] * inverse[j]
            for m in range(j):
                weights[m] -= basis[m, chunk, lane] * weight
