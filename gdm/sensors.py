"""Which channels of an MNE object are signals, and how to bring their types to like sizes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gdm.errors import InputError
from gdm.messages import listing

SIGNAL_TYPES = (("eeg",), ("mag", "grad"), ("ecog", "seeg", "dbs"), ("csd",), ("hbo", "hbr"))

# fT, fT/cm and, for the rest, µV.
_SCALES = {"mag": 1e15, "grad": 1e13, "misc": 1.0}
# A trigger channel would give the labels away.
_AUXILIARY = {"stim", "eog", "ecg"}


def type_scales(types: Sequence[str]) -> np.ndarray:
    """Return the factor on each channel, which is 1 unless their units differ."""
    scales = np.array([_SCALES.get(kind, 1e6) for kind in types])
    return scales if np.ptp(scales) else np.ones_like(scales)


def signal_channels(info: Any) -> list[str]:
    """Return the good channels of the brain or, without any, of whatever else was recorded."""
    types = dict(zip(info["ch_names"], info.get_channel_types(), strict=True))
    present = set(types.values())
    wanted = present & set().union(*SIGNAL_TYPES) or present - _AUXILIARY or present
    names = [name for name, kind in types.items() if kind in wanted and name not in info["bads"]]
    if not names:
        raise InputError("Every signal channel is marked bad.")
    return names


def recordings_in(X: Any) -> list[Any]:
    """Return the objects with `get_data` in X. scikit-learn splits Epochs into a list of them."""
    if not isinstance(X, list | tuple):
        return [X] if hasattr(X, "get_data") else []
    return list(X) if all(hasattr(item, "get_data") for item in X) else []


def channel_names(X: Any) -> list[str] | None:
    """Return the channels that are good signals in all of X, or None if X does not name them."""
    infos = [item.info for item in recordings_in(X) if hasattr(item, "info")]
    bad = {name for info in infos for name in info["bads"]}
    return [name for name in signal_channels(infos[0]) if name not in bad] if infos else None


def recorded_signals(X: Any, names: list[str] | None = None) -> Any:
    """Return the signals of MNE objects, on these channels or their own. Anything else stays."""
    if not (recordings := recordings_in(X)):
        return X
    names = names or channel_names(X)
    return [signal for recording in recordings for signal in _signals(recording, names)]


def _signals(recording: Any, names: list[str] | None) -> np.ndarray:
    data = recording.get_data()
    if names is not None:
        info = recording.info
        if lacking := [n for n in names if n not in info["ch_names"] or n in info["bads"]]:
            raise InputError(f"These channels are needed, but missing or bad: {listing(lacking)}.")
        picks, types = list(map(info["ch_names"].index, names)), info.get_channel_types()
        data = data[..., picks, :] * type_scales([types[pick] for pick in picks])[:, None]
    return data[None] if np.ndim(data) == 2 else data  # A continuous recording is one signal.
