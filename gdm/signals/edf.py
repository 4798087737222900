"""EDF, BDF and GDF, with the checks that MNE's reader leaves out."""

import re
import warnings
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import edfio
import mne
import numpy as np

from gdm.errors import InputError
from gdm.messages import listing
from gdm.signals import channels
from gdm.signals.pauses import resumptions, without_pauses
from gdm.signals.recording import Recording

# The µ of microvolts comes in several encodings.
_VOLTS = {"": 1.0, "m|milli": 1e-3, "u|micro|[^ -~].?": 1e-6, "n|nano": 1e-9}


@dataclass(frozen=True)
class _Header:
    may_pause: bool
    n_records: int
    """It may also promise nothing, as -1."""
    record_seconds: float
    samples: list[tuple[str, int]]
    """Each channel's name and its samples in a record."""
    units: list[str]


def read_edf(path: Path, trigger: str | None) -> Recording:
    """Open a file at the rate of its EEG, whatever the rates of its other channels."""
    is_bdf = path.suffix.lower() == ".bdf"
    header = _read_header(path)
    samples = {name: n for name, n in header.samples if not _holds_annotations(name)}
    if not samples:
        raise InputError("it holds only annotations; name it as a recording's events file")
    types = {
        name: "stim" if channels.key(name) == channels.key(trigger or "") else kind
        for name, kind in zip(samples, map(channels.type_by_name, samples), strict=True)
    }
    rates = Counter([n for name, n in samples.items() if types[name] == "eeg"] or samples.values())
    rate = max(rates, key=lambda n: (rates[n], n))
    skipped = [name for name, n in samples.items() if n != rate]
    triggers = [name for name in samples if types[name] == "stim"]
    # BioSemi's status is raw bits. In EDF a trigger is scaled, and MNE would round it down.
    options = {"exclude": skipped, "stim_channel": triggers if is_bdf else None}
    annotations = _paused_annotations(path, header, is_bdf) if header.may_pause else None
    with warnings.catch_warnings():
        if annotations:  # MNE overlooks pauses, and so takes late events to be past the end.
            warnings.simplefilter("ignore")
        raw = _open(path, **options)
    if annotations:
        raw.set_annotations(annotations)
    recording = Recording(raw.info, raw, skipped=dict.fromkeys(skipped, "another sampling rate"))
    recording.has_pauses = bool(annotations)
    units = zip(header.samples, header.units, strict=True)
    read = [(name, types[name], unit) for (name, _), unit in units if samples.get(name) == rate]
    _set_units(recording, read)
    if apart := [name for name in triggers if name in skipped]:
        recording.trigger = _open(path, include=apart[:1], stim_channel=apart if is_bdf else None)
    return recording


def read_gdf(path: Path) -> Recording:
    raw = mne.io.read_raw(path)
    recording, count = Recording(raw.info, raw), len(raw.ch_names)
    with path.open("rb") as file:
        header = file.read(256 * (1 + count)).replace(b"\0", b" ")
    if header.startswith(b"GDF 1."):  # It spells units as EDF does; version 2 has codes.
        types = map(channels.type_by_name, raw.ch_names)
        units = _units(header[256:], count)
        _set_units(recording, list(zip(raw.ch_names, types, units, strict=True)))
    return recording


def _open(path: Path, **options: Any) -> mne.io.BaseRaw:
    try:
        return mne.io.read_raw(path, **options)
    except Exception as error:
        if not isinstance(error.__cause__, UnicodeDecodeError):
            raise
        return mne.io.read_raw(path, encoding="latin1", **options)  # As clinical systems write.


def _set_units(recording: Recording, described: list[tuple[str, str, str]]) -> None:
    """MNE takes any unit but uV and mV for volts, so that `uv` would be a million times too big.

    `described` has each channel's name, type and unit.
    """
    assert recording.raw is not None
    stated = Counter(unit for _, kind, unit in described if kind == "eeg" and _in_volts(unit))
    usual = max(stated, key=stated.__getitem__, default="")
    for index, (_, kind, unit) in enumerate(described):
        if kind != "stim" and (size := _in_volts(unit or usual * (kind == "eeg"))):
            # MNE's `units` option cannot replace a unit that the file has.
            recording.raw._raw_extras[0]["units"][index] = size
    if usual and (blank := [name for name, kind, unit in described if kind == "eeg" and not unit]):
        recording.notes.append(f"Without a unit, and so taken to be in {usual}: {listing(blank)}.")


def _in_volts(unit: str) -> float | None:
    sizes = (size for mark, size in _VOLTS.items() if re.fullmatch(rf"(?i)({mark})v(olts?)?", unit))
    return next(sizes, None)


def is_truncated(path: Path, raw: mne.io.BaseRaw) -> bool:
    """Say whether the header promises more than there is."""
    header = _read_header(path)
    return round(header.n_records * header.record_seconds * raw.info["sfreq"]) > raw.n_times


def _paused_annotations(path: Path, header: _Header, is_bdf: bool) -> mne.Annotations | None:
    """Return the annotations of a file that has pauses. Each record's first one is its time."""
    offsets = np.cumsum([0, *(n * (2 + is_bdf) for _, n in header.samples)])
    first = [_holds_annotations(name) for name, _ in header.samples].index(True)
    data = np.memmap(path, np.uint8, "r", offset=256 * (1 + len(header.samples)))
    records = data[: len(data) // offsets[-1] * offsets[-1]].reshape(-1, offsets[-1])
    texts = records[:, offsets[first] : offsets[first + 1]]
    starts = np.array([float(text.tobytes().partition(b"\x14")[0]) for text in texts])
    if not resumptions(starts, header.record_seconds).size:
        return None
    if (np.diff(starts) < header.record_seconds - 1e-4).any():
        raise InputError("its records overlap in time (EDF+D), so its events cannot be placed")
    events = (edfio.read_bdf if is_bdf else edfio.read_edf)(path).annotations
    return without_pauses(events, starts - starts[0], header.record_seconds)


def _holds_annotations(name: str) -> bool:
    return name.endswith("DF Annotations")


def _read_header(path: Path) -> _Header:
    with path.open("rb") as file:
        header = file.read(256).replace(b"\0", b" ")
        if not header[252:].strip().isdigit():
            raise InputError("it does not start with an EDF or BDF header")
        count = int(header[252:])
        fields = file.read(256 * count).replace(b"\0", b" ")
    if len(fields) < 256 * count:
        raise InputError("it is truncated: it ends within its header")
    names = [fields[16 * i :][:16].strip().decode("latin-1") for i in range(count)]
    samples = [(name, int(fields[216 * count + 8 * i :][:8])) for i, name in enumerate(names)]
    units = _units(fields, count)
    may_pause = header[195:197] == b"+D" and any(map(_holds_annotations, names))
    return _Header(may_pause, int(header[236:244]), float(header[244:252]), samples, units)


def _units(fields: bytes, count: int) -> list[str]:
    return [fields[96 * count + 8 * i :][:8].strip().decode("latin-1") for i in range(count)]
