"""The lasso, min ½‖y − Σ cₖ uₖ‖² + penalty ‖c‖₁, by an active set that can start from a guess."""

import numpy as np

from gdm.coding.code import UNUSED
from gdm.coding.coder import rounding
from gdm.coding.vectors import add_scaled, copy, find, peak, subtract_rows
from gdm.compiled import FAST_MATH, kernel

# In this many rounds, all atoms whose sign turns leave at once. Later ones must lower the cost.
BOLD_ROUNDS = 4


def solve_lasso(
    correlations: np.ndarray,
    gram: np.ndarray,
    penalty: float,
    atom: np.ndarray,
    coefficient: np.ndarray,
) -> np.ndarray:
    """Replace the guess in `atom` and `coefficient` by the solution; return the energy explained.

    `correlations` is (n_signals, n_atoms) and `gram` (n_atoms, n_atoms). The guess is
    (n_signals, width), with used slots first. A solution is exact if it leaves a slot free.
    """
    explained = np.empty(len(correlations))
    _solve(correlations, gram, float(penalty), rounding(gram.dtype), atom, coefficient, explained)
    return explained


@kernel(fastmath=FAST_MATH)
def _solve(
    correlations: np.ndarray,
    gram: np.ndarray,
    penalty: float,
    floor: float,
    atom: np.ndarray,
    coefficient: np.ndarray,
    explained: np.ndarray,
) -> None:
    """Solve on the active atoms with their signs fixed, and add violators, in turn.

    Each joins by a step of coordinate descent, which costs far less than a solve.
    """
    width, slack = atom.shape[1], penalty * np.sqrt(floor) / 10
    left = np.empty(gram.shape[1], gram.dtype)
    active, values, signs = np.empty(width, np.int64), np.empty(width), np.empty(width)
    factor, forward, target = np.empty((width, width)), np.empty(width), np.empty(width)
    for i in range(len(correlations)):
        count = factored = np.int64(0)
        while count < width and atom[i, count] != UNUSED:
            active[count], values[count] = atom[i, count], coefficient[i, count]
            signs[count] = np.copysign(1.0, values[count])
            count += 1
        for turn in range(8 * width):
            for j in range(factored, count):
                pull = correlations[i, active[j]] - penalty * signs[j]
                _extend(factor, forward, gram, active, j, pull, floor, signs[j] * slack / 2)
            factored = _advance(factor, forward, signs, values, target, count, turn < BOLD_ROUNDS)
            if factored < count:
                count, before = factored, count
                for j in range(factored + 1, before):
                    active[count], values[count], signs[count] = active[j], values[j], signs[j]
                    count += values[j] * signs[j] >= 0
                continue
            if count == width:
                break
            copy(left, correlations[i])
            subtract_rows(left, gram, active, values, count)
            for _ in range(width - count):
                for j in range(count):
                    left[active[j]] = 0
                size = peak(left)
                if size <= penalty + slack:
                    break
                k = find(left, size)
                active[count], signs[count] = k, np.copysign(1.0, left[k])
                values[count] = signs[count] * (size - penalty) / gram[k, k]
                add_scaled(left, gram[k], left.dtype.type(-values[count]))
                count += 1
            if count == factored:
                break
        explained[i] = 0
        for j in range(width):
            atom[i, j], coefficient[i, j] = (active[j], values[j]) if j < count else (UNUSED, 0.0)
            if j < count:
                explained[i] += values[j] * (correlations[i, active[j]] + penalty * signs[j])


@kernel(fastmath=FAST_MATH, forceinline=True)
def _extend(
    factor: np.ndarray,
    forward: np.ndarray,
    gram: np.ndarray,
    active: np.ndarray,
    j: int,
    pull: float,
    floor: float,
    surcharge: float,
) -> None:
    """Add row `j` to the Cholesky factor, whose diagonal is kept inverted, and to its solve."""
    pivot = np.float64(gram[active[j], active[j]])
    for m in range(j):
        entry = np.float64(gram[active[j], active[m]])
        for t in range(m):
            entry -= factor[j, t] * factor[m, t]
        factor[j, m] = entry = entry * factor[m, m]
        pivot -= entry * entry
        pull -= entry * forward[m]
    # A dependent atom gets a long step that changes no fit, and so drives some atom out. In a tie,
    # as between equal atoms, the surcharge makes that this one.
    least = floor * gram[active[j], active[j]]
    factor[j, j] = 1 / np.sqrt(max(pivot, least))
    forward[j] = (pull - surcharge * (pivot < least)) * factor[j, j]


@kernel(fastmath=FAST_MATH, forceinline=True)
def _advance(
    factor: np.ndarray,
    forward: np.ndarray,
    signs: np.ndarray,
    values: np.ndarray,
    target: np.ndarray,
    count: int,
    bold: bool,
) -> int:
    """Move `values` towards the solution until one reaches 0. Return its slot, or `count`.

    If `bold`, go all the way, and return the first slot whose sign has turned.
    """
    step, blocked = 1.0, count
    for j in range(count - 1, -1, -1):
        total = forward[j]
        for m in range(j + 1, count):
            total -= factor[m, j] * target[m]
        target[j] = total * factor[j, j]
        if target[j] * signs[j] < 0:
            reach = 1.0 if bold else values[j] / (values[j] - target[j])
            if reach <= step:
                step, blocked = reach, j
    for j in range(count):
        values[j] += step * (target[j] - values[j])
    return blocked
