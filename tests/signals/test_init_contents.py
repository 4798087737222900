"""What `gdm init` makes of what the files hold."""

import tomllib

import mne
import numpy as np
import pytest
import scipy.io
from recordings import assert_close, load, make_raw, save

import gdm
from gdm.errors import InputError
from gdm.signals.guessing.write import write_study

X = np.random.default_rng(0).standard_normal((8, 3, 100))
Y = np.array([1, 2, 2, 1, 2, 2, 2, 1])
NAMES = ["C3", "Cz", "C4"]


def init(folder):
    """Return what was guessed, and what the study as written loads."""
    proposal = write_study(str(folder), folder / "study.toml")
    tables = tomllib.loads((folder / "study.toml").read_text(encoding="utf-8"))
    return "\n".join(proposal.guesses), load(folder, tables["recordings"], **tables["preprocess"])


def cell(items):
    return np.array([*items, None], object)[:-1]


def cues(texts):
    return [(1.0 + index, text) for index, text in enumerate(texts)]


@pytest.mark.parametrize(
    "order", [(0, 1, 2), (1, 2, 0), (2, 1, 0), (0, 2, 1), (1, 0, 2), (2, 0, 1)]
)
def test_axes_follow_from_the_count_of_labels(tmp_path, order):
    scipy.io.savemat(tmp_path / "s.mat", {"data": X.transpose(order), "labels": Y})
    assert_close(init(tmp_path)[1].only.trials["1"], X[Y == 1])


def test_axes_follow_from_the_count_of_names(tmp_path):
    np.savez(tmp_path / "s.npz", X=X.transpose(1, 0, 2), ch_names=NAMES)
    assert_close(init(tmp_path)[1].only.trials["all"], X)


@pytest.mark.parametrize("transpose", [False, True])
def test_a_long_matrix_is_one_recording(tmp_path, transpose):
    signal = np.random.default_rng(0).standard_normal((3, 4000))
    variables = {"eeg": signal.T if transpose else signal, "places": np.eye(3), "fs": 100}
    scipy.io.savemat(tmp_path / "s.mat", variables)
    said, loaded = init(tmp_path)
    assert_close(loaded.only.trials["all"], np.split(signal, 10, axis=1))
    assert "Doubtful" in said


def test_a_short_matrix_is_trials_of_one_channel(tmp_path):
    np.save(tmp_path / "s.npy", X[:, 0])
    said, loaded = init(tmp_path)
    assert_close(loaded.only.trials["all"], X[:, :1])
    assert "suit 1 channel." in said
    assert "no rate is in s.npy" in said


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"X": X.transpose(1, 2, 0), "y": Y}, "3 trials, but 'y' has 8 labels.*set axes"),
        ({"X": X, "y": Y[:5]}, "has 5 labels$"),
        ({"X": X.transpose(0, 2, 1), "ch_names": NAMES}, "'ch_names' has 3 names.*set axes"),
        ({"X": X, "ch_names": NAMES[:2]}, "has 2 names.*channel_names"),
        ({"X": X, "fs": [100, 200]}, "'fs' is not one positive number"),
    ],
)
def test_variables_that_do_not_fit_the_array(tmp_path, variables, message):
    np.savez(tmp_path / "s.npz", **variables)
    with pytest.raises(InputError, match=message):
        load(tmp_path, {"files": "s.npz"})


@pytest.mark.parametrize(("names", "rate"), [("ch_names", "sampling_rate"), ("chanLabels", "Fs")])
def test_channels_of_arrays_are_matched_by_name(tmp_path, names, rate):
    np.savez(tmp_path / "a.npz", X=X, **{names: NAMES, rate: 50})
    np.savez(tmp_path / "b.npz", X=X[:, ::-1], **{names: NAMES[::-1], rate: 50})
    loaded = load(tmp_path, {"files": "{subject}.npz"})
    assert (loaded.layout.channels, loaded.layout.sfreq) == (NAMES, 50)
    assert_close(loaded["b"].trials["all"], X)


@pytest.mark.parametrize("rate", [{"fsample": 50.0}, {}])
def test_a_fieldtrip_struct(tmp_path, rate):
    struct = {
        "trial": cell(X),
        "time": cell([np.arange(100)[None] / 50 - 0.5] * len(X)),
        "label": cell(NAMES),
        "trialinfo": np.c_[Y, np.linspace(0.3, 0.9, len(Y))],
        "hdr": {"Fs": 1000.0, "label": cell([*NAMES, "EOG"])},
    }
    scipy.io.savemat(tmp_path / "s.mat", {"clean": struct | rate})
    loaded = init(tmp_path)[1]
    layout = loaded.layout
    assert (layout.channels, layout.sfreq, layout.window_start) == (NAMES, 50, -0.5)
    assert_close(loaded.only.trials["2"], X[Y == 2])


