"""Users' signals and atoms as checked arrays, in MNE's axis order."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from gdm.errors import InputError
from gdm.sensors import recorded_signals, recordings_in

# One (n, n_channels, n_times) array or, if the lengths differ, n (n_channels, n_times) arrays.
Items = np.ndarray | list[np.ndarray]
_SEQUENCES = (list, tuple)


class _NotNumbers(InputError, TypeError):
    """scikit-learn expects a TypeError for objects that are not numbers."""


def as_signals(X: Any, name: str = "signal", *, finite: bool = True) -> Items:
    """Return `X` as a finite (n, n_channels, n_times) array, or a list if the lengths differ.

    `X` is a 3-D array, a 2-D array of univariate signals, a sequence of 1-D or 2-D arrays, or an
    object with `get_data()`, such as MNE's Epochs, of which the good signal channels count.
    float32 stays; other types become float64. The result is C-ordered and may share memory with
    `X`, so do not write to it. Anything else raises `InputError`, which calls each item a `name`.
    `finite=False` skips an array's search for NaN and infinity, if the caller would notice them.
    """
    X = recorded_signals(X)
    if hasattr(X, "toarray"):
        raise InputError(f"The {name}s are a sparse matrix; pass a dense array, by `.toarray()`.")
    if _is_ragged(X):
        return _as_list(X, name)
    array = _as_floats(X, name)
    _check_shape(array.shape, name)
    array = array[:, None] if array.ndim == 2 else array
    if finite:
        _check_finite(array, name)
    return array


def as_atoms(A: Any, name: str = "atom") -> Items:
    """Return atoms as `as_signals` returns signals, and refuse an atom that is all zero."""
    atoms = as_signals(A, name)
    if isinstance(atoms, list):
        used: Any = [atom.any() for atom in atoms]
    elif np.count_nonzero(atoms[:, 0, atoms.shape[2] // 2]) == len(atoms):
        return atoms  # One sample of each clears nearly every input.
    else:
        used = (atoms != 0).any((1, 2))
    if not np.all(used):
        raise InputError(f"{name.capitalize()} {np.argmin(used)} is all zero.")
    return atoms


def is_univariate(X: Any) -> bool:
    """Tell whether signals that `as_signals` accepts came without an axis of channels."""
    if recordings_in(X):
        return False
    return np.ndim(X[0] if isinstance(X, _SEQUENCES) else np.asarray(X)[0]) == 1


def map_items(function: Callable[[np.ndarray], np.ndarray], items: Items) -> Items:
    """Apply `function` to the whole array, or to each item of a list."""
    return [function(item) for item in items] if isinstance(items, list) else function(items)


def _is_ragged(X: Any) -> bool:
    if isinstance(X, np.ndarray):
        return X.ndim == 1 and X.dtype == object
    try:
        return isinstance(X, _SEQUENCES) and len({np.shape(item) for item in X}) > 1
    except ValueError:  # An item is itself ragged, which its own conversion reports.
        return True


def _as_list(X: Any, name: str) -> Items:
    items = [_as_floats(item, name) for item in X]
    for index, item in enumerate(items):
        if item.ndim not in (1, 2) or item.size == 0:
            raise InputError(
                f"{name.capitalize()} {index} has shape {item.shape}; "
                "expected (n_channels, n_times) or (n_times,), not empty."
            )
        items[index] = np.atleast_2d(item)
        if len(items[index]) != len(items[0]):
            raise InputError(
                f"{name.capitalize()} {index} has {len(items[index])} channels, "
                f"but {name} 0 has {len(items[0])}."
            )
        _check_finite(items[index][None], name, first=index)
    if len({item.shape for item in items}) <= 1:
        return as_signals(items, name)
    dtype = np.result_type(*{item.dtype for item in items})
    return [item.astype(dtype, copy=False) for item in items]


def _as_floats(X: Any, name: str) -> np.ndarray:
    try:
        array = np.asarray(X)
        if array.dtype.kind != "c":
            dtype = np.float32 if array.dtype == np.float32 else np.float64
            return np.asarray(array, dtype, order="C")
    except (TypeError, ValueError) as error:
        raise _NotNumbers(f"The {name}s are not an array of real numbers: {error}") from error
    raise InputError(f"Complex data not supported: the {name}s must be real.")


def _check_shape(shape: tuple[int, ...], name: str) -> None:
    if len(shape) not in (2, 3):
        raise InputError(
            f"The {name}s have shape {shape}. Reshape your data to "
            f"(n_{name}s, n_channels, n_times) or, with one channel, (n_{name}s, n_times)."
        )
    if 0 in shape:
        raise InputError(
            f"The {name}s are empty: 0 {'feature' if shape[0] else name}(s) (shape={shape}) "
            "while a minimum of 1 is required."
        )


def _check_finite(array: np.ndarray, name: str, first: int = 0) -> None:
    # One BLAS pass clears nearly every input; only a NaN or an overflow needs the search.
    # Unlike `dot`, `vdot` does not warn of either.
    if math.isfinite(np.vdot(array, array)):
        return
    finite = np.isfinite(array)
    if not finite.all():
        index, channel, time = np.unravel_index(finite.argmin(), array.shape)
        value = "NaN" if np.isnan(array[index, channel, time]) else "infinity"
        raise InputError(
            f"Found {value} in {name} {first + index}, channel {channel}, at sample {time}."
        )
