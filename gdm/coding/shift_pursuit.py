"""M-OMP and matching pursuit with shifts. Each pick changes the correlations only around itself.

No kernel here allocates, so `_nrt=False` can spare each view its atomic reference count.
"""

import numpy as np

from gdm.coding.vectors import add_scaled, copy, find, peak
from gdm.compiled import FAST_MATH, kernel

# The best correlation is remembered for each run of this many shifts, and of this many such runs.
SEGMENT = 128

# A pick is fitted together with the chain of picks that overlap it, up to this many of them.
MAX_CHAIN = 64


def scratch(n_atoms: int, n_shifts: int, sparsity: int, max_chain: int, dtype: np.dtype) -> tuple:
    """Return the arrays in which `pursue` keeps its state for one signal."""
    left, top = np.empty((n_atoms, n_shifts), dtype), np.empty(1)
    best = np.empty((2, n_shifts // SEGMENT + 1), dtype)  # of each segment, and each run of them
    best_atom, order = np.empty(best.shape[1], np.int64), np.empty(sparsity, np.int64)
    run = np.empty(2, np.int64)  # `order` is that of the picks in time; this is its latest chain.
    return left, best, best_atom, top, order, run, np.empty((max_chain + 1, max_chain))


@kernel(fastmath=FAST_MATH, _nrt=False)
def pursue(
    first: int,
    step: int,
    blocks: np.ndarray,
    first_block: np.ndarray,
    n_shifts: np.ndarray,
    hop: int,
    forbidden: np.ndarray,
    overlaps: np.ndarray,
    row_of: np.ndarray,
    floor: float,
    state: tuple,
    atom: np.ndarray,
    shift: np.ndarray,
    coefficient: np.ndarray,
    explained: np.ndarray,
) -> tuple[int, int]:
    """Fill the last four arguments from a batch of `Correlator`; a chain of 1 is plain pursuit.

    Atom k may not take the last `forbidden[k]` shifts of a signal. Its overlaps are in row
    `row_of[k]`. If that is −1, the signal and the next step are returned, for the caller to provide
    the row and go on from there; otherwise the number of signals and 0.
    """
    left, best, best_atom, top, order, run, factor = state
    sparsity, reach, max_chain = atom.shape[1], overlaps.shape[2] // 2, factor.shape[1]
    change = factor[max_chain]
    for i in range(first, len(n_shifts)):
        n, picks, places = n_shifts[i], atom[i], shift[i]
        for j in range(step if i == first else 0, sparsity):
            if j == 0:
                _unblock(blocks[first_block[i] :], hop, n, left)
                stale_from, stale_to, top[0] = 0, n, 0
            else:
                chain = order[run[0] : run[1]]
                for m, pick in enumerate(chain):
                    _subtract(left, n, overlaps[row_of[picks[pick]]], places[pick], change[m])
                stale_from = max(0, places[chain[0]] - reach)
                stale_to = min(n, places[chain[-1]] + reach + 1)
            size, segment = _rank(left, n, forbidden, stale_from, stale_to, best, best_atom)
            if size <= floor * top[0]:
                break
            k, start, top[0] = best_atom[segment], segment * SEGMENT, max(top[0], size)
            picks[j], places[j] = k, start + find(left[k, start : min(start + SEGMENT, n)], size)
            run[0], run[1] = _join_chain(order, places, j, reach, max_chain)
            chain = order[run[0] : run[1]]
            if not _solve(chain, picks, row_of, places, left, overlaps, floor, factor, change):
                picks[j], places[j] = -1, 0
                break
            for m, pick in enumerate(chain):
                coefficient[i, pick] += change[m]
                explained[i] += change[m] * left[picks[pick], places[pick]]
            if row_of[k] < 0 and j + 1 < sparsity:
                return i, j + 1
    return len(n_shifts), 0


@kernel(_nrt=False)
def _unblock(blocks: np.ndarray, hop: int, n_shifts: int, left: np.ndarray) -> None:
    for start in range(0, n_shifts, hop):
        for k in range(len(left)):
            copy(left[k, start:], blocks[start // hop, k, : min(hop, n_shifts - start)])


@kernel(_nrt=False)
def _rank(
    left: np.ndarray,
    n_shifts: int,
    forbidden: np.ndarray,
    first: int,
    stop: int,
    best: np.ndarray,
    best_atom: np.ndarray,
) -> tuple[float, int]:
    """Look again around shifts `first:stop`, and return the largest value and its segment."""
    first, last = first // SEGMENT, (stop - 1) // SEGMENT
    segments = best[0, : (n_shifts - 1) // SEGMENT + 1]
    runs = best[1, : (len(segments) - 1) // SEGMENT + 1]
    for segment in range(first, last + 1):
        start, segments[segment] = segment * SEGMENT, 0
        for k in range(len(left)):
            size = peak(left[k, start : min(start + SEGMENT, n_shifts - forbidden[k])])
            if size > segments[segment]:
                segments[segment], best_atom[segment] = size, k
    for run in range(first // SEGMENT, last // SEGMENT + 1):
        runs[run] = peak(segments[run * SEGMENT : (run + 1) * SEGMENT])
    size = peak(runs)
    start = find(runs, size) * SEGMENT
    return size, start + find(segments[start : start + SEGMENT], size)


@kernel(_nrt=False)
def _join_chain(
    order: np.ndarray, shift: np.ndarray, pick: int, reach: int, max_chain: int
) -> tuple[int, int]:
    """Put the newest pick in its place in `order`, and return the run that overlaps link to it."""
    low, high = 0, pick
    while low < high:
        middle = (low + high) >> 1
        low, high = (low, middle) if shift[order[middle]] > shift[pick] else (middle + 1, high)
    for place in range(pick, low, -1):
        order[np.uintp(place)] = order[np.uintp(place - 1)]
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
    return low, high + 1


@kernel(fastmath=FAST_MATH, forceinline=True, _nrt=False)
def _solve(
    chain: np.ndarray,
    atom: np.ndarray,
    row_of: np.ndarray,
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
            older, newer = min(pick, chain[column]), max(pick, chain[column])
            lag = shift[newer] - shift[older]  # The newest pick may have no row yet.
            entry = np.float64(overlaps[row_of[atom[older]], atom[newer], reach + lag])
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


@kernel(fastmath=FAST_MATH, forceinline=True, _nrt=False)
def _subtract(
    left: np.ndarray, n_shifts: int, overlaps: np.ndarray, shift: int, amount: float
) -> None:
    """Take `amount` of one atom at `shift` out of every atom's correlations."""
    origin = shift - overlaps.shape[1] // 2
    first, stop = max(0, origin), min(n_shifts, origin + overlaps.shape[1])
    for k in range(len(left)):
        lags = overlaps[k, first - origin : stop - origin]
        add_scaled(left[k, first:], lags, left.dtype.type(-amount))
