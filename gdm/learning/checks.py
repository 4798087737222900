"""Checks of a learner's parameters against its signals."""

from numbers import Real
from typing import Any

import numpy as np

from gdm.arrays import Items, as_atoms
from gdm.coding.coder import Coder, signal_lengths, split_norms
from gdm.errors import InputError


def check_tolerance(tol: Any) -> None:
    if not isinstance(tol, Real) or not 0 <= float(tol) < 1:
        raise InputError(f"tol must be at least 0 and below 1, not {tol!r}.")


def check_flag(name: str, value: Any) -> None:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be True or False, not {value!r}.")


def check_unshifted(signals: Items, atom_length: int, learner: str, shifts: bool) -> None:
    """Refuse signals that are not as long as the atoms, in the words that scikit-learn uses."""
    if isinstance(signals, list) or signals.shape[2] != atom_length:
        lengths, n_channels = signal_lengths(signals), len(signals[0])
        odd = int(np.argmax(lengths != atom_length))
        remedy = "Set atom_length to allow shifts" if shifts else f"{learner} has no shifts"
        raise InputError(
            f"Signal {odd} has {lengths[odd]} samples, but the atoms {atom_length} "
            f"(X has {n_channels * lengths[odd]} features, but {learner} is expecting "
            f"{n_channels * atom_length} features as input). {remedy}."
        )


def refuse_silence(coder: Coder) -> None:
    if coder.total_energy == 0:
        raise InputError("The signals are all zero, so there is nothing to explain.")


def as_start(init: Any, n_atoms: int, coder: Coder) -> np.ndarray:
    """Return a user's starting atoms, with unit norm and the coder's dtype."""
    atoms, shape = as_atoms(init, "starting atom"), (n_atoms, *coder.atom_shape)
    if isinstance(atoms, list) or atoms.shape != shape:
        given = "atoms of unequal lengths" if isinstance(atoms, list) else atoms.shape
        raise InputError(f"init must have shape {shape}, not {given}.")
    return split_norms(atoms)[0].astype(coder.dtype)


def as_generator(random_state: Any) -> np.random.Generator:
    try:
        return np.random.default_rng(random_state)
    except (TypeError, ValueError) as error:
        raise InputError(f"random_state {random_state!r} is no seed: {error}") from error
