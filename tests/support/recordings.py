"""Small recordings in every format, and the way from settings to trials."""

import struct
from dataclasses import dataclass

import mne
import numpy as np
import scipy.io

from gdm.signals.headers import inspect_session
from gdm.signals.layout import Layout, resolve_layout, with_equal_counts
from gdm.signals.sessions import find_sessions
from gdm.signals.settings import Preprocess, Recordings
from gdm.signals.trials import load_trials

NAMES = ["Fz", "C3", "Cz", "C4", "Pz", "Oz"]
CUES = [(4.0 + 4 * index, "ab"[index % 2]) for index in range(8)]
STUDY = {"files": "{subject}.fif", "classes": {"a": "a", "b": "b"}, "window": [0, 2]}


def make_raw(seed=0, names=NAMES, sfreq=128, seconds=40, cues=CUES, types="eeg", first_samp=0):
    """Noise of 10 µV. Each cue is (onset, text) or (onset, text, duration)."""
    data = 1e-5 * np.random.default_rng(seed).standard_normal((len(names), int(sfreq * seconds)))
    raw = mne.io.RawArray(data, mne.create_info(names, sfreq, types), first_samp)
    durations = [cue[2] if len(cue) > 2 else 0 for cue in cues]
    return raw.set_annotations(
        mne.Annotations([c[0] for c in cues], durations, [c[1] for c in cues])
    )


def save(raw, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".fif":
        raw.save(path, overwrite=True)
    elif path.suffix == ".gdf":
        write_gdf(raw, path)
    else:
        raw.export(path, overwrite=True)
    return path


def save_eeglab_with_fdt(raw, path, data_name=None):
    variables = scipy.io.loadmat(save(raw, path), appendmat=False)
    fdt = path.with_name(data_name or f"{path.stem}.fdt")
    variables["data"].T.astype("<f4").tofile(fdt)
    plain = {name: value for name, value in variables.items() if not name.startswith("__")}
    scipy.io.savemat(path, plain | {"data": fdt.name}, appendmat=False)


def write_gdf(raw, path, names=None, limit=1600.0):
    """GDF 1.25 with 16-bit samples. Annotations must be numbers."""
    n, sfreq = len(raw.ch_names), int(raw.info["sfreq"])
    digital = np.clip(np.round(raw.get_data() * 1e6 / limit * 32767), -32767, 32767)
    notes = raw.annotations
    parts = [
        b"GDF 1.25" + b"X X".ljust(160) + b"2008010112000000",
        struct.pack("<q44xqIII", 256 * (n + 1), raw.n_times // sfreq, 1, 1, n),
        *(name.encode().ljust(16) for name in names or raw.ch_names),
        b" " * 80 * n + b"uV".ljust(8) * n,
        np.repeat([-limit, limit], n).astype("<f8").tobytes(),
        np.repeat([-32767, 32767], n).astype("<i8").tobytes(),
        b" " * 80 * n,
        np.repeat([sfreq, 3], n).astype("<i4").tobytes() + bytes(32 * n),
        digital.reshape(n, -1, sfreq).transpose(1, 0, 2).astype("<i2").tobytes(),
        b"\3" + sfreq.to_bytes(3, "little") + struct.pack("<I", len(notes)),
        np.round(notes.onset * sfreq + 1).astype("<u4").tobytes(),
        np.array([int(text) for text in notes.description], "<u2").tobytes(),
        bytes(2 * len(notes)) + np.round(notes.duration * sfreq).astype("<u4").tobytes(),
    ]
    path.write_bytes(b"".join(parts))


def write_bids(raw, root, form="BrainVision", **entities):
    import mne_bids

    codes = {text: code for code, text in enumerate(sorted(set(raw.annotations.description)), 1)}
    path = mne_bids.BIDSPath(root=root, datatype="eeg", **entities)
    return mne_bids.write_raw_bids(raw, path, event_id=codes, format=form, allow_preload=True)


def write_competition(path, labels, hidden, rejected=()):
    """A session laid out like BCI Competition IV-2a's. Returns it with the times of its cues."""
    names = ["EEG-Fz", *["EEG"] * 21, "EOG-left", "EOG-central", "EOG-right"]
    starts = 2 + 6.5 * np.arange(len(labels))
    runs = starts[48::48]
    events = [(0, "32766"), *((t, "32766") for t in runs), *((t, "768", 6) for t in starts)]
    events += [(starts[index], "1023", 6) for index in rejected]
    cues = np.full(len(labels), 783) if hidden else 768 + np.array(labels, int)
    events += [(t + 2, str(code), 1.25) for t, code in zip(starts, cues, strict=True)]
    raw = make_raw([*map(ord, path.name)], names, 250, int(starts[-1]) + 9, events)
    for start in runs:
        raw[:, int(start * 250) - 100 : int(start * 250)] = -1600e-6
    path.parent.mkdir(exist_ok=True)
    write_gdf(raw, path, names)
    return raw, starts + 2


def windows(raw, onsets, seconds=2):
    """The plain way to cut trials."""
    sfreq, data = raw.info["sfreq"], raw.get_data()
    return np.stack([data[:, round(t * sfreq) :][:, : round(seconds * sfreq)] for t in onsets])


def onsets(text, cues=CUES):
    return [cue[0] for cue in cues if cue[1] == text]


def assert_close(actual, expected, tolerance=1e-5):
    """Equal up to a share of the signals' size."""
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance * np.abs(expected).max())


@dataclass
class Loaded:
    layout: Layout
    sessions: dict
    notes: str

    @property
    def only(self):
        [loaded] = self.sessions.values()
        return loaded

    def counts(self):
        return {label: len(trials) for label, trials in self.only.trials.items()}

    def __getitem__(self, subject):
        [loaded] = [own for (name, _), own in self.sessions.items() if name == subject]
        return loaded


def settings(folder, table):
    table = {key: value for key, value in table.items() if value is not None}
    return Recordings.model_validate(table, context={"folder": folder})


def load(folder, table=STUDY, **preprocess):
    recordings, preprocess, notes = settings(folder, table), Preprocess(**preprocess), []
    sessions = find_sessions(recordings, notes)
    headers = {s: inspect_session(s, recordings, preprocess) for s in sessions}
    layout = resolve_layout(headers, recordings, preprocess)
    if preprocess.equalize is True:
        counted = [inspect_session(s, recordings, preprocess, layout) for s in sessions]
        layout = with_equal_counts(layout, counted, recordings)
    loaded = {
        (s.subject, s.session): load_trials(s, recordings, preprocess, layout) for s in sessions
    }
    return Loaded(layout, loaded, "\n".join(notes + layout.notes))
