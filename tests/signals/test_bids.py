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


def with_events(root, rows, **entities):
    raw = make_raw(len(rows))
    path = write_bids(raw, root, subject="01", task="go", **entities)
    table = path.copy().update(suffix="events", extension=".tsv").fpath
    lines = ["onset duration trial_type value", *rows]
    table.write_text("\n".join(lines).replace(" ", "\t")) if rows else table.unlink()
    return raw


@pytest.mark.parametrize(
    ("rows", "event", "starts"),
    [
        (["4 0 cue 1", "8 0 cue 1"], 1, [4, 8]),
        (["4 0 cue 1", "8 0 cue 2"], 1, [4]),
        (["4 0 cue 1", "8 0 cue 2"], "cue", [4, 8]),
        (["4 0 1 2", "8 0 2 1", "12 0 2 2"], 1, [4]),
        (["4 0 go/a 1", "8 0 go/a 2", "12 0 go/b 1"], "go/a", [4, 8]),
        (["4 0 left left", "5 0 response left", "8 0 right left"], "left", [4]),
        (["4 0 a -99", "8 0 a edge", "12 0 a 1023"], "a", [4, 8, 12]),
        (["4 0 stimulus face", "8 0 stimulus house"], "face", [4]),
        (["4 0 go left", "8 0 go right"], "go/right", [8]),
        (["4 0 n/a 1", "8 0 n/a 2"], 1, [4]),
        (['2 0 "so 1,5', "4.125 n/a a 1", '8 0 said" 2'], "a", [4.125]),
    ],
)
def test_a_class_takes_the_same_rows_whatever_else_the_table_has(tmp_path, rows, event, starts):
    raw = with_events(tmp_path, rows)
    loaded = load(tmp_path, TABLE | {"classes": {"a": event}}).only
    assert_close(loaded.trials["a"], windows(raw, starts), 1e-4)


def test_rows_that_give_no_trial_are_counted(tmp_path):
    rows = ["-1 3 a 1", "n/a 0 a 1", "4 0 a 1", "8 0 a 1", "9 0 STATUS boundary"]
    with_events(tmp_path, rows)
    loaded = load(tmp_path, TABLE | {"classes": {"a": "a"}}).only
    assert loaded.dropped["a"] == {"gap": 1, "outside the recording": 1}
    assert any("for want of an onset: 1 (a)" in note for note in loaded.notes)


def test_a_recording_without_events_does_not_take_those_of_another(tmp_path):
    with_events(tmp_path, ["4 0 x 1"], acquisition="cued")
    with_events(tmp_path, [])
    assert load(tmp_path, TABLE | {"classes": {"x": "x"}}).counts() == {"x": 1}


def test_sidecars_describe_an_epoched_file_too(tmp_path):
    path = write_bids(make_raw(), tmp_path, "EEGLAB", subject="01", task="go")
    mne.Epochs(make_raw(), tmax=2.5, preload=True).export(path.fpath, overwrite=True)
    table = path.copy().update(suffix="channels", extension=".tsv").fpath
    table.write_text(table.read_text(encoding="utf-8").replace("good", "bad", 1), encoding="utf-8")
    assert load(tmp_path, TABLE).layout.channels == NAMES[1:]


def test_participants_columns_become_coordinates(tmp_path):
    for subject in ("01", "02"):
        write_bids(make_raw(), tmp_path, subject=subject, task="go")
    (tmp_path / "participants.tsv").write_text("participant_id\tgroup\tage\nsub-01\till\tn/a\n")
    sessions = find_sessions(settings(tmp_path, TABLE))
    assert [session.coordinates for session in sessions] == [{"group": "ill"}, {"group": ""}]
