"""Time `gdm.sparse_encode` beside SPAMS and, with shifts, a pursuit in NumPy and SciPy.

Run with the peers' Python.
"""

from timing import seconds, show  # isort: skip

import numpy as np
import spams
from scipy import fft

import gdm

# signals, channels, samples, atoms, sparsity
UNSHIFTED = [
    (10_000, 10, 20, 135, 3),
    (100, 10, 20, 135, 3),
    (100_000, 10, 20, 135, 3),
    (10_000, 1, 16, 2, 1),
    (10_000, 1, 64, 256, 10),
    (2000, 3, 100, 2000, 5),
    (1000, 1, 256, 512, 50),
    (500, 64, 100, 50, 5),
    (200, 306, 100, 20, 3),
]
# lengths of the signals, channels, samples in an atom, atoms, sparsity
SHIFTED = [
    ([750] * 72, 22, 80, 5, 1),
    ([512] * 8, 8, 128, 5, 8),
    ([640] * 20, 64, 160, 5, 8),
    ([1000] * 5, 306, 100, 10, 5),
    ([5000] * 5, 3, 1000, 2, 5),
    ([200] * 10, 1, 16, 2000, 5),
    ([200_000], 1, 64, 10, 50),
    (range(100, 2000, 50), 3, 32, 20, 20),
]

rng = np.random.default_rng(0)


def random_atoms(*shape):
    atoms = rng.standard_normal(shape, np.float32)
    return atoms / np.linalg.norm(atoms, axis=(1, 2), keepdims=True)


def unshifted(n_signals, n_channels, n_times, n_atoms, sparsity):
    atoms = random_atoms(n_atoms, n_channels, n_times)
    signals = rng.standard_normal((n_signals, n_channels, n_times), np.float32)
    rows, columns = signals.reshape(n_signals, -1), atoms.reshape(n_atoms, -1).T
    job = f"Code {n_signals:,} x {n_channels} x {n_times} on {n_atoms:,} atoms, sparsity {sparsity}"
    ours = seconds(lambda: gdm.sparse_encode(signals, atoms, sparsity))
    theirs = min(spams_seconds(rows.T, columns, sparsity, dtype) for dtype in "fd")
    show(job, ours, "SPAMS `omp`", theirs)
    if (n_signals, n_atoms) == (10_000, 135):
        show(job, ours, "its one matrix product", seconds(lambda: rows @ columns))


def spams_seconds(signals, atoms, sparsity, dtype):
    signals, atoms = np.asfortranarray(signals, dtype), np.asfortranarray(atoms, dtype)

    def encode():
        # Without explicit zeros, its float32 code sometimes stops before the first pick.
        code = spams.omp(signals, atoms, L=sparsity, eps=0.0, lambda1=0.0, numThreads=1)
        assert code.nnz > 0.99 * sparsity * signals.shape[1]

    return seconds(encode, repeats=3)


def shifted(lengths, n_channels, atom_length, n_atoms, sparsity):
    atoms = random_atoms(n_atoms, n_channels, atom_length)
    signals = [rng.standard_normal((n_channels, n_times), np.float32) for n_times in lengths]
    sizes = "-".join(f"{n:,}" for n in sorted({min(lengths), max(lengths)}))
    job = (
        f"Code {len(signals)} x {n_channels} x {sizes} on {n_atoms:,} atoms of {atom_length:,} "
        f"with shifts, sparsity {sparsity}"
    )
    ours = seconds(lambda: gdm.sparse_encode(signals, atoms, sparsity), repeats=3)
    theirs = seconds(lambda: fft_pursuit(signals, atoms, sparsity), repeats=1, warm_up=False)
    show(job, ours, "matching pursuit by SciPy's FFT", theirs)


def fft_pursuit(signals, atoms, sparsity):
    """Correlate the whole residual again after each pick. It spares itself the refits of OMP."""
    length, spectra = atoms.shape[2], {}
    for signal in signals:
        residual, size = signal.copy(), fft.next_fast_len(signal.shape[1], real=True)
        if size not in spectra:
            spectra[size] = fft.rfft(atoms, size).conj()
        for _ in range(sparsity):
            products = (spectra[size] * fft.rfft(residual, size)).sum(axis=1)
            scores = fft.irfft(products, size)[:, : signal.shape[1] - length + 1]
            atom, shift = np.unravel_index(np.abs(scores).argmax(), scores.shape)
            residual[:, shift : shift + length] -= scores[atom, shift] * atoms[atom]


if __name__ == "__main__":
    for case in UNSHIFTED:
        unshifted(*case)
    for case in SHIFTED:
        shifted(*case)
