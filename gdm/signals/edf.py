"""EDF and BDF, with the checks that MNE's reader leaves out."""

from collections import Counter
from pathlib import Path
from typing import Any

import edfio
import mne

from gdm.errors import InputError
from gdm.signals import channels
from gdm.signals.recording import Recording


def read_edf(path: Path, trigger: str | None) -> Recording:
    """Open a file at the rate of its EEG, whatever the rates of its other channels."""
    is_bdf = path.suffix.lower() == ".bdf"
    discontinuous, samples = _read_header(path)
    if discontinuous and not (edfio.read_bdf if is_bdf else edfio.read_edf)(path).is_continuous:
        raise InputError("it has pauses between its records (EDF+D); export each part by itself")
    types = {
        name: "stim" if channels.key(name) == channels.key(trigger or "") else kind
        for name, kind in zip(samples, map(channels.type_by_name, samples), strict=True)
    }
    rates = Counter([n for name, n in samples.items() if types[name] == "eeg"] or samples.values())
    rate = max(rates, key=lambda n: (rates[n], n))
    skipped = [name for name, n in samples.items() if n != rate]
    triggers = [name for name in samples if types[name] == "stim"]
    # BioSemi's status is raw bits. In EDF a trigger is scaled, and MNE would round it down.
    raw = _open(path, exclude=skipped, stim_channel=triggers if is_bdf else None)
    recording = Recording(raw.info, raw, skipped=dict.fromkeys(skipped, "another sampling rate"))
    if apart := [name for name in triggers if name in skipped]:
        recording.trigger = _open(path, include=apart[:1], stim_channel=apart if is_bdf else None)
    return recording


def _open(path: Path, **options: Any) -> mne.io.BaseRaw:
    try:
        return mne.io.read_raw(path, **options)
    except Exception as error:
        if not isinstance(error.__cause__, UnicodeDecodeError):
            raise
        return mne.io.read_raw(path, encoding="latin1", **options)  # As clinical systems write.


def is_truncated(path: Path, raw: mne.io.BaseRaw) -> bool:
    """Say whether the header promises more than there is. It may also promise nothing, as -1."""
    with path.open("rb") as file:
        header = file.read(256).replace(b"\0", b" ")
    promised = int(header[236:244]) * float(header[244:252])
    return round(promised * raw.info["sfreq"]) > raw.n_times


def _read_header(path: Path) -> tuple[bool, dict[str, int]]:
    """Return whether records may have pauses, and each channel's samples in a record."""
    with path.open("rb") as file:
        header = file.read(256).replace(b"\0", b" ")
        if not header[252:].strip().isdigit():
            raise InputError("it does not start with an EDF or BDF header")
        count = int(header[252:])
        fields = file.read(256 * count).replace(b"\0", b" ")
    if len(fields) < 256 * count:
        raise InputError("it is truncated: it ends within its header")
    samples = {
        fields[16 * i : 16 * i + 16].strip().decode("latin-1"): int(
            fields[216 * count + 8 * i :][:8]
        )
        for i in range(count)
    }
    signals = {name: n for name, n in samples.items() if not name.endswith("DF Annotations")}
    return header[195:197] == b"+D", signals
