"""Atoms as points in Euclidean space, for the `spatial` and `frequency` grounds."""

import numpy as np

RIDGE = 1e-4


def spatial(atoms: np.ndarray, rank: int | None = None) -> np.ndarray:
    """Describe how each atom is spread over the channels. Returns (n_atoms, d)."""
    atoms = np.asarray(atoms, dtype=np.float64)
    n_channels = atoms.shape[1]
    values, vectors = np.linalg.eigh(atoms @ atoms.transpose(0, 2, 1))
    floor = values[:, -min(rank or n_channels, n_channels), None]
    logs = np.log(np.maximum(values, floor) / values[:, -1:] + RIDGE)
    logs -= logs.mean(axis=1, keepdims=True)
    matrices = (vectors * logs[:, None]) @ vectors.transpose(0, 2, 1)
    rows, columns = np.triu_indices(n_channels)
    return matrices[:, rows, columns] * np.where(rows == columns, 1, np.sqrt(2))


def frequency(atoms: np.ndarray) -> np.ndarray:
    """Return each atom's amplitude spectrum, pooled over channels, at unit norm."""
    spectra = np.linalg.norm(np.fft.rfft(np.asarray(atoms, dtype=np.float64)), axis=1)
    return spectra / np.linalg.norm(spectra, axis=1, keepdims=True)
