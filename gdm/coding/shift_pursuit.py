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
    best_atom, factor = np.empty(best.shape[1], np.int64), np.empty((max_chain + 1, max_chain))
    # The newest pick at each shift, each pick's neighbours, and the latest chain with its length.
    newest, links = np.empty(n_shifts, np.int32), np.empty((sparsity, 2), np.int64)
    return left, best, best_atom, top, newest, links, np.empty(max_chain + 1, np.int64), factor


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
    left, best, best_atom, top, newest, links, latest, factor = state
    sparsity, reach, max_chain = atom.shape[1], overlaps.shape[2] // 2, factor.shape[1]
    change = factor[max_chain]
    for i in range(first, len(n_shifts)):
        n, picks, places = n_shifts[i], atom[i], shift[i]
        for j in range(step if i == first else 0, sparsity):
            if j == 0:
                _unblock(blocks[first_block[i] :], hop, n, left)
                stale_from, stale_to, top[0] = 0, n, 0
                for place in range(n if max_chain > 1 else 0):
                    newest[place] = -1
            else:
                chain = latest[: latest[max_chain]]
                for m, pick in enumerate(chain):
                    _subtract(left, n, overlaps[row_of[picks[pick]]], places[pick], change[m])
                stale_from = max(0, places[chain[0]] - reach)
                stale_to = min(n, places[chain[-1]] + reach + 1)
            size, segment = _rank(left, n, forbidden, stale_from, stale_to, best, best_atom)
            if size <= floor * top[0]:
                break
            k, start, top[0] = best_atom[segment], segment * SEGMENT, max(top[0], size)
            picks[j], places[j] = k, start + find(left[k, start : min(start + SEGMENT, n)], size)
            if max_chain > 1:
                _link(newest[:n], links, places, j, reach)
            latest[max_chain] = _follow_links(links, j, latest[:max_chain])
            chain = latest[: latest[max_chain]]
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
def _link(newest: np.ndarray, links: np.ndarray, shift: np.ndarray, pick: int, reach: int) -> None:
    """Link a new pick to the one before it in time and the one after, if it overlaps them."""
    place, links[pick, 0], links[pick, 1] = shift[pick], -1, -1
    for earlier in range(place, max(place - reach, 0) - 1, -1):
        if newest[earlier] >= 0:
            links[pick, 0], links[newest[earlier], 1] = newest[earlier], pick
            break
    for later in range(place + 1, min(place + reach + 1, len(newest))):
        if newest[later] >= 0:
            after = np.int64(newest[later])
            while links[after, 0] >= 0 and shift[links[after, 0]] == later:
                after = links[after, 0]
            links[pick, 1], links[after, 0] = after, pick
            break
    newest[place] = pick


@kernel(_nrt=False)
def _follow_links(links: np.ndarray, pick: int, chain: np.ndarray) -> int:
    """Fill `chain` with the linked picks around one, in order of time. Return their number."""
    low, high, count = pick, pick, 1
    while count < len(chain) and max(links[low, 0], links[high, 1]) >= 0:
        if links[low, 0] >= 0 and (links[high, 1] < 0 or count % 2):
            low = links[low, 0]
        else:
            high = links[high, 1]
        count += 1
    for m in range(count):
        chain[m], low = low, links[low, 1]
    return count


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