def test_an_eeglab_struct_names_channels_not_trials(tmp_path):
    places = np.array([(name,) for name in NAMES], [("labels", object)])
    struct = {"data": X.transpose(1, 2, 0), "srate": 50.0, "chanlocs": places}
    scipy.io.savemat(tmp_path / "s.mat", {"EEG": struct})
    loaded = init(tmp_path)[1]
    assert loaded.layout.channels == NAMES
    assert_close(loaded.only.trials["all"], X)


@pytest.mark.parametrize(
    ("signals", "labels"),
    [
        ("X_s{}.npy", "y_s{}.npy"),
        ("s{}/X.npy", "s{}/y.npy"),
        ("s{}_data.npy", "s{}_labels.npy"),
        ("X{}.npy", "y{}.npy"),
    ],
)
def test_arrays_are_paired_with_their_labels(tmp_path, signals, labels):
    for subject in (1, 2):
        (tmp_path / f"s{subject}").mkdir()
        np.save(tmp_path / signals.format(subject), subject * X)
        np.save(tmp_path / labels.format(subject), np.roll(Y, subject))
    loaded = init(tmp_path)[1]
    assert list(loaded.sessions) == [("1", "1"), ("2", "1")]
    assert_close(loaded["2"].trials["1"], 2 * X[np.roll(Y, 2) == 1])


def test_one_hot_labels(tmp_path):
    np.save(tmp_path / "X.npy", X)
    np.save(tmp_path / "y.npy", np.eye(3)[Y])
    assert_close(init(tmp_path)[1].only.trials["1"], X[Y == 1])


def test_labels_that_are_electrodes_name_the_channels(tmp_path):
    np.savez(tmp_path / "s.npz", X=X, labels=NAMES)
    assert init(tmp_path)[1].layout.channels == NAMES


def test_a_recording_with_a_label_for_each_sample_and_no_rate(tmp_path):
    signal = np.random.default_rng(0).standard_normal((3, 8 * 512))
    np.savez(tmp_path / "s.npz", X=signal.T, y=np.repeat(Y, 512))
    said, loaded = init(tmp_path)
    assert_close(loaded.only.trials["all"], np.split(signal, 8, axis=1))
    assert "labels are not used" in said


def test_signals_named_x_and_y_are_two_subjects(tmp_path):
    np.save(tmp_path / "X01.npy", X)
    np.save(tmp_path / "Y01.npy", -X)
    assert len(init(tmp_path)[1].sessions) == 2


@pytest.mark.parametrize("variables", [{"rt": np.linspace(0.2, 0.9, 8)}, {"correct": Y - 1}])
def test_behaviour_beside_a_recording_is_not_its_labels(tmp_path, variables):
    save(make_raw(), tmp_path / "s1.edf")
    scipy.io.savemat(tmp_path / "s1.mat", variables)
    said, loaded = init(tmp_path)
    assert loaded.counts() == {"a": 4, "b": 4}
    assert "Left out s1.mat" in said


def test_every_event_is_a_class_or_is_named(tmp_path):
    texts = [f"c{index}" for index in range(14)] * 3 + ["c13", "rare", "BAD_blink"]
    save(make_raw(cues=cues(texts), seconds=50), tmp_path / "s1.fif")
    said, loaded = init(tmp_path)
    assert loaded.layout.labels == [f"c{index}" for index in (*range(11), 13)]
    assert "counts: c11 (3), c12 (3), rare (1)." in said


def test_files_without_trials_and_subjects_without_classes_are_named(tmp_path):
    for seed, (name, texts) in enumerate({"s1_run1": "ab", "s1_run2": "", "s2_run1": "ac"}.items()):
        save(make_raw(seed, cues=cues(texts * 3)), tmp_path / f"{name}.fif")
    said = init(tmp_path)[0]
    assert "give no trial: s1_run2.fif." in said
    assert "no b in 2; no c in 1." in said


def test_files_named_after_their_one_class_share_a_session(tmp_path):
    for seed, name in enumerate("ab"):
        raw = make_raw(seed, cues=cues(name * (3 + seed)))
        mne.Epochs(raw, tmin=0, tmax=1, baseline=None).save(tmp_path / f"sub1_{name}-epo.fif")
    assert init(tmp_path)[1].counts() == {"a": 3, "b": 4}


def test_groups_numbered_alike_are_different_people(tmp_path):
    for seed, name in enumerate(("controls/s1", "controls/s2", "patients/s1", "patients/s2")):
        save(make_raw(seed, cues=cues("aaa"), seconds=8), tmp_path / f"{name}.fif")
    assert "Doubtful" in init(tmp_path)[0]
    gdm.run(tmp_path / "study.toml", workers=0, quiet=True)
    results = gdm.open_results(tmp_path / "results", where={"preprocess.whiten": False})
    assert len(set(results.subject.values)) == 4
    assert results["group"].values.tolist() == ["controls"] * 2 + ["patients"] * 2
