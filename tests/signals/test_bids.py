import shutil

import edfio
import mne
import numpy as np
import pytest
from recordings import (
    NAMES,
    STUDY,
    assert_close,
    load,
    make_raw,
    onsets,
    settings,
    windows,
    write_bids,
)

from gdm.signals.sessions import find_sessions

TABLE = STUDY | {"files": None, "bids": "."}


@pytest.mark.parametrize("form", ["BrainVision", "EDF"])
def test_sidecars_overrule_the_recording(tmp_path, form):
    raw = make_raw()
    path = write_bids(raw, tmp_path, form, subject="01", task="go")
    events, channels = (
        path.copy().update(suffix=s, extension=".tsv").fpath for s in ("events", "channels")
    )
    events.write_text("onset\tduration\ttrial_type\n5\t0\ta\n9\t0\tb\n")
    rows = [
        f"{n}\t{'EOG' if n == 'Fz' else 'EEG'}\tµV\t{'bad' if n == 'Oz' else 'good'}" for n in NAMES
    ]
    channels.write_text("\n".join(["name\ttype\tunits\tstatus", *rows]))
    loaded = load(tmp_path, TABLE)
    assert loaded.layout.channels == NAMES[1:5]
    assert_close(loaded.only.trials["a"], windows(raw, [5])[:, 1:5], 1e-4)


def test_a_faster_channel_leaves_the_events_in_place(tmp_path):
    raw = make_raw(names=[*NAMES, "ECG"], types=["eeg"] * 6 + ["ecg"])
    path = write_bids(raw, tmp_path, "EDF", subject="01", task="go").fpath
    edf = edfio.read_edf(path, lazy_load_data=False)
    edf.drop_signals(["ECG"])
    edf.append_signals(edfio.EdfSignal(np.sin(np.arange(40 * 512)), 512, label="ECG"))
    edf.write(path)
    assert_close(load(tmp_path, TABLE).only.trials["b"], windows(raw, onsets("b"))[:, :6], 1e-4)


def test_runs_are_pooled_and_tasks_can_be_classes(tmp_path):
    for seed, (task, run) in enumerate([("open", 1), ("open", 2), ("shut", 1)]):
        write_bids(make_raw(seed), tmp_path, subject="01", session="x", task=task, run=run)
    classes = {task: {"task": task} for task in ("open", "shut")}
    loaded = load(tmp_path, {"bids": ".", "classes": classes, "fixed_windows": 10})
    assert list(loaded.sessions) == [("01", "x")]
    assert loaded.counts() == {"open": 8, "shut": 4}


def test_inherited_sidecars_are_inputs_and_other_subjects_are_not(tmp_path):
    for subject in ("01", "02"):
        write_bids(make_raw(), tmp_path, subject=subject, task="go")
    shutil.move(tmp_path / "sub-01/eeg/sub-01_task-go_events.tsv", tmp_path / "task-go_events.tsv")
    (tmp_path / "task-stop_events.tsv").touch()
    names = [i.rpartition("/")[2] for i in find_sessions(settings(tmp_path, TABLE))[0].inputs]
    assert {"task-go_events.tsv", "sub-01_task-go_channels.tsv", "sub-01_task-go_eeg.eeg"} <= {
        *names
    }
    assert not [name for name in names if name.startswith(("participants", "sub-02", "task-stop"))]
    assert len(load(tmp_path, TABLE)["01"].trials["a"]) == 4


def test_a_real_tree(real_data):
    loaded = load(
        real_data, {"bids": "tiny-bids", "classes": {"x": "show_stimulus"}, "window": [0, 1]}
    )
    raw = mne.io.read_raw(next((real_data / "tiny-bids").rglob("*.vhdr")))
    assert len(loaded.layout.channels) == 63
    assert "(marked bad): PO10" in loaded.notes
    assert_close(loaded.only.trials["x"], windows(raw.pick(loaded.layout.channels), [0.2], 1))
