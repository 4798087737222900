"""M-OMP and matching pursuit without shifts, where a signal is simply a long vector."""

from collections.abc import Callable

import numpy as np

from gdm.coding.code import UNUSED, Code
from gdm.coding.coder import Coder, Patches, rounding
from gdm.coding.lanes import WIDTH, aligned_zeros
from gdm.coding.products import THIN, inner_products
from gdm.coding.pursuit_steps import take_steps
from gdm.coding.vectors import add_scaled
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
        parts = self.rows[:, None], atoms.reshape(len(atoms), 1, -1)
        atom, weights, explained = pursue(*parts, sparsity, self.orthogonal)
        return Code(atom, np.zeros(atom.shape, np.int64), weights[:, :, 0], self.lengths), explained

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


def pursue(
    signals: np.ndarray, atoms: np.ndarray, sparsity: int, orthogonal: bool = True
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the picks, their (n_signals, sparsity, n_parts) coefficients and the energy explained.

    Signals and atoms are (n, n_parts, n_values). The parts of a signal share their picks, and each
    has its own coefficients: M-OMP has one part, and simultaneous OMP one for each channel. Each
    part of an atom has norm 1 or 0. Only if `orthogonal` are the picks refitted.
    """
    (count, n_parts, _), dtype = signals.shape, signals.dtype
    signals, atoms = np.ascontiguousarray(signals), np.ascontiguousarray(atoms, dtype)
    if count > BLOCK_SIGNALS and len(atoms) > THIN:  # BLAS is slow on a last odd few.
        atoms = np.concatenate([atoms, np.zeros((-len(atoms) % 4, *atoms.shape[1:]), dtype)])
    atom, explained = np.empty((count, sparsity), np.int64), np.zeros(count)
    weights = np.zeros((count, sparsity, n_parts), dtype)
    # The Gram matrix costs as much as half of its rows would. If fewer are needed, all signals
    # take each step together, and only the rows of their last picks are made.
    if 0 < 2 * count * (sparsity - 1) <= len(atoms):
        size, stride, n_overlaps, n_bases = count, 1, count, count
    else:
        size = min(count, max(BLOCK_SIGNALS // n_parts, 128))
        stride, n_overlaps, n_bases = sparsity, len(atoms) if sparsity > 1 else 0, 1
    chunks = -(-len(atoms) // WIDTH)
    rows = aligned_zeros((n_overlaps + size + n_bases * sparsity, n_parts, chunks, WIDTH), dtype)
    overlaps, left = rows[:n_overlaps], rows[n_overlaps : n_overlaps + size]
    basis = rows[n_overlaps + size :].reshape(n_bases, n_parts, sparsity, chunks, WIDTH)
    state = left, overlaps, basis, np.empty(basis.shape[:3], dtype), np.empty(size, dtype)
    rules = orthogonal, rounding(dtype), n_parts if n_parts > 1 else None
    if stride > 1:
        _correlate(atoms, atoms, overlaps)
    for start in range(0, count, size):
        block = slice(start, start + size)
        _correlate(signals[block], atoms, left)
        outputs = atom[block], weights[block], explained[block]
        for step in range(0, sparsity, stride):
            if step:
                _correlate(atoms.take(atom[:, step - 1], axis=0), atoms, overlaps)
            take_steps(step, step + stride, *rules, *state, *outputs)
    return atom, weights, explained


def _correlate(items: np.ndarray, atoms: np.ndarray, rows: np.ndarray) -> None:
    inner_products(items, atoms, rows[: len(items)].reshape(len(items), rows.shape[1], -1))


@kernel(fastmath=FAST_MATH, _nrt=False)
def _subtract_terms(
    rows: np.ndarray, atom: np.ndarray, coefficient: np.ndarray, atoms: np.ndarray
) -> None:
    for i in range(len(rows)):
        for j in range(atom.shape[1]):
            add_scaled(rows[i], atoms[atom[i, j]], -coefficient[i, j])


@kernel(fastmath=FAST_MATH, _nrt=False)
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
                k, weight = atom[i, j], coefficient[i, j]
                add_scaled(sums[k], rows[i], weight)
                for m in range(atom.shape[1]):
                    products[k, np.uintp(max(atom[i, m], 0))] += weight * coefficient[i, m]
