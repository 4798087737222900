"""Electrode positions in head coordinates, by channel key."""

from functools import cache
from pathlib import Path

import mne
import numpy as np

from gdm.errors import InputError
from gdm.messages import listing
from gdm.signals import channels

STANDARD_MONTAGE = "colin27_1005"


@cache
def standard_spellings() -> dict[str, str]:
    """Return the 10-05 system's own spelling of each of its electrodes."""
    names = mne.channels.make_standard_montage(STANDARD_MONTAGE).ch_names
    return {channels.key(name): name for name in names}


@cache
def standard_positions(name: str = STANDARD_MONTAGE) -> dict[str, np.ndarray]:
    try:
        return _in_head_frame(mne.channels.make_standard_montage(name))
    except ValueError as error:
        known = listing(mne.channels.get_builtin_montages(), 50)
        raise InputError(f"preprocess.montage: MNE has no '{name}'; it has {known}") from error


def read_positions(path: Path) -> dict[str, np.ndarray]:
    return _in_head_frame(mne.channels.read_custom_montage(path))


def _in_head_frame(montage: mne.channels.DigMontage) -> dict[str, np.ndarray]:
    info = mne.create_info(montage.ch_names, 1.0, "eeg").set_montage(montage)
    return {channels.key(channel["ch_name"]): channel["loc"][:3] for channel in info["chs"]}


def placed_info(names: list[str], positions: dict[str, np.ndarray], sfreq: float) -> mne.Info:
    """Return EEG channels, at those of the positions that are known."""
    known = {name: positions[key] for name in names if (key := channels.key(name)) in positions}
    montage = mne.channels.make_dig_montage(known, coord_frame="head")
    return mne.create_info(names, sfreq, "eeg").set_montage(montage, on_missing="ignore")
