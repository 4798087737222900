"""Thresholding: each signal takes the atoms that respond most to it, all at once."""

import numpy as np

from gdm.coding.code import UNUSED, Code
from gdm.coding.coder import rounding
from gdm.coding.products import row_products
from gdm.coding.pursuit import BLOCK_SIGNALS, PlainCoder
from gdm.coding.vectors import larger
from gdm.compiled import FAST_MATH, kernel

# Signals are worked on this many at a time, one in each lane of the processor's vectors.
_LANES = 64


class ThresholdCoder(PlainCoder):
    """Picks the largest responses |⟨atom, signal⟩|, then fits those atoms by least squares."""

    def encode(self, atoms: np.ndarray, sparsity: int) -> tuple[Code, np.ndarray]:
        return self.project(atoms, *largest_responses(self.rows, atoms, sparsity))

    def project(
        self, atoms: np.ndarray, atom: np.ndarray, response: np.ndarray
    ) -> tuple[Code, np.ndarray]:
        """Return what `encode` does, given the picks and their responses."""
        rows = atoms.reshape(len(atoms), -1)
        coefficient, explained = least_squares(row_products(rows, rows), atom, response)
        return Code(atom, np.zeros_like(atom), coefficient, self.lengths), explained


def largest_responses(
    rows: np.ndarray, atoms: np.ndarray, sparsity: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the (n_signals, sparsity) atoms of largest |⟨atom, row⟩|, and those inner products.

    They are in falling order. An atom that does not respond at all leaves its slot unused.
    """
    atom = np.empty((len(rows), sparsity), np.int64)
    response = np.empty(atom.shape, rows.dtype)
    flat = atoms.reshape(len(atoms), -1)
    for start in range(0, len(rows), BLOCK_SIGNALS):
        block = slice(start, start + BLOCK_SIGNALS)
        _select(row_products(flat, rows[block]), atom[block], response[block])
    return atom, response


def least_squares(
    gram: np.ndarray, atom: np.ndarray, response: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the coefficients of each signal's projection on its atoms, and its energy."""
    coefficient, explained = np.empty_like(response), np.zeros(len(atom))
    _project(gram, atom, response, rounding(gram.dtype), coefficient, explained)
    return coefficient, explained


@kernel(fastmath=FAST_MATH)
def _select(correlations: np.ndarray, atom: np.ndarray, response: np.ndarray) -> None:
    """Fill `atom` and `response` from (n_atoms, n_signals) correlations, which are overwritten.

    Atoms stand in groups, each with its leader. A pick then costs one look at the leaders, across
    signals, and one at the members of the winning group.
    """
    n_atoms, n_signals = correlations.shape
    size = max(int(np.sqrt(n_atoms / 8)), 1)
    n_groups = -(-n_atoms // size)
    tops = np.zeros((n_groups, n_signals), correlations.dtype)
    for k in range(n_atoms):
        top, row = tops[k // size], correlations[k]
        for i in range(n_signals):
            top[i] = larger(top[i], abs(row[i]))
    best, winner = np.empty(n_signals, correlations.dtype), np.zeros(n_signals, np.int32)
    zero = correlations.dtype.type(0)
    for slot in range(atom.shape[1]):
        best[:] = 0
        for group in range(n_groups):
            top = tops[group]
            for i in range(n_signals):
                winner[i] = np.int32(group) if top[i] > best[i] else winner[i]
                best[i] = larger(top[i], best[i])
        for i in range(n_signals):
            first = pick = winner[i] * size
            largest = second = zero
            for k in range(first, min(first + size, n_atoms)):
                value = abs(correlations[np.uintp(k), i])
                pick = k if value > largest else pick
                second, largest = larger(second, min(value, largest)), larger(value, largest)
            atom[i, slot], response[i, slot] = pick if largest else UNUSED, correlations[pick, i]
            correlations[pick, i], tops[winner[i], i] = 0, second


@kernel(fastmath=FAST_MATH)
def _project(
    gram: np.ndarray,
    atom: np.ndarray,
    response: np.ndarray,
    floor: float,
    coefficient: np.ndarray,
    explained: np.ndarray,
) -> None:
    """Solve the normal equations by elimination. An atom that depends on earlier ones gets 0."""
    sparsity, real = atom.shape[1], gram.dtype.type
    system = np.zeros((sparsity, sparsity + 1, _LANES), gram.dtype)
    inverse, ratio = np.empty((sparsity, _LANES), gram.dtype), np.empty(_LANES, gram.dtype)
    for start in range(0, len(atom), _LANES):
        count = min(_LANES, len(atom) - start)
        for i in range(count):
            for j in range(sparsity):
                k = atom[start + i, j]
                for m in range(j, sparsity):
                    system[j, m, i] = gram[k, atom[start + i, m]]
                system[j, j, i] *= k != UNUSED
                system[j, sparsity, i] = response[start + i, j]
        for j in range(sparsity):
            for i in range(count):
                inverse[j, i] = real(1) / system[j, j, i] if system[j, j, i] > floor else real(0)
                explained[start + i] += system[j, sparsity, i] ** 2 * inverse[j, i]
            for m in range(j + 1, sparsity):
                for i in range(count):
                    ratio[i] = system[j, m, i] * inverse[j, i]
                for t in range(m, sparsity + 1):
                    _subtract_product(system[m, t], system[j, t], ratio)
        for j in range(sparsity - 1, -1, -1):
            for m in range(j + 1, sparsity):
                _subtract_product(system[j, sparsity], system[j, m], system[m, sparsity])
            for i in range(count):
                system[j, sparsity, i] *= inverse[j, i]
                coefficient[start + i, j] = system[j, sparsity, i]


@kernel(fastmath=FAST_MATH, forceinline=True)
def _subtract_product(target: np.ndarray, a: np.ndarray, b: np.ndarray) -> None:
    for i in range(len(target)):
        target[i] -= a[i] * b[i]
