"""nD registration: the orthogonal Procrustes problem of the first paper's section 6.3."""

from typing import Any, NamedTuple

import numpy as np

from gdm.arrays import as_atoms, as_signals, is_univariate
from gdm.coding.coder import split_norms
from gdm.coding.spans import is_wide, narrowed, widened
from gdm.errors import InputError


class Registration(NamedTuple):
    """The scale and rotation that bring each atom nearest to its signal."""

    coefficient: np.ndarray
    rotation: np.ndarray


def register(atoms: Any, signals: Any, reflections: bool = True) -> Registration:
    """Minimise ‖Z − a·R·U‖ over a ≥ 0 and orthogonal R, for each atom U and its signal Z.

    With Z·Uᵀ = PΣQᵀ, the rotation is PQᵀ and the coefficient is trace Σ / ‖U‖². If U or Z is
    rank-deficient, R is one of the many that are best.

    Args:
        atoms: (n, n_channels, n_times), or one (n_channels, n_times) atom for all the signals.
        signals: The same; one signal serves all the atoms.
        reflections: False keeps the determinant of R at +1.

    Returns:
        `coefficient` (n,) and `rotation` (n, n_channels, n_channels), without the first axis if
        one atom met one signal.

    Raises:
        InputError: For NaN, a zero atom, or shapes that do not match.
    """
    (U, one_atom), (Z, one_signal) = _stack(atoms, "atom"), _stack(signals, "signal")
    if U.shape[1:] != Z.shape[1:] or (len(U) != len(Z) and 1 not in (len(U), len(Z))):
        raise InputError(f"Atoms of shape {U.shape} cannot be paired with signals of {Z.shape}.")
    U, norms = split_norms(U.astype(np.promote_types(U.dtype, Z.dtype), copy=False))
    if is_wide(*U.shape[1:]):
        (atom_axes, U), (signal_axes, Z) = narrowed(U, U.shape[2]), narrowed(Z, Z.shape[2])
        trace, rotation = _procrustes(Z @ U.mT, reflections=True)
        rotation = widened(rotation, signal_axes, atom_axes, reflections)
    else:
        trace, rotation = _procrustes(Z @ U.mT, reflections)
    index = 0 if one_atom and one_signal else slice(None)
    return Registration((trace / norms)[index], rotation[index])


def _procrustes(cross: np.ndarray, reflections: bool) -> tuple[np.ndarray, np.ndarray]:
    """Return the largest ⟨R, cross⟩, or 0 if that is negative, and the R that has it."""
    left, values, right = np.linalg.svd(cross)
    if not reflections:
        signs = np.sign(np.linalg.det(left @ right))
        left[:, :, -1] *= signs[:, None]
        values[:, -1] *= signs
    return np.maximum(values.sum(axis=1), 0), left @ right


def _stack(items: Any, name: str) -> tuple[np.ndarray, bool]:
    """Return the checked (n, n_channels, n_times) array, and whether it came as one matrix."""
    stack = as_signals(items, name)
    if isinstance(stack, list):
        raise InputError(f"The {name}s differ in length, so they cannot be registered.")
    single = is_univariate(items)
    stack = stack.swapaxes(0, 1) if single else stack
    return np.asarray(as_atoms(stack)) if name == "atom" else stack, single
