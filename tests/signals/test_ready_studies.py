"""The ready studies, and public data by name on caches that are filled beforehand."""

import shutil
import socket
import tomllib
from importlib.resources import files

import mne
import numpy as np
import pytest
import scipy.io
import scipy.signal
from recordings import assert_close, load, make_raw, windows, write_competition

from gdm.errors import InputError, RunError
from gdm.flows.sweep import load_sweep

CLASSES = ["left_hand", "right_hand", "feet", "tongue"]


def load_ready(name, folder, **changes):
    path = files("gdm.studies") / f"{name}.toml"
    load_sweep(str(path))
    study = tomllib.loads(path.read_text(encoding="utf-8"))
    return load(folder, study["recordings"] | changes, **study["preprocess"])


@pytest.fixture
def mne_data(tmp_path, monkeypatch):
    """An empty data folder, no settings of the developer's, and no way to download."""

    def refuse(*arguments, **options):
        raise socket.gaierror("tests have no network")

    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setenv("_MNE_FAKE_HOME_DIR", str(tmp_path))
    monkeypatch.setenv("MNE_DATA", str(tmp_path))
    monkeypatch.setenv("MOABB_DOWNLOAD_PROVIDER", "upstream")
    return tmp_path


def test_ssvep(real_data):
    loaded = load_ready("ssvep", real_data)
    assert len(loaded.sessions) == 14
    assert {t.shape for own in loaded.sessions.values() for t in own.trials.values()} == {
        (8, 8, 512)
    }
    assert "1 of 15 files left out" in loaded.notes
    assert "more than once" not in loaded.notes


def test_physionet_keeps_one_fist_apart_from_both(real_data, mne_data):
    cache = mne_data / "MNE-eegbci-data/files/eegmmidb/1.0.0/S001"
    shutil.copytree(real_data / "eegmmidb/S001", cache, copy_function=shutil.copyfile)
    shutil.copyfile(real_data / "eegmmidb/S002/S002R04.edf", cache / "S001R06.edf")
    loaded = load_ready("physionet", ".", include={"subject": 1, "run": [4, 6, 8, 12]})
    counts = {"left_fist": 23, "right_fist": 22, "both_fists": 7, "both_feet": 8}
    assert loaded.counts() == counts
    raw = mne.io.read_raw(cache / "S001R06.edf", preload=True).filter(8, 30)
    start = round(128 * raw.annotations.onset[raw.annotations.description == "T1"][0])
    expected = scipy.signal.resample(raw.get_data(), raw.n_times * 4 // 5, axis=1)
    assert_close(loaded.only.trials["both_fists"][0], expected[:, start : start + 512], 1e-3)


def test_a_failed_download_says_so(mne_data, monkeypatch):
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    with pytest.raises(RunError, match="Could not download physionet"):
        load_ready("physionet", ".")


def test_the_competition_from_gdf_and_its_real_label_files(real_data, tmp_path):
    shutil.copytree(real_data / "bci-iv-2a-labels", tmp_path / "true_labels")
    for session in "TE":
        labels = scipy.io.loadmat(tmp_path / f"true_labels/A01{session}.mat")["classlabel"].ravel()
        path = tmp_path / f"BCICIV_2a_gdf/A01{session}.gdf"
        raw, cues = write_competition(path, labels, hidden=session == "E", rejected=[5])
    loaded = load_ready("bci-iv-2a", tmp_path)
    assert loaded.layout.channels[::7] == ["Fz", "C3", "CP1", "POz"]
    assert (loaded.layout.sfreq, loaded.layout.n_times) == (125, 375)
    assert sum(map(len, loaded.sessions["01", "T"].trials.values())) == 287
    evaluation = loaded.sessions["01", "E"]
    assert evaluation.dropped[CLASSES[labels[5] - 1]] == {"rejection marker": 1}
    assert max(np.abs(trials).max() for trials in evaluation.trials.values()) < 5e-5
    expected = windows(raw.pick(range(22)).crop(0, 30).filter(8, 30), [cues[0] + 1], 3)[0, :, ::2]
    assert_close(evaluation.trials[CLASSES[labels[0] - 1]][0], expected, 0.01)


def test_moabb_by_name(real_data, mne_data):
    pytest.importorskip("moabb")
    cache = mne_data / "MNE-ssvepexo-data/zenodo/2392979"
    cache.mkdir(parents=True)
    for run, path in enumerate(sorted((real_data / "ssvep/subject01").glob("*_raw.fif")), 1):
        raw = mne.io.read_raw(path, preload=True)
        events = mne.read_events(str(path).replace("_raw", "-eve"))
        trigger = mne.io.RawArray([raw.times * 0], mne.create_info(["STI 014"], 256, "stim"))
        raw.add_channels([trigger], force_update_info=True).add_events(events)
        raw.save(cache / f"subject01_run{run}_raw.fif")
    table = {"dataset": "Kalunga2016", "include": {"subject": 1}, "window": [0, 2]}
    table["classes"] = {"rest": "rest", "13Hz": 13}
    loaded = load(".", table)
    assert loaded.counts() == {"rest": 16, "13Hz": 16}
    expected = windows(raw, events[events[:, 2] == 2, 0] / 256 + 2)[:, :8]
    assert_close(loaded.only.trials["13Hz"][8:], expected)
    shutil.rmtree(cache)
    assert load(".", table).counts() == loaded.counts()
    with pytest.raises(InputError, match="Nearest: Kalunga2016"):
        load(".", table | {"dataset": "Kalunga"})


def test_the_competition_through_moabb(mne_data):
    pytest.importorskip("moabb")
    cache = mne_data / "MNE-bnci-data/~bci/database/001-2014"
    cache.mkdir(parents=True)
    raws = {s: make_raw(ord(s), [f"{n}" for n in range(25)], 250, 50, []) for s in "TE"}
    for session, raw in raws.items():
        run = {"X": 1e6 * raw.get_data().T, "fs": 250, "trial": 251 + 2000 * np.arange(5)}
        run |= {"y": [1, 2, 3, 4, 1], "artifacts": [0, 0, 0, 0, 1], "gender": "female", "age": 22}
        run["classes"] = np.array(["left hand", "right hand", "feet", "tongue"], object)
        scipy.io.savemat(cache / f"A01{session}.mat", {"data": run})
    loaded = load_ready("bci-iv-2a-moabb", ".", include={"subject": 1})
    training = loaded.sessions["1", "0train"]
    assert training.dropped["left_hand"] == {"BAD annotation": 1}
    expected = windows(raws["T"].filter(8, 30), [1 + 8 + 2 + 1], 3)[:, :22, ::2]
    assert_close(training.trials["right_hand"], expected, 0.01)
