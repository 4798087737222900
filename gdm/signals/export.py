"""Atoms as MNE objects and as MATLAB files."""

import json
import os
from typing import TYPE_CHECKING, Any

import numpy as np

from gdm.errors import InputError
from gdm.messages import listing
from gdm.sensors import signal_channels
from gdm.signals import channels

if TYPE_CHECKING:
    import mne
    import xarray


def atoms_to_evokeds(atoms: np.ndarray, info: "mne.Info") -> "list[mne.EvokedArray]":
    """Return one `Evoked` for each of a learner's (n_atoms, n_channels, n_times) atoms.

    `info` is that of the Epochs that it learned from. Atoms have unit norm and so no unit.
    """
    import mne

    if np.shape(atoms)[1:2] != (info["nchan"],):
        info = mne.pick_info(info, list(map(info.ch_names.index, signal_channels(info))))
    if np.ndim(atoms) != 3 or np.shape(atoms)[1] != info["nchan"]:
        raise InputError(f"atoms of shape {np.shape(atoms)} do not fit {info['nchan']} channels")
    return [
        mne.EvokedArray(np.array(atom, float), info, comment=f"atom {index}", verbose="error")
        for index, atom in enumerate(atoms)
    ]


def dictionary_to_evokeds(
    results: "xarray.Dataset", dictionary: str, unwhiten: bool = True
) -> "list[mne.EvokedArray]":
    """Return one stored dictionary, such as `"01/a/rest"`, as one `Evoked` an atom.

    Channels with standard names are EEG, placed by the 10-05 system; others keep their type, and
    have no place. With `unwhiten`, the atoms of a whitened study are taken back to the electrodes.
    Raises InputError for an unknown id.
    """
    import mne

    from gdm.signals.positions import placed_info, standard_positions

    if dictionary not in results["dictionary"].values:
        known = listing(results["dictionary"].values)
        raise InputError(f"there is no dictionary '{dictionary}'; there are {known}")
    one = results.sel(dictionary=dictionary)
    atoms = one["atoms"].values
    atoms = atoms[~np.isnan(atoms).all(axis=(1, 2))]
    if unwhiten and "unwhiten" in one:
        atoms = one["unwhiten"].values @ atoms
    names = [str(name) for name in results["channel"].values]
    sfreq, positions = results.attrs.get("sfreq") or 1.0, standard_positions()
    layout = json.loads(results.attrs.get("layout", "{}"))
    types = dict(zip(layout.get("channels", ()), layout.get("types", ()), strict=True))
    info = mne.create_info(names, sfreq, [types.get(name, "misc") for name in names])
    is_eeg = set(types.values()) <= {"eeg", "misc"}
    if is_eeg and any(channels.key(name) in positions for name in names):
        with mne.use_log_level("error"):
            info = placed_info(names, positions, sfreq)
    return atoms_to_evokeds(atoms, info)


def save_mat(results: "xarray.Dataset", path: str | os.PathLike[str]) -> None:
    """Write a study's atoms to a MATLAB file, with their usage, coordinates and sampling rate.

    `atoms` is (dictionary, atom, channel, time); text coordinates are cell arrays.
    """
    from scipy.io import savemat

    names = [name for name in ("atoms", "usage", "unwhiten", "latency") if name in results]
    chosen = results[names]
    variables: dict[str, Any] = {"sfreq": float(results.attrs.get("sfreq") or 1)}
    for name, variable in chosen.variables.items():
        values = variable.values
        is_text = values.dtype.kind in "OUT"
        variables[_matlab_name(str(name))] = values.astype(object) if is_text else values
    savemat(path, variables, long_field_names=True, oned_as="column")


def _matlab_name(name: str) -> str:
    plain = "".join(c if c.isascii() and c.isalnum() else "_" for c in name)
    return (plain if plain[0].isalpha() else f"x{plain}")[:63]
