"""The second paper's dictionaries, symmetric coefficients on the unit sphere, and noise (eq. 4)."""

import numpy as np
from scipy.linalg import hadamard

from gdm.signals.synthetic_settings import Synthetic


def dirac_hadamard(settings: Synthetic, rng: np.random.Generator) -> np.ndarray:
    """The standard basis, then as much of the Hadamard basis as `n_atoms` has room for."""
    dim = settings.n_channels * settings.n_times
    rows = np.vstack([np.eye(dim), hadamard(dim)])[: settings.n_atoms]
    return rows.reshape(-1, settings.n_channels, settings.n_times)


def skewed_basis(settings: Synthetic, rng: np.random.Generator) -> np.ndarray:
    """The standard basis, stretched along its diagonal by the factor `condition`."""
    rows = np.eye(settings.n_atoms) + (settings.condition - 1) / settings.n_atoms
    return rows.reshape(-1, settings.n_channels, settings.n_times)


def geometric_coefficients(settings: Synthetic, rng: np.random.Generator) -> np.ndarray:
    return _symmetrised(_near_one(settings, rng) ** np.arange(settings.sparsity), rng)


def dominant_coefficients(settings: Synthetic, rng: np.random.Generator) -> np.ndarray:
    first, n_others = _near_one(settings, rng), settings.sparsity - 1
    others = np.sqrt((1 - first**2) / max(n_others, 1))
    return _symmetrised(np.hstack([first, others.repeat(n_others, axis=1)]), rng)


def with_normalised_noise(
    signals: np.ndarray, level: float, rng: np.random.Generator
) -> np.ndarray:
    """Return (y + r) / √(1 + ‖r‖²), for Gaussian r whose entries have deviation `level`."""
    noise = level * rng.standard_normal(signals.shape)
    return (signals + noise) / np.sqrt(1 + np.square(noise).sum(axis=(1, 2), keepdims=True))


def _near_one(settings: Synthetic, rng: np.random.Generator) -> np.ndarray:
    return 1 - settings.spread * rng.random((settings.n_signals, 1))


def _symmetrised(sizes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Give unit norm and random signs. The generator's supports supply the random order."""
    signs = rng.choice([-1.0, 1.0], sizes.shape)
    return signs * sizes / np.linalg.norm(sizes, axis=1, keepdims=True)
