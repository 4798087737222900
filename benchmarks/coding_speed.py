"""Time sparse coding and decoding beside SPAMS, scikit-learn, SciPy and NumPy.

Run with the peers' Python. Arguments pick rows by a part of their names.
"""

from races import bound, growth, race, unchecked  # isort: skip

from functools import partial

import numpy as np
import spams
from scipy import fft, sparse
from sklearn.linear_model import orthogonal_mp

import gdm

# signals, channels, samples, atoms, sparsity
UNSHIFTED = [
    (10_000, 10, 20, 135, 3),
    (1, 10, 20, 135, 3),
    (100, 10, 20, 135, 3),
    (100_000, 10, 20, 135, 3),
    (10_000, 1, 16, 2, 1),
    (10_000, 1, 64, 256, 10),
    (2000, 3, 100, 2000, 5),
    (20, 1, 128, 5000, 5),
    (1000, 1, 256, 512, 50),
    (30, 3, 50, 2000, 50),
    (1000, 22, 80, 5, 2),
    (500, 64, 100, 50, 5),
    (200, 306, 100, 20, 3),
]
# lengths of the signals, channels, samples in an atom, atoms, sparsity
SHIFTED = [
    ([750] * 72, 22, 80, 5, 1),
    ([300], 3, 32, 5, 3),
    ([512] * 8, 8, 128, 5, 8),
    ([640] * 20, 64, 160, 5, 8),
    ([1000] * 5, 306, 100, 10, 5),
    ([400] * 10, 306, 16, 2, 1),
    ([2000] * 3, 1, 1000, 40, 3),
    ([5000] * 5, 3, 1000, 2, 5),
    ([200] * 10, 1, 16, 2000, 5),
    ([500] * 4, 3, 64, 300, 5),
    ([200_000], 1, 64, 10, 50),
    (range(100, 2000, 50), 3, 32, 20, 20),
]
SIMULTANEOUS = [
    (200, 10, 200, 135, 3),
    (10, 3, 16, 20, 2),
    (2000, 10, 20, 135, 3),
    (2000, 1, 64, 256, 10),
    (100, 3, 128, 256, 50),
    (100, 64, 100, 50, 5),
    (50, 306, 100, 20, 3),
    (20, 3, 100, 2000, 5),
]

rng = np.random.default_rng(0)


def random_atoms(dtype, *shape):
    atoms = rng.standard_normal(shape, dtype)
    return atoms / np.linalg.norm(atoms, axis=(1, 2), keepdims=True)


def draw(dtype, n_signals, n_channels, n_times, n_atoms, sparsity):
    job = f"{n_signals:,} x {n_channels} x {n_times} on {n_atoms:,} atoms, sparsity {sparsity}"
    signals = rng.standard_normal((n_signals, n_channels, n_times), dtype)
    return f"{job}, {dtype}", signals, random_atoms(dtype, n_atoms, n_channels, n_times)


def draw_shifted(dtype, lengths, n_channels, atom_length, n_atoms, sparsity):
    sizes = "-".join(f"{n:,}" for n in sorted({min(lengths), max(lengths)}))
    job = (
        f"{len(lengths)} x {n_channels} x {sizes} on {n_atoms:,} atoms of {atom_length:,} "
        f"with shifts, sparsity {sparsity}, {dtype}"
    )
    signals = [rng.standard_normal((n_channels, n_times), dtype) for n_times in lengths]
    signals = np.array(signals) if len(set(lengths)) == 1 else signals
    return job, signals, random_atoms(dtype, n_atoms, n_channels, atom_length)


def unshifted(dtype):
    for case in UNSHIFTED:
        (job, signals, atoms), sparsity = draw(dtype, *case), case[-1]
        rows, columns = signals.reshape(len(signals), -1), atoms.reshape(len(atoms), -1).T
        peers = {"SPAMS `omp`": partial(spams_omp, rows.T, columns, sparsity)}
        if len(signals) <= 100:
            peers["scikit-learn"] = partial(
                orthogonal_mp, columns, rows.T, n_nonzero_coefs=sparsity
            )
        ours = partial(gdm.sparse_encode, signals, atoms, sparsity)
        race(f"Code {job}", ours, peers, unchecked)
        if case == UNSHIFTED[0]:
            bound(f"Code {job}", ours, "its one matrix product", partial(np.matmul, rows, columns))


