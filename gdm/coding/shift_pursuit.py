"""M-OMP and matching pursuit with shifts. Each pick changes the correlations only around itself."""

import numpy as np

from gdm.coding.vectors import add_scaled, copy, find, peak
from gdm.compiled import FAST_MATH, kernel

# The best correlation is remembered for each run of this many shifts.
SEGMENT = 128

# A pick is fitted together with the chain of picks that overlap it, up to this many of them.
MAX_CHAIN = 64


@kernel(fastmath=FAST_MATH)
def pursue(
    blocks: np.ndarray,
    first_block: np.ndarray,
    n_shifts: np.ndarray,
    hop: int,
    forbidden: np.ndarray,
    overlaps: np.ndarray,
    row_of: np.ndarray,
    max_chain: int,
    floor: float,
    atom: np.ndarray,
    shift: np.ndarray,
    coefficient: np.ndarray,
    explained: np.ndarray,
) -> tuple[int, int]:
    """Fill the last four arguments from a batch of `Correlator`; a chain of 1 is plain pursuit.

    Atom k may not take the last `forbidden[k]` shifts of a signal. Its overlaps are in row
    `row_of[k]`. If that is −1, the signal and the atom are returned, for the caller to provide the
    row and start again from that signal; otherwise the number of signals and −1.
    """
    n_atoms, sparsity, reach = blocks.shape[1], atom.shape[1], overlaps.shape[2] // 2
    left = np.empty((n_atoms, n_shifts.max()), blocks.dtype)
    best = np.empty(left.shape[1] // SEGMENT + 1, blocks.dtype)
    best_atom = np.empty(len(best), np.int64)
    order = np.empty(sparsity, np.int64)  # of the picks in time
    factor = np.empty((max_chain + 1, max_chain), np.float64)
    change, rows = factor[max_chain], np.empty(sparsity, np.int64)
    for i in range(len(n_shifts)):
        n, least = n_shifts[i], 0.0
        for start in range(0, n, hop):
            block = first_block[i] + start // hop
            for k in range(n_atoms):
                copy(left[k, start:], blocks[block, k, : min(hop, n - start)])
        for j in range(sparsity):
            coefficient[i, j] = explained[i] = 0
        ranked, stale_from, stale_to = best[: (n - 1) // SEGMENT + 1], 0, n
        for j in range(sparsity):
            _rank(left, n, forbidden, stale_from, stale_to, best, best_atom)
            size = peak(ranked)
            if size <= least:
                break
            least = max(least, floor * size)
            segment = find(ranked, size)
            k, start = best_atom[segment], segment * SEGMENT
            if row_of[k] < 0:
                return i, k
            atom[i, j], rows[j] = k, row_of[k]
            shift[i, j] = start + find(left[k, start : min(start + SEGMENT, n)], size)
            chain = _join_chain(order, shift[i], j, reach, max_chain)
            if not _solve(chain, atom[i], rows, shift[i], left, overlaps, floor, factor, change):
                atom[i, j], shift[i, j] = -1, 0
                break
            for m, pick in enumerate(chain):
                coefficient[i, pick] += change[m]
                explained[i] += change[m] * left[atom[i, pick], shift[i, pick]]
            if j + 1 < sparsity:
                for m, pick in enumerate(chain):
                    _subtract(left, n, overlaps[rows[pick]], shift[i, pick], change[m])
            stale_from = max(0, shift[i, chain[0]] - reach)
            stale_to = min(n, shift[i, chain[-1]] + reach + 1)
    return len(n_shifts), -1


@kernel
def _rank(
    left: np.ndarray,
    n_shifts: int,
    forbidden: np.ndarray,
    first: int,
    stop: int,
    best: np.ndarray,
    best_atom: np.ndarray,
) -> None:
    """Find again the best atom of each segment that holds one of the shifts `first:stop`."""
    for segment in range(first // SEGMENT, (stop - 1) // SEGMENT + 1):
        start, best[segment] = segment * SEGMENT, 0
        for k in range(len(left)):
            size = peak(left[k, start : min(start + SEGMENT, n_shifts - forbidden[k])])
            if size > best[segment]:
                best[segment], best_atom[segment] = size, k


@kernel
def _join_chain(
    order: np.ndarray, shift: np.ndarray, pick: int, reach: int, max_chain: int
) -> np.ndarray:
    """Put the newest pick in its place in `order`, and return the run that overlaps link to it."""
    low = pick
    while low > 0 and shift[order[low - 1]] > shift[pick]:
        order[low] = order[low - 1]
        low -= 1
    order[low], high = pick, low
    while high - low + 1 < max_chain:
        earlier = low > 0 and shift[order[low]] - shift[order[low - 1]] <= reach
        later = high < pick and shift[order[high + 1]] - shift[order[high]] <= reach
        if earlier and (not later or (high - low) % 2 == 0):
            low -= 1
        elif later:
            high += 1
        else:
            break
    return order[low : high + 1]


@kernel(fastmath=FAST_MATH, forceinline=True)
def _solve(
    chain: np.ndarray,
    atom: np.ndarray,
    rows: np.ndarray,
    shift: np.ndarray,
    left: np.ndarray,
    overlaps: np.ndarray,
    floor: float,
    factor: np.ndarray,
    change: np.ndarray,
) -> bool:
    """Find the change of coefficients that leaves the residual orthogonal to the chain.

    In order of time its Gram matrix is banded, and so is the Cholesky factor, which is kept with
    its diagonal inverted. Returns False if the picks are linearly dependent.
    """
    reach, first = overlaps.shape[2] // 2, 0
    for row, pick in enumerate(chain):
        while shift[pick] - shift[chain[first]] > reach:
            first += 1
        pivot, value = 1.0, np.float64(left[atom[pick], shift[pick]])
        for column in range(first, row):
            other = chain[column]
            entry = np.float64(
                overlaps[rows[other], atom[pick], reach + shift[pick] - shift[other]]
            )
            for m in range(first, column):
                entry -= factor[row, m] * factor[column, m]
            factor[row, column] = entry * factor[column, column]
            pivot -= factor[row, column] ** 2
            value -= factor[row, column] * change[column]
        if pivot <= floor:
            return False
        factor[row, row] = 1 / np.sqrt(pivot)
        change[row] = value * factor[row, row]
    for row in range(len(chain) - 1, -1, -1):
        change[row] *= factor[row, row]
        for column in range(row - 1, -1, -1):
            if shift[chain[row]] - shift[chain[column]] > reach:
                break
            change[column] -= factor[row, column] * change[row]
    return True


@kernel(fastmath=FAST_MATH, forceinline=True)
def _subtract(
    left: np.ndarray, n_shifts: int, overlaps: np.ndarray, shift: int, amount: float
) -> None:
    """Take `amount` of one atom at `shift` out of every atom's correlations."""
    origin = shift - overlaps.shape[1] // 2
    first, stop = max(0, origin), min(n_shifts, origin + overlaps.shape[1])
    for k in range(len(left)):
        lags = overlaps[k, first - origin : stop - origin]
        add_scaled(left[k, first:], lags, left.dtype.type(-amount))
