"""Signals made from a known dictionary, to score learners against (first paper, section 7.1)."""

from collections.abc import Callable
from typing import Any

import numpy as np

from gdm.errors import InputError
from gdm.signals import symmetric
from gdm.signals.synthetic_settings import Synthetic

Draw = Callable[[Synthetic, np.random.Generator], np.ndarray]

# Each gives (n_atoms, n_channels, n_times), at any scale.
DICTIONARIES: dict[str, Draw] = {
    "uniform": lambda s, rng: rng.uniform(-1, 1, (s.n_atoms, s.n_channels, s.n_times)),
    "gaussian": lambda s, rng: rng.standard_normal((s.n_atoms, s.n_channels, s.n_times)),
    "dirac_hadamard": symmetric.dirac_hadamard,
    "skewed_basis": symmetric.skewed_basis,
}

# Each gives (n_signals, sparsity).
COEFFICIENTS: dict[str, Draw] = {
    "uniform": lambda s, rng: rng.uniform(-1, 1, (s.n_signals, s.sparsity)),
    "gaussian": lambda s, rng: rng.standard_normal((s.n_signals, s.sparsity)),
    "positive": lambda s, rng: rng.uniform(0, 1, (s.n_signals, s.sparsity)),
    "signs": lambda s, rng: rng.choice([-1.0, 1.0], (s.n_signals, s.sparsity)),
    "geometric": symmetric.geometric_coefficients,
    "dominant": symmetric.dominant_coefficients,
}


def make_signals(random_state: int | None = None, **settings: Any) -> tuple[np.ndarray, np.ndarray]:
    """Draw a dictionary, and signals Y = Σ a·R·U + noise that each sum a few of its atoms.

    Args:
        random_state: One seed gives the same atoms, supports and coefficients whatever `snr_db`
            and `rotated` are.
        settings: Any key of a study's `[synthetic]` section: `n_atoms`, `n_channels`, `n_times`,
            `n_signals`, `sparsity`, `dictionary`, `coefficients`, `rotated`, `reflections`,
            `max_shift`, `snr_db`. The defaults are the first paper's problem, without noise.

    Returns:
        (n_signals, n_channels, n_times + max_shift) signals, and the (n_atoms, n_channels, n_times)
        atoms, each of unit Frobenius norm.

    Raises:
        InputError: If a setting is unknown or out of range.
    """
    try:
        checked = Synthetic(**settings)
    except ValueError as error:
        raise InputError(str(error)) from None
    return generate(checked, random_state)


def generate(settings: Synthetic, seed: int | None) -> tuple[np.ndarray, np.ndarray]:
    """Return one repeat's signals and true atoms, as `make_signals` describes."""
    # A stream each, so that turning one ingredient on leaves the others as they were.
    for_atoms, for_codes, for_rotations, for_shifts, for_noise = np.random.default_rng(seed).spawn(
        5
    )
    atoms = DICTIONARIES[settings.dictionary](settings, for_atoms)
    atoms = atoms / np.linalg.norm(atoms, axis=(1, 2), keepdims=True)
    supports = _distinct_atoms(settings, for_codes)
    coefficients = COEFFICIENTS[settings.coefficients](settings, for_codes)

    count, channels = settings.n_signals, settings.n_channels
    signals = np.zeros((count, channels, settings.signal_length))
    windows = np.lib.stride_tricks.sliding_window_view(signals, settings.n_times, 2, writeable=True)
    for atom, coefficient in zip(supports.T, coefficients.T, strict=True):
        terms = atoms[atom]
        terms *= coefficient[:, None, None]
        if settings.rotated:
            terms = random_rotations(count, channels, for_rotations, settings.reflections) @ terms
        if settings.max_shift:
            shifts = for_shifts.integers(settings.max_shift + 1, size=count)
            windows[np.arange(count), :, shifts] += terms
        else:
            signals += terms
    if np.isfinite(settings.snr_db):
        signals += _noise(signals, settings.snr_db, for_noise)
    if settings.noise_level:
        signals = symmetric.with_normalised_noise(signals, settings.noise_level, for_noise)
    return signals, atoms


def random_rotations(
    count: int,
    n_channels: int,
    random_state: int | np.random.Generator | None = None,
    reflections: bool = True,
) -> np.ndarray:
    """Draw (count, n_channels, n_channels) orthogonal matrices uniformly (by Haar measure).

    With `reflections=False` each has determinant +1.
    """
    gaussian = np.random.default_rng(random_state).standard_normal((count, n_channels, n_channels))
    rotations, triangles = np.linalg.qr(gaussian)
    # QR's own choice of signs is not uniform.
    rotations *= np.sign(np.diagonal(triangles, axis1=1, axis2=2))[:, None, :]
    if not reflections:
        rotations[:, 0] *= np.sign(np.linalg.det(rotations))[:, None]
    return rotations


def _distinct_atoms(settings: Synthetic, rng: np.random.Generator) -> np.ndarray:
    """Return (n_signals, sparsity) atom numbers, by Floyd's sampling without replacement."""
    supports = np.empty((settings.n_signals, settings.sparsity), dtype=np.intp)
    for term, last in enumerate(range(settings.n_atoms - settings.sparsity, settings.n_atoms)):
        drawn = rng.integers(last + 1, size=settings.n_signals)
        taken = (supports[:, :term] == drawn[:, None]).any(axis=1)
        supports[:, term] = np.where(taken, last, drawn)
    return rng.permuted(supports, axis=1)


def _noise(signals: np.ndarray, snr_db: float, rng: np.random.Generator) -> np.ndarray:
    noise = rng.standard_normal(signals.shape)
    energy, own = (np.einsum("ict,ict->i", values, values) for values in (signals, noise))
    noise *= (np.sqrt(energy / own) * 10 ** (-snr_db / 20))[:, None, None]
    return noise
