"""Least-l1 codes, by following the lasso's solution as its penalty falls (Osborne's homotopy)."""

import numpy as np

from gdm.compiled import FAST_MATH, kernel

# Signals have unit norm and atoms at most that, so a smaller residual may be float32's rounding.
_ROUNDING = 1e-7
_PARALLEL = 1e-10


def follow_paths(
    rows: np.ndarray, signals: np.ndarray, noise: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return codes whose residuals are each signal's `noise`, and which of them are proved least.

    The proof is a dual vector, of which every atom in use takes the largest share.
    """
    codes, duals = np.zeros((len(signals), len(rows))), signals.copy()
    for code, dual, allowed in zip(codes, duals, noise.tolist(), strict=True):
        _follow(rows, dual, allowed, code)
    fits = codes @ rows
    errors = np.sqrt(np.vecdot(signals - fits, signals - fits))
    penalties = np.abs(duals @ rows.T).max(axis=1) * (1 - 1e-6) - 1e-14
    proved = np.abs(codes).sum(axis=1) * penalties <= np.vecdot(duals, fits)
    return codes, proved & (errors <= noise + 10 * _ROUNDING)


@kernel(fastmath=FAST_MATH)
def _follow(rows: np.ndarray, residual: np.ndarray, noise: float, code: np.ndarray) -> None:
    """Fill `code` from 0. The signal in `residual` becomes a dual vector of the solution.

    The active atoms are `factor @ basis`: lower triangular times orthonormal rows. A step down in
    the penalty moves the fit along `slopes @ basis`, and the coefficients along `direction`.
    """
    width = min(rows.shape)
    basis, factor = np.empty((width, rows.shape[1])), np.empty((width, width))
    active, signs = np.empty(width, np.intp), np.empty(width)
    slopes, direction = np.empty(width), np.empty(width)
    correlations = rows @ residual
    count, penalty = np.intp(0), np.abs(correlations).max()
    for _ in range(50 * width):
        towards = slopes[:count] @ basis[:count]
        rates = rows @ towards
        step, entering, leaving = penalty, -1, -1
        for atom in range(len(rows)):
            for sign in (-1.0, 1.0):
                room, speed = penalty - sign * correlations[atom], 1 - sign * rates[atom]
                if room < step * speed and speed > _PARALLEL:
                    step, entering = max(room / speed, 0.0), atom
        _solve_transposed(factor, slopes, direction, count)
        for slot in range(count):
            speed, room = -direction[slot] * signs[slot], code[active[slot]] * signs[slot]
            if room < step * speed and speed > _PARALLEL:
                step, leaving = max(room / speed, 0.0), slot
        # What this line of fits never reaches is orthogonal to it.
        unreached = residual - penalty * towards
        missed, speed = unreached @ unreached, towards @ towards
        left = missed + (penalty - step) ** 2 * speed
        last, enough = step == penalty or left < _ROUNDING**2, count > 0 and left < noise * noise
        if enough:
            step = penalty - np.sqrt((noise * noise - missed) / speed)
        elif last:
            step = penalty
        for slot in range(count):
            code[active[slot]] += step * direction[slot]
        if last:
            return
        penalty -= step
        for index in range(len(residual)):
            residual[index] -= step * towards[index]
        for atom in range(len(rows)):
            correlations[atom] -= step * rates[atom]
        if enough or (leaving < 0 and count == width):
            return
        if leaving >= 0:
            count, code[active[leaving]] = count - 1, 0.0
            _remove(basis, factor, slopes, leaving, count)
            for slot in range(leaving, count):
                active[slot], signs[slot] = active[slot + 1], signs[slot + 1]
        else:
            active[count], signs[count] = entering, np.sign(correlations[entering])
            _append(basis, factor, slopes, rows[entering], signs[count], count)
            count += 1


@kernel(fastmath=FAST_MATH, forceinline=True, _nrt=False)
def _solve_transposed(factor: np.ndarray, right: np.ndarray, out: np.ndarray, count: int) -> None:
    for slot in range(count):
        out[slot] = right[slot]
    for slot in range(count - 1, -1, -1):
        out[slot] = value = out[slot] / factor[slot, slot]
        for earlier in range(slot):
            out[earlier] -= value * factor[slot, earlier]


@kernel(fastmath=FAST_MATH, forceinline=True, _nrt=False)
def _append(
    basis: np.ndarray,
    factor: np.ndarray,
    slopes: np.ndarray,
    atom: np.ndarray,
    sign: float,
    count: int,
) -> None:
    """Orthogonalise an atom into row `count`, keeping `factor @ slopes` equal to the signs."""
    new, square = basis[count], 0.0
    for index in range(len(new)):
        new[index] = atom[index]
    for again in range(2):  # Once leaves errors that grow with the atoms' condition number.
        for slot in range(count):
            share = 0.0
            for index in range(len(new)):
                share += basis[slot, index] * new[index]
            for index in range(len(new)):
                new[index] -= share * basis[slot, index]
            factor[count, slot] = share + (factor[count, slot] if again else 0.0)
            sign -= share * slopes[slot]
    for index in range(len(new)):
        square += new[index] * new[index]
    factor[count, count] = norm = np.sqrt(square)
    slopes[count] = sign / norm
    for index in range(len(new)):
        new[index] /= norm


@kernel(fastmath=FAST_MATH, forceinline=True, _nrt=False)
def _remove(
    basis: np.ndarray, factor: np.ndarray, slopes: np.ndarray, gone: int, count: int
) -> None:
    """Close the gap in `factor`, and make it triangular again by Givens rotations."""
    for slot in range(gone, count):
        for column in range(slot + 2):
            factor[slot, column] = factor[slot + 1, column]
    for slot in range(gone, count):
        norm = np.hypot(factor[slot, slot], factor[slot, slot + 1])
        cos, sin = factor[slot, slot] / norm, factor[slot, slot + 1] / norm
        _rotate(factor[slot:count, slot], factor[slot:count, slot + 1], cos, sin)
        _rotate(slopes[slot : slot + 1], slopes[slot + 1 : slot + 2], cos, sin)
        _rotate(basis[slot], basis[slot + 1], cos, sin)


@kernel(fastmath=FAST_MATH, forceinline=True, _nrt=False)
def _rotate(first: np.ndarray, second: np.ndarray, cos: float, sin: float) -> None:
    for index in range(len(first)):
        a, b = first[index], second[index]
        first[index], second[index] = cos * a + sin * b, cos * b - sin * a
