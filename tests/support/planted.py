"""Signals made of known atoms, and plain NumPy measures of how well those were found."""

import numpy as np


def unit(atoms):
    return atoms / np.linalg.norm(atoms, axis=(1, 2), keepdims=True)


def mixtures(seed, shape, n_signals, sparsity, snr_db=np.inf, coefficients="uniform"):
    """Return unshifted signals, and their (n_atoms, n_channels, n_times) atoms."""
    rng = np.random.default_rng([seed, 1])
    atoms = unit(rng.uniform(-1, 1, shape))
    support = rng.random((n_signals, shape[0])).argsort(axis=1)[:, :sparsity]
    weights = {
        "uniform": rng.uniform(-1, 1, support.shape),
        "positive": rng.uniform(0, 1, support.shape),
        "gaussian": rng.standard_normal(support.shape),
    }[coefficients]
    clean = np.einsum("ns,nsct->nct", weights, atoms[support])
    noise = unit(rng.standard_normal(clean.shape)) * 10 ** (-snr_db / 20)
    return clean + noise * np.linalg.norm(clean, axis=(1, 2), keepdims=True), atoms


def bursts(seed, shape=(5, 22, 80), lengths=(750,) * 72, each=1, snr_db=10, signs=(-1, 1)):
    """Return a list of noisy trials, each with tapered atoms at random times, and those atoms."""
    rng = np.random.default_rng([seed, 2])
    n_atoms, n_channels, length = shape
    atoms = unit(rng.standard_normal(shape) * np.hanning(length))
    deviation = np.sqrt(10 ** (-snr_db / 10) / (n_channels * length))
    trials = [deviation * rng.standard_normal((n_channels, n_times)) for n_times in lengths]
    for turn in range(len(trials) * each):
        trial = trials[turn // each]
        start = rng.integers(trial.shape[1] - length + 1)
        amplitude = rng.uniform(0.5, 1.5) * rng.choice(signs)
        trial[:, start : start + length] += amplitude * atoms[turn % n_atoms]
    return trials, atoms


def best_matches(true, learned, shifts=False):
    """Return each true atom's largest absolute correlation with a learned one."""
    length = true.shape[2]
    padded = np.pad(learned, [(0, 0), (0, 0), (length - 1,) * 2]) if shifts else learned
    windows = np.lib.stride_tricks.sliding_window_view(padded, length, axis=2)
    return np.abs(np.tensordot(true, windows, [(1, 2), (1, 3)])).max(axis=(1, 2))
