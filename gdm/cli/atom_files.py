"""Dictionaries that other tools have saved."""

from pathlib import Path
from typing import Any

from gdm.arrays import Items, as_atoms
from gdm.errors import InputError
from gdm.signals.arrays import read_array

AXES = ("atom", "channel", "time")


def read_atoms(path: Path, key: str | None, axes: str | None) -> Items:
    atoms = read_array(path, key)
    try:
        return as_atoms(_in_order(atoms, axes) if axes else atoms)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def check_orientation(path: Path, atoms: Items, other_length: int) -> None:
    """Refuse atoms whose first axis, and not their last, is as long as the other side's atoms."""
    if not isinstance(atoms, list) and len(atoms) == other_length != atoms.shape[-1]:
        raise InputError(
            f"{path} reads as {describe(atoms)}, but the other atoms have {other_length} samples. "
            "Say which axis is which, as in --axes time,channel,atom or --axes atom,channel,time."
        )


def describe(atoms: Items) -> str:
    lengths = sorted({atom.shape[1] for atom in atoms})
    samples = f"{lengths[0]} to {lengths[-1]}" if len(lengths) > 1 else lengths[0]
    return f"{len(atoms)} atoms of {len(atoms[0])} channels x {samples} samples"


def _in_order(atoms: Any, axes: str) -> Any:
    names = [name.strip().lower() for name in axes.split(",")]
    if sorted(names) not in (["atom", "time"], sorted(AXES)):
        raise InputError(f"--axes must name atom, time and perhaps channel, not {axes!r}.")
    if isinstance(atoms, list):  # The cells of a cell array are the atoms.
        atom_first = ",".join(sorted(names, key=lambda name: name != "atom"))
        return [_in_order(atom[None], atom_first)[0] for atom in atoms]
    if atoms.ndim != len(names):
        raise InputError(f"--axes names {len(names)} axes, but the array has shape {atoms.shape}.")
    return atoms.transpose([names.index(name) for name in AXES if name in names])
