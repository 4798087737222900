import json

import mne
import numpy as np
import pytest
import scipy.io
import xarray as xr
from recordings import NAMES, assert_close, load, make_raw, onsets, windows

import gdm
from gdm.errors import InputError
from gdm.signals.arrays import read_array
from gdm.signals.memory import save_recordings

X = np.random.default_rng(0).standard_normal((4, 3, 20))


def make_epochs(seed=0):
    raw = make_raw(seed)
    raw.info["bads"] = ["Oz"]
    return mne.Epochs(raw, tmin=-0.5, tmax=2.5, baseline=None)


def test_epochs_keep_their_channels_classes_and_times(tmp_path):
    table = save_recordings({("Zoë", 2): make_epochs(), "=1+1": {"a,b": make_epochs(1)}}, tmp_path)
    loaded = load(".", table)
    assert list(loaded.sessions) == [("=1+1", "a,b"), ("Zoë", "2")]
    assert (loaded.layout.channels, loaded.layout.labels) == (NAMES[:5], ["a", "b"])
    assert (loaded.layout.window_start, loaded.layout.sfreq) == (-0.5, 128)
    by_code = load(".", table | {"classes": {"second": 2}, "window": [0, 2]})
    assert_close(by_code["Zoë"].trials["second"], windows(make_raw(), onsets("b"))[:, :5])


def test_arrays_in_each_form(tmp_path):
    data = {
        ("1", "s", "x"): X,
        ("1", "s", "y"): [X[0], X[1, :, :9]],
        "01": (X, ["x", "y", "y", "x"]),
    }
    loaded = load(".", save_recordings(data, tmp_path, sfreq=10))
    assert (loaded.layout.sfreq, loaded.layout.n_times) == (10, 9)
    assert_close(loaded["1"].trials["x"], X)
    assert_close(loaded["1"].trials["y"][1], X[1, :, :9])
    assert_close(loaded["01"].trials["y"], X[1:3])


def test_equal_data_gives_equal_bytes_without_loss(tmp_path):
    save_recordings({"a": X, "b": make_epochs()}, tmp_path / "1")
    save_recordings({"b": make_epochs().load_data(), "a": np.asfortranarray(X)}, tmp_path / "2")
    first, second = ({p.name: p.read_bytes() for p in (tmp_path / n).iterdir()} for n in "12")
    assert first == second
    assert any(np.array_equal(read_array(path), X) for path in tmp_path.glob("1/*.npz"))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([X], "must be a dictionary"),
        ({1: X, "1": X}, "two entries"),
        ({"a": (X, [1, 2])}, "4 trials, but 2 labels"),
        ({"a": X * np.nan}, "data for a/1: .*NaN"),
        ({(1, 2, 3, 4): X}, "expected"),
    ],
)
def test_faulty_data_is_refused(tmp_path, data, message):
    with pytest.raises(InputError, match=message):
        save_recordings(data, tmp_path)


@pytest.fixture
def results():
    atoms = np.stack([X[:2], X[2:]])
    atoms[1, 1] = np.nan
    variables = {
        "atoms": (("dictionary", "atom", "channel", "time"), atoms),
        "unwhiten": (("dictionary", "channel", "whitened_channel"), X[:2, :, :3]),
    }
    coordinates = {"dictionary": ["01/1/a", "Zoë/1/a"], "channel": NAMES[:3]}
    coordinates["age (y)"] = ("dictionary", ["20", "=1+1"])
    return xr.Dataset(variables, coordinates, {"sfreq": 100.0})


def test_atoms_as_mne_objects(results):
    [evoked] = gdm.signals.dictionary_to_evokeds(results, "Zoë/1/a")
    assert_close(evoked.data, X[1, :, :3] @ X[2])
    assert (evoked.ch_names, evoked.info["sfreq"]) == (NAMES[:3], 100)
    assert evoked.get_montage().get_positions()["ch_pos"]["C3"][0] < 0
    with pytest.raises(InputError, match="there are 01/1/a"):
        gdm.signals.dictionary_to_evokeds(results, "1/1/a")


def test_atoms_as_a_matlab_file(results, tmp_path):
    gdm.signals.save_mat(results, tmp_path / "atoms.mat")
    saved = scipy.io.loadmat(tmp_path / "atoms.mat", squeeze_me=True)
    np.testing.assert_array_equal(saved["atoms"], results.atoms)
    assert saved["dictionary"].tolist() == ["01/1/a", "Zoë/1/a"]
    assert (saved["age__y_"].tolist(), saved["sfreq"]) == (["20", "=1+1"], 100)


def test_a_list_of_epochs_is_pooled(tmp_path):
    runs = [make_epochs(seed) for seed in range(2)]
    trials = load(tmp_path, save_recordings({"s": runs}, tmp_path)).only.trials["a"]
    assert_close(trials, np.concatenate([run["a"].get_data()[:, :5] for run in runs]))


def test_a_learners_atoms_take_the_channels_that_it_learned_from():
    epochs = make_epochs().load_data().set_channel_types({"Fz": "eog"})
    atoms = gdm.MDLA(2, atom_length=16).fit(epochs).atoms_
    assert gdm.signals.atoms_to_evokeds(atoms, epochs.info)[0].ch_names == NAMES[1:5]


def test_stored_meg_atoms_keep_their_types(results):
    names, types = ["MEG0111", "MEG0112", "MEG0113"], ["mag", "grad", "grad"]
    results = results.assign_coords(channel=names)
    results.attrs["layout"] = json.dumps({"channels": names, "types": types})
    assert gdm.signals.dictionary_to_evokeds(results, "Zoë/1/a")[0].get_channel_types() == types
