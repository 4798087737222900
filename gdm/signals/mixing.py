"""From a file's channels to the study's: projectors, interpolation and reference as one matrix."""

from dataclasses import dataclass

import mne
import numpy as np

from gdm.errors import InputError
from gdm.messages import listing
from gdm.sensors import type_scales
from gdm.signals import channels
from gdm.signals.layout import Layout
from gdm.signals.positions import STANDARD_MONTAGE, placed_info, standard_positions
from gdm.signals.recording import Recording
from gdm.signals.settings import Preprocess


@dataclass(frozen=True)
class Mixing:
    """Read the rows `picks`, then multiply by `matrix` if there is one."""

    picks: list[int]
    matrix: np.ndarray | None
    interpolated: tuple[int, ...] = ()
    """Which of the study's channels are made from others."""

    def apply(self, rows: np.ndarray) -> np.ndarray:
        return rows if self.matrix is None else self.matrix @ rows


def plan_mixing(recording: Recording, preprocess: Preprocess, layout: Layout) -> Mixing:
    """Express each of the layout's channels as a combination of the file's."""
    left_out = {channels.key(name) for name in (*recording.bads, *preprocess.drop_channels)}
    references = [] if preprocess.reference == ["average"] else preprocess.reference
    wanted = dict(zip(map(channels.key, layout.channels), layout.types, strict=True))
    keys = [channels.key(name) for name in recording.names]
    sources = dict(zip(keys, _projector(recording), strict=True))
    rows = {key: row for key, row in sources.items() if key not in left_out}
    if missing := [key for key in wanted if key not in rows]:
        rows |= _interpolate(recording, rows, {key: wanted[key] for key in missing}, preprocess)
    matrix = np.array([rows[key] for key in wanted])
    if preprocess.reference:
        is_eeg = np.isin(layout.types, ("eeg", "ecog", "seeg", "dbs", "misc"))
        if not is_eeg.any():
            raise InputError("preprocess.reference needs EEG channels, and there are none")
        usable = {channels.key(n) for n in recording.names if n not in recording.bads}
        if absent := [name for name in references if channels.key(name) not in usable | set(rows)]:
            raise InputError(f"the reference channel {absent[0]} is missing or marked bad")
        named = [(sources | rows)[channels.key(name)] for name in references]
        matrix[is_eeg] -= np.mean(named or matrix[is_eeg], axis=0)
        if not matrix.any():
            raise InputError("preprocess.reference leaves no signal: it is the only channel used")
    matrix *= type_scales(layout.types)[:, None]
    if ((matrix != 0).sum(axis=1) == 1).all() and (matrix.max(axis=1) == 1).all():
        return Mixing(matrix.argmax(axis=1).tolist(), None)
    picks = np.flatnonzero(matrix.any(axis=0))
    interpolated = tuple(index for index, key in enumerate(wanted) if key in missing)
    return Mixing(picks.tolist(), matrix[:, picks].astype(np.float32), interpolated)


def _identity(info: mne.Info) -> mne.io.RawArray:
    """What a linear step of MNE's makes of these signals is that step's matrix."""
    return mne.io.RawArray(np.eye(info["nchan"]), info.copy())


def _projector(recording: Recording) -> np.ndarray:
    if all(projector["active"] for projector in recording.info["projs"]):
        return np.eye(len(recording.names))
    return _identity(recording.info).apply_proj().get_data()


def _interpolate(
    recording: Recording,
    rows: dict[str, np.ndarray],
    missing: dict[str, str],
    preprocess: Preprocess,
) -> dict[str, np.ndarray]:
    keys = [channels.key(name) for name in recording.names]
    found = {}
    if eeg := [key for key, kind in missing.items() if kind == "eeg"]:
        good = [k for k, t in zip(keys, recording.types, strict=True) if t == "eeg" and k in rows]
        positions = _positions(recording, eeg, preprocess)
        good = [key for key in good if key in positions]
        if len(good) < 4:
            raise InputError(f"only {len(good)} good channels have positions to interpolate from")
        info = placed_info(good + eeg, positions, recording.sfreq)
        info["bads"] = eeg
        weights = _identity(info).interpolate_bads().get_data()[len(good) :, : len(good)]
        found = dict(zip(eeg, weights @ np.array([rows[key] for key in good]), strict=True))
    if others := [key for key in missing if key not in found]:
        if any(key not in keys or missing[key] not in ("mag", "grad") for key in others):
            raise InputError(f'cannot interpolate {listing(others)}; use bad_channels = "drop"')
        meg = mne.pick_types(recording.info, meg=True, ref_meg=False, exclude=[])
        raw = _identity(recording.info).pick(meg).interpolate_bads(origin=(0, 0, 0.04))
        weights = raw.get_data() @ _projector(recording)
        found |= {keys[index]: row for index, row in zip(meg, weights, strict=True)}
    return {key: found[key] for key in missing}


def _positions(
    recording: Recording, needed: list[str], preprocess: Preprocess
) -> dict[str, np.ndarray]:
    own = {
        channels.key(name): position
        for name, channel in zip(recording.names, recording.info["chs"], strict=True)
        if np.isfinite(position := channel["loc"][:3]).all() and position.any()
    }
    standard = standard_positions(preprocess.montage or STANDARD_MONTAGE)
    for positions in (recording.positions, {} if preprocess.montage else own, standard):
        if all(key in positions for key in needed):
            return positions
    unknown = listing(key for key in needed if key not in standard)
    raise InputError(
        f"cannot interpolate {unknown} without a position; "
        "set preprocess.montage or recordings.electrodes"
    )