def spams_omp(signals, atoms, sparsity):
    # Without explicit zeros, its float32 code sometimes stops before the first pick.
    code = spams.omp(signals, atoms, L=sparsity, eps=0.0, lambda1=0.0, numThreads=1)
    assert code.nnz > 0.99 * sparsity * signals.shape[1]


def shifted(dtype):
    for case in SHIFTED:
        job, signals, atoms = draw_shifted(dtype, *case)
        peer = {"matching pursuit by SciPy's FFT": partial(fft_pursuit, signals, atoms, case[-1])}
        race(f"Code {job}", partial(gdm.sparse_encode, signals, atoms, case[-1]), peer, unchecked)


def long_signal(dtype):
    atoms, works = random_atoms(dtype, 5, 1, 64), {}
    for sparsity in (1000, 10_000, 100_000):
        signal = rng.standard_normal((1, 1, 100 * sparsity), dtype)
        works[f"{sparsity:,} terms"] = partial(gdm.sparse_encode, signal, atoms, sparsity)
    growth(f"Code one signal with a term every 100 samples, {dtype}", works)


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


def simultaneous(dtype):
    """SPAMS has one dictionary for all channels, so ours repeats it, and is not told so."""
    for case in SIMULTANEOUS:
        (job, signals, atoms), sparsity = draw(dtype, *case), case[-1]
        atoms = random_atoms(dtype, len(atoms), 1, atoms.shape[2])
        columns = signals.reshape(-1, signals.shape[2]).T
        groups = np.arange(0, columns.shape[1], signals.shape[1], dtype=np.int32)
        ours = partial(gdm.simultaneous_omp, signals, atoms.repeat(case[1], axis=1), sparsity)
        peer = partial(
            spams.somp, columns, atoms[:, 0].T, groups, L=sparsity, eps=0.0, numThreads=1
        )
        race(f"Simultaneous OMP, {job}", ours, {"SPAMS `somp`": peer}, unchecked)


def decoding(dtype):
    for case in UNSHIFTED:
        job, signals, atoms = draw(dtype, *case)
        code = gdm.sparse_encode(signals, atoms, case[-1])
        peer = {"SciPy's sparse product": partial(sparse_product, code, atoms)}
        race(f"Decode {job}", partial(gdm.sparse_decode, code, atoms), peer, same_samples)
    for case in SHIFTED:
        job, signals, atoms = draw_shifted(dtype, *case)
        code = gdm.sparse_encode(signals, atoms, case[-1])
        peer = {"NumPy, term by term": partial(add_terms, code, atoms)}
        race(f"Decode {job}", partial(gdm.sparse_decode, code, atoms), peer, same_samples)
    for case in SIMULTANEOUS:
        job, signals, atoms = draw(dtype, *case)
        code = gdm.simultaneous_omp(signals, atoms, case[-1])
        peer = {"NumPy's `einsum`": partial(add_by_channel, code, atoms)}
        race(
            f"Decode by channel, {job}", partial(gdm.sparse_decode, code, atoms), peer, same_samples
        )


def sparse_product(code, atoms):
    starts = np.arange(0, code.atom.size + 1, code.atom.shape[1])
    terms = code.coefficient.ravel(), code.atom.ravel(), starts
    return sparse.csr_array(terms, (len(code.atom), len(atoms))) @ atoms.reshape(len(atoms), -1)


def same_samples(ours, theirs):
    ours, theirs = (np.concatenate([signal.ravel() for signal in side]) for side in (ours, theirs))
    return np.allclose(ours, theirs, atol=1e-4)


def add_terms(code, atoms):
    signals = [np.zeros((atoms.shape[1], n_times), atoms.dtype) for n_times in code.lengths]
    for signal, *terms in zip(signals, code.atom, code.shift, code.coefficient, strict=True):
        for atom, shift, coefficient in zip(*terms, strict=True):
            signal[:, shift : shift + atoms.shape[2]] += coefficient * atoms[atom]
    return signals


def add_by_channel(code, atoms):
    return np.einsum("isc,isct->ict", code.coefficient, atoms[code.atom])


if __name__ == "__main__":
    for rows in (unshifted, shifted, long_signal, simultaneous, decoding):
        for dtype in ("float32", "float64"):
            rows(dtype)
