"""Arrays in .npy, .npz and .mat files. Nothing is ever unpickled."""

import os
import re
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from gdm.errors import InputError
from gdm.messages import listing

SUFFIXES = (".npy", ".npz", ".mat")
_SIGNALS = ("atoms", "signals", "trials", "data", "x", "trial")


def read_array(path: str | os.PathLike[str], key: str | None = None) -> Any:
    """Return the numeric array in a .npy, .npz or .mat file; a list of them for a cell array.

    Without `key`, it is the only matrix in the file, or the one named atoms, signals, trials,
    data or X. A field of a MATLAB struct is `struct.field`. Raises InputError otherwise.
    """
    variables = read_variables(Path(path))
    return variables[signals_key(variables, key, Path(path))]


def read_variables(path: Path) -> dict[str, Any]:
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        raise InputError(f"{path} is none of {listing(SUFFIXES)}")
    try:
        with warnings.catch_warnings(action="ignore"):
            return _read_matlab(path) if suffix == ".mat" else _read_numpy(path)
    except MemoryError:
        raise
    except Exception as error:  # A damaged file can raise nearly anything.
        reason = "it is damaged, or holds Python objects" if "pickle" in str(error) else error
        raise InputError(f"cannot read {path}: {reason}") from error


def _read_numpy(path: Path) -> dict[str, Any]:
    loaded = np.load(path, mmap_mode="r", allow_pickle=False)
    if isinstance(loaded, np.ndarray):
        return {"data": np.asarray(loaded)}
    with loaded:
        return dict(loaded)


def _read_matlab(path: Path) -> dict[str, Any]:
    import pymatreader
    import scipy.io

    variables = dict(_flatten(pymatreader.read_mat(path)))
    # pymatreader drops axes of length one, which tell one trial or channel from none.
    for name, shape in _matlab_shapes(path, scipy.io.matlab.matfile_version(path)[0]).items():
        if len(shape) == 3 and is_numeric(variables.get(name)):
            variables[name] = np.reshape(variables[name], shape)
    return variables


def _matlab_shapes(path: Path, version: int) -> dict[str, tuple[int, ...]]:
    import h5py
    import scipy.io

    if version < 2:
        return {name: shape for name, shape, _ in scipy.io.whosmat(path)}
    with h5py.File(path) as file:
        return {name: getattr(item, "shape", ())[::-1] for name, item in file.items()}


def _flatten(struct: dict[str, Any], prefix: str = "") -> Any:
    for name, value in struct.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{name}.")
        elif not name.startswith("__"):
            yield prefix + name, value


def choose(variables: dict[str, Any], key: str | None, usual: tuple[str, ...], path: Path) -> str:
    """Return the name of the variable that was asked for, is the only one, or has a usual name."""
    if key is None:
        key = next(iter(variables)) if len(variables) == 1 else find_variable(variables, usual)
        if key is None:
            raise InputError(f"{path.name} holds {listing(variables)}; give the key of one")
    if key not in variables:
        raise InputError(f"{path.name} has no variable '{key}'; it has {listing(variables)}")
    return key


def find_variable(variables: dict[str, Any], usual: tuple[str, ...]) -> str | None:
    """Return the variable with one of these names, whatever its letter case and underscores.

    The outermost wins, since inner structs tell of the past, such as the rate at recording.
    """
    found = [
        name
        for ending in usual
        for name in variables
        if f".{name}".casefold().replace("_", "").endswith(f".{ending}".replace("_", ""))
    ]
    return min(found, key=lambda name: name.count("."), default=None)


def is_numeric(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.dtype.kind in "iuf"


def _is_cell(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(map(is_numeric, value))


def matrices(variables: dict[str, Any]) -> dict[str, Any]:
    """Return the variables that could be signals."""
    return {n: v for n, v in variables.items() if _is_cell(v) or (is_numeric(v) and v.ndim > 1)}


def signals_key(variables: dict[str, Any], key: str | None, path: Path) -> str:
    key = choose(variables if key else matrices(variables) or variables, key, _SIGNALS, path)
    if not (is_numeric(variables[key]) or _is_cell(variables[key])):
        raise InputError(f"{path.name} does not hold real numbers")
    return key


def label_text(label: Any) -> str:
    """Return a label as text, a whole number without its decimals."""
    text = label.decode() if isinstance(label, bytes) else str(label)
    whole = re.fullmatch(r"-?\d+(\.\d*(e\+\d\d)?|e\+\d\d)", text) and float(text).is_integer()
    return str(int(float(text))) if whole else text.strip()


def as_labels(vector: Any) -> list[str]:
    """Return labels as text. A row with a single 1 among zeros stands for that column's index."""
    rows = np.squeeze(vector)
    is_binary = rows.ndim == 2 and rows.dtype.kind in "biuf" and np.isin(rows, (0, 1)).all()
    if is_binary and (rows.sum(axis=1) == 1).all():
        vector = rows.argmax(axis=1)
    elif rows.ndim > 1:
        raise InputError(f"labels must be a vector; got shape {np.shape(vector)}")
    return [label_text(label) for label in np.ravel(vector).tolist()]
