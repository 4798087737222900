"""M-OMP and matching pursuit without shifts, where a signal is simply a long vector."""

from collections.abc import Callable

import numpy as np

from gdm.coding.code import UNUSED, Code
from gdm.coding.coder import Coder, Patches, rounding
from gdm.coding.vectors import add_scaled, find, peak
from gdm.compiled import FAST_MATH, kernel

# Correlations are made and used a block at a time, so that they stay in the processor's cache.
BLOCK_SIGNALS = 1024


class PlainCoder(Coder):
    """Codes (n_signals, n_channels, n_times) signals on atoms of the same shape."""

    def __init__(self, signals: np.ndarray, orthogonal: bool = True) -> None:
        super().__init__(signals, signals.shape[2])
        self.rows = signals.reshape(len(signals), -1)
        self.orthogonal = orthogonal

    def encode(self, atoms: np.ndarray, sparsity: int) -> tuple[Code, np.ndarray]:
        columns = _padded_columns(atoms)
        gram = columns.T @ columns if sparsity > 1 else np.empty((0, 0), self.dtype)
        code, explained = Code.empty(self.lengths, sparsity, self.dtype), np.zeros(len(self.rows))
        pursue = _orthogonal_pursuit if self.orthogonal else _matching_pursuit
        for start in range(0, len(self.rows), BLOCK_SIGNALS):
            block = slice(start, start + BLOCK_SIGNALS)
            outputs = code.atom[block], code.coefficient[block], explained[block]
            pursue(self.rows[block] @ columns, gram, rounding(self.dtype), *outputs)
        return code, explained

    def patches(self, atoms: np.ndarray, code: Code, chosen: np.ndarray) -> Patches:
        patches = Patches(self.rows[chosen], code.atom[chosen], code.coefficient[chosen])
        _subtract_terms(*patches, atoms.reshape(len(atoms), -1))
        return patches

    def statistics(self, code: Code, n_atoms: int) -> tuple[np.ndarray, np.ndarray]:
        """Return CᵀC and CᵀY, for coefficients C (n_signals, n_atoms) and flattened signals Y."""
        products = np.zeros((n_atoms, n_atoms), self.dtype)
        sums = np.zeros((n_atoms, self.rows.shape[1]), self.dtype)
        _accumulate(self.rows, code.atom, code.coefficient, products, sums)
        return products, sums

    def pull(self, code: Code, n_atoms: int) -> Callable[[np.ndarray], np.ndarray]:
        products, sums = self.statistics(code, n_atoms)
        return lambda atoms: (sums - products @ atoms.reshape(sums.shape)).reshape(atoms.shape)


def _padded_columns(atoms: np.ndarray) -> np.ndarray:
    """Add zero atoms up to a whole number of vector registers, which spares each loop its tail."""
    rows = np.zeros((-(-len(atoms) // 8) * 8, atoms[0].size), atoms.dtype)
    rows[: len(atoms)] = atoms.reshape(len(atoms), -1)
    return rows.T


@kernel(fastmath=FAST_MATH)
def _orthogonal_pursuit(
    correlations: np.ndarray,
    gram: np.ndarray,
    floor: float,
    atom: np.ndarray,
    coefficient: np.ndarray,
    explained: np.ndarray,
) -> None:
    """Fill the last three arguments, and overwrite the (n_signals, n_atoms) correlations.

    Row j of `basis` correlates every atom with the j-th pick, made orthonormal to earlier picks.
    Its entries at the picks are the Cholesky factor of their Gram matrix.
    """
    sparsity = atom.shape[1]
    basis = np.empty((sparsity, correlations.shape[1]), gram.dtype)
    inverse = np.empty(sparsity, gram.dtype)  # of the factor's diagonal
    for i in range(len(correlations)):
        left, count, least = correlations[i], 0, 0.0
        for j in range(sparsity):
            size = peak(left)
            k = find(left, size)
            pivot = 1.0
            for m in range(j):
                pivot -= basis[m, k] ** 2
            if size <= least or pivot <= floor:
                break
            least = max(least, floor * size)
            inverse[j] = 1 / np.sqrt(pivot)
            atom[i, j], coefficient[i, j] = k, left[k] * inverse[j]
            explained[i] += np.float64(coefficient[i, j]) ** 2
            count += 1
            if count < sparsity:
                deflate(left, basis, gram[k], j, k, inverse[j], coefficient[i, j])
        for j in range(count - 1, -1, -1):
            for m in range(j + 1, count):
                coefficient[i, j] -= basis[j, atom[i, m]] * coefficient[i, m]
            coefficient[i, j] *= inverse[j]


@kernel(fastmath=FAST_MATH, forceinline=True)
def deflate(
    left: np.ndarray,
    basis: np.ndarray,
    overlaps: np.ndarray,
    j: int,
    k: int,
    inverse: float,
    weight: float,
) -> None:
    """Make atom `k` row `j` of the basis, and take its part out of the correlations."""
    row = basis[j]
    for n in range(len(row)):
        row[n] = inverse * overlaps[n]
    for m in range(0, j - 3, 4):  # Four rows at a time spare most loads and stores of `row`.
        a, b, c, d = basis[m], basis[m + 1], basis[m + 2], basis[m + 3]
        p, q, r, s = a[k], b[k], c[k], d[k]
        for n in range(len(row)):
            row[n] -= inverse * (p * a[n] + q * b[n] + r * c[n] + s * d[n])
    for m in range(j - j % 4, j):
        add_scaled(row, basis[m], -inverse * basis[m, k])
    add_scaled(left, row, -weight)


@kernel(fastmath=FAST_MATH)
def _matching_pursuit(
    correlations: np.ndarray,
    gram: np.ndarray,
    floor: float,
    atom: np.ndarray,
    coefficient: np.ndarray,
    explained: np.ndarray,
) -> None:
    sparsity = atom.shape[1]
    for i in range(len(correlations)):
        left, least = correlations[i], 0.0
        for j in range(sparsity):
            size = peak(left)
            if size <= least:
                break
            least = max(least, floor * size)
            k = find(left, size)
            atom[i, j], coefficient[i, j] = k, left[k]
            explained[i] += np.float64(size) ** 2
            if j + 1 < sparsity:
                add_scaled(left, gram[k], -left[k])


@kernel(fastmath=FAST_MATH)
def _subtract_terms(
    rows: np.ndarray, atom: np.ndarray, coefficient: np.ndarray, atoms: np.ndarray
) -> None:
    for i in range(len(rows)):
        for j in range(atom.shape[1]):
            add_scaled(rows[i], atoms[atom[i, j]], -coefficient[i, j])


@kernel(fastmath=FAST_MATH)
def _accumulate(
    rows: np.ndarray,
    atom: np.ndarray,
    coefficient: np.ndarray,
    products: np.ndarray,
    sums: np.ndarray,
) -> None:
    for i in range(len(rows)):
        for j in range(atom.shape[1]):
            if atom[i, j] != UNUSED:
                add_scaled(sums[atom[i, j]], rows[i], coefficient[i, j])
                for m in range(atom.shape[1]):
                    products[atom[i, j], atom[i, m]] += coefficient[i, j] * coefficient[i, m]
