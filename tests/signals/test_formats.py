import edfio
import h5py
import mne
import numpy as np
import pytest
import scipy.io
from recordings import (
    CUES,
    NAMES,
    STUDY,
    assert_close,
    load,
    make_raw,
    onsets,
    save,
    save_eeglab_with_fdt,
    settings,
    windows,
)

import gdm
from gdm.errors import InputError
from gdm.signals.arrays import read_array
from gdm.signals.sessions import find_sessions

CODED = [(onset, {"a": "1", "b": "2"}[text]) for onset, text in CUES]
TABLE = STUDY | {"classes": {"a": 1, "b": 2}}


@pytest.fixture(scope="module")
def planted():
    """Noise with one strong waveform in each trial."""
    raw = make_raw(cues=CODED)
    shape = np.outer(np.arange(1, 7), np.hanning(40) * np.sin(np.arange(40)))
    for index, (onset, _) in enumerate(CODED):
        start = int(onset * 128) + 50 + 9 * index
        raw[:, start : start + 40] = raw.get_data(start=start, stop=start + 40) + 2e-5 * shape
    return raw


def save_eeglab_73(raw, path):
    import eeglabio.raw

    notes = raw.annotations
    events = [notes.description.tolist(), notes.onset, notes.duration]
    eeglabio.raw.export_set(
        str(path), raw.get_data(), 128, raw.ch_names, annotations=events, fmt="v7.3"
    )
    assert h5py.is_hdf5(path)


def save_brainvision(raw, path):
    save(raw.copy().set_annotations(raw.annotations.copy().rename(STIMULI)), path)


def as_epochs(raw):
    events, codes = mne.events_from_annotations(raw, {"1": 1, "2": 2})
    return mne.Epochs(raw, events, codes, -0.5, 2.5, baseline=None, preload=True)


STIMULI = {"1": "Stimulus/S  1", "2": "Stimulus/S  2"}


@pytest.mark.parametrize(
    ("suffix", "write", "precision"),
    [
        (".fif", save, 1e-6),
        (".fif.gz", lambda raw, path: raw.save(path), 1e-6),
        (".edf", save, 1e-4),
        (".bdf", save, 1e-6),
        (".gdf", save, 1e-3),
        (".vhdr", save_brainvision, 1e-6),
        (".set", save, 1e-6),
        (".set", save_eeglab_73, 1e-6),
        (".set", save_eeglab_with_fdt, 1e-6),
        (".fif", lambda raw, path: as_epochs(raw).save(path), 1e-6),
        (".set", lambda raw, path: as_epochs(raw).set_annotations(None).export(path), 1e-6),
    ],
)
def test_every_format_gives_the_same_trials_and_atoms(tmp_path, planted, suffix, write, precision):
    write(planted, tmp_path / f"s{suffix}")
    loaded = load(tmp_path, TABLE | {"files": f"{{subject}}{suffix}"})
    expected = windows(planted, onsets("b"))
    assert (loaded.layout.channels, loaded.layout.sfreq) == (NAMES, 128)
    assert_close(loaded.only.trials["b"], expected, precision)
    ours, plain = (
        gdm.MDLA(1, 1, atom_length=40, max_iter=5, random_state=0).fit(trials).atoms_
        for trials in (loaded.only.trials["b"], expected)
    )
    assert_close(ours, plain, max(precision, 1e-4))


def test_the_original_gdf_agrees_with_its_fif(real_data):
    stem = "ssvep/subject{subject}/record-[2012.07.06-19.02.16]"
    fif = {"files": f"{stem}_raw.fif", "events": f"{stem}-eve.fif", "window": [1, 5]}
    fif = load(real_data, fif | {"classes": {"rest": 1, "13": 2, "21": 3, "17": 4}}, band=(8, 30))
    gdf = {"files": f"{stem}.gdf", "window": [1.5, 5.5]}
    codes = dict(zip(fif.layout.labels, range(33024, 33028), strict=True))
    gdf = load(real_data, gdf | {"classes": codes}, band=(8, 30))
    assert gdf.counts() == dict.fromkeys(codes, 8)
    for label in codes:
        assert_close(1e6 * gdf.only.trials[label][..., 1:], fif.only.trials[label][..., :-1])


@pytest.mark.parametrize("suffix", [".fif", ".edf", ".bdf", ".gdf", ".vhdr", ".set"])
@pytest.mark.parametrize("share", [0, 0.003, 0.5])
def test_a_truncated_file_is_refused_by_name(tmp_path, planted, suffix, share):
    path = save(planted, tmp_path / f"s{suffix}")
    data = path.with_suffix(".eeg") if suffix == ".vhdr" else path
    data.write_bytes(data.read_bytes()[: int(share * data.stat().st_size)])
    with pytest.raises(InputError, match=f"s{suffix}: "):
        load(tmp_path, TABLE | {"files": f"{{subject}}{suffix}"})


def test_a_truncated_file_can_be_kept(tmp_path):
    path = save(make_raw(), tmp_path / "s.edf")
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 6 // 10])
    loaded = load(tmp_path, STUDY | {"files": "{subject}.edf", "truncated": "keep"})
    assert loaded.counts() == {"a": 3, "b": 2}
    assert any("truncated" in note for note in loaded.only.notes)


@pytest.mark.parametrize("renamed", [".eeg", ".vmrk"])
def test_renamed_brainvision_files_are_named(tmp_path, renamed):
    save(make_raw(), tmp_path / "old.vhdr").rename(tmp_path / "new.vhdr")
    (tmp_path / f"old{renamed}").rename(tmp_path / f"new{renamed}")
    with pytest.raises(InputError, match=f"old{renamed}, which is missing"):
        load(tmp_path, STUDY | {"files": "{subject}.vhdr"})


def input_names(folder, files):
    [session] = find_sessions(settings(folder, {"files": files}))
    return [location.rpartition("/")[2] for location in session.inputs]


def test_every_file_that_holds_samples_is_an_input(tmp_path):
    save(make_raw(), tmp_path / "s.vhdr")
    save_eeglab_with_fdt(make_raw(), tmp_path / "s.set", "before.fdt")
    assert input_names(tmp_path, "*.vhdr") == ["s.vhdr", "s.eeg", "s.vmrk"]
    assert input_names(tmp_path, "*.set") == ["s.set", "before.fdt"]
    assert load(tmp_path, STUDY | {"files": "*.set"}).counts() == {"a": 4, "b": 4}


def test_the_parts_of_a_split_fif_are_one_recording(tmp_path):
    raw = make_raw(seconds=600)
    raw.save(tmp_path / "s.fif", split_size="2MB")
    assert input_names(tmp_path, "*.fif") == ["s.fif", "s-1.fif"]
    (tmp_path / "s-1.fif").unlink()
    with pytest.raises(InputError, match=r"s-1\.fif"):
        load(tmp_path)
    save(make_raw(), tmp_path / "s.fif"), save(make_raw(1), tmp_path / "s-1.fif")
    assert len(load(tmp_path).sessions) == 2


def edf_with(path, others, annotations=CUES):
    raw = make_raw()
    signals = [edfio.EdfSignal(row * 1e6, 128, label=f"EEG {name}-REF", physical_dimension="uV")
               for name, row in zip(NAMES, raw.get_data(), strict=True)]  # fmt: skip
    notes = [edfio.EdfAnnotation(onset, None, text) for onset, text in annotations]
    edfio.Edf(signals + others, annotations=notes).write(path)
    return raw


def test_other_channels_of_an_edf_are_left_out_at_any_rate(tmp_path):
    noise = np.random.default_rng(1).standard_normal
    others = [("ECG", 512), ("EOG left", 128), ("Belt", 16), ("Trigger", 256)]
    signals = [edfio.EdfSignal(noise(40 * rate), rate, label=name) for name, rate in others]
    raw = edf_with(tmp_path / "s.edf", signals)
    loaded = load(tmp_path, STUDY | {"files": "*.edf"})
    assert (loaded.layout.channels, loaded.layout.sfreq) == (NAMES, 128)
    assert_close(loaded.only.trials["a"], windows(raw, onsets("a")), 1e-4)
    assert all(name in loaded.notes for name, _ in others)


def test_an_edf_trigger_channel_survives_its_calibration(tmp_path):
    codes = np.zeros(40 * 128)
    codes[[512, 1024, 1536]] = 1, 2, 7
    edf_with(tmp_path / "s.edf", [edfio.EdfSignal(codes, 128, label="Trigger")], [])
    assert load(tmp_path, TABLE | {"files": "*.edf"}).counts() == {"a": 1, "b": 1}


@pytest.mark.parametrize("rate", [32, 512])
def test_an_edf_trigger_channel_may_have_its_own_rate(tmp_path, rate):
    codes = np.zeros(40 * rate)
    codes[8 * rate] = 1
    raw = edf_with(tmp_path / "s.edf", [edfio.EdfSignal(codes, rate, label="Port")], [])
    loaded = load(tmp_path, TABLE | {"files": "*.edf", "trigger": "Port"}).only
    assert_close(loaded.trials["a"], windows(raw, [8]), 1e-4)


def test_the_cue_of_an_eeglab_epoch_is_its_event_at_time_zero(tmp_path):
    raw = make_raw(cues=CODED)
    as_epochs(raw).set_annotations(None).export(tmp_path / "s.set")
    variables = scipy.io.loadmat(tmp_path / "s.set", appendmat=False)
    for epoch in variables["epoch"].flat:
        epoch["eventtype"] = np.array(["2", epoch["eventtype"].item()], object)
        epoch["eventlatency"] = np.array([-200.0, 0.0], object)
    variables["event"] = np.repeat(variables["event"], 2)
    plain = {name: value for name, value in variables.items() if not name.startswith("__")}
    scipy.io.savemat(tmp_path / "s.set", plain, appendmat=False)
    loaded = load(tmp_path, TABLE | {"files": "*.set"}).only
    assert_close(loaded.trials["b"], windows(raw, onsets("b")))


def test_biosemi_status_bits_are_no_part_of_a_code(tmp_path):
    status = np.full(40 * 128, 2**16 + 2**20)
    status[512:520] += 1
    status[1024:1030] += 2
    status[2000:] -= 2**16
    whole = {"physical_range": (-(2**23), 2**23 - 1)}
    signals = [
        edfio.BdfSignal(row * 1e6, 128, label=f"A{i}")
        for i, row in enumerate(make_raw().get_data())
    ]
    edfio.Bdf([*signals, edfio.BdfSignal(status, 128, label="Status", **whole)]).write(
        tmp_path / "s.bdf"
    )
    assert load(tmp_path, TABLE | {"files": "*.bdf"}).counts() == {"a": 1, "b": 1}


def save_with_pause(raw, path):
    """Save 80 s without the records from 20 s to 50 s. An event at 50.5 s moves into them."""
    content = save(raw, path).read_bytes().replace(b"DF+C", b"DF+D", 1)
    start = int(content[184:192])
    size = (len(content) - start) // 80
    records = [content[start + index * size :][:size] for index in range(80)]
    records[50] = records[50].replace(b"+50.5", b"+45.5")
    header = content[:236] + b"50".ljust(8) + content[244:start]
    path.write_bytes(b"".join([header, *records[:20], *records[50:]]))


@pytest.mark.parametrize("suffix", ["edf", "bdf"])
def test_events_after_a_pause_keep_their_samples(tmp_path, suffix):
    cues = [(4, "a"), (19.5, "a"), (50.5, "b"), (55.25, "a"), (76, "b")]
    raw = make_raw(seconds=80, cues=cues)
    save_with_pause(raw, tmp_path / f"s.{suffix}")
    loaded = load(tmp_path, STUDY | {"files": f"*.{suffix}", "window": [1, 3]}).only
    for label, times in {"a": [4, 55.25], "b": [76]}.items():
        starts = [round((onset + 1) * 128) for onset in times]
        expected = [raw.get_data(start=start, stop=start + 256) for start in starts]
        np.testing.assert_allclose(loaded.trials[label], expected, atol=2e-9)
    assert loaded.dropped == {"a": {"gap": 1}, "b": {"BAD annotation": 1}}
    assert not loaded.notes


def test_a_paused_file_with_an_events_file_is_ambiguous(tmp_path):
    save_with_pause(make_raw(seconds=80), tmp_path / "s.edf")
    (tmp_path / "s.tsv").write_text("onset\ttrial_type\n4\ta\n30\tb\n")
    with pytest.raises(InputError, match=r"pauses.*may or may not"):
        load(tmp_path, STUDY | {"files": "{subject}.edf", "events": f"{tmp_path}/s.tsv"})


def test_an_edf_that_may_pause_and_does_not_is_read_as_any_other(tmp_path):
    path = save(make_raw(), tmp_path / "s.edf")
    path.write_bytes(path.read_bytes().replace(b"EDF+C", b"EDF+D"))
    assert load(tmp_path, STUDY | {"files": "*.edf"}).counts() == {"a": 4, "b": 4}


def test_edf_annotations_in_latin_1(tmp_path):
    path = save(make_raw(cues=[(4, "Xffnen")]), tmp_path / "s.edf")
    path.write_bytes(path.read_bytes().replace(b"Xffnen", "öffnen".encode("latin-1")))
    assert load(tmp_path, STUDY | {"files": "*.edf", "classes": {"a": "öffnen"}}).counts() == {
        "a": 1
    }


X = np.random.default_rng(0).standard_normal((6, 3, 50))
Y = np.array([1.0, 2, 1, 2, 2, 2])


def save_matlab_73(path, **variables):
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in variables.items():
            file[name] = np.atleast_2d(value).T
            file[name].attrs["MATLAB_class"] = np.bytes_("double")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("s.npz", np.savez),
        ("s.mat", lambda path, **variables: scipy.io.savemat(path, variables)),
        ("s.mat", lambda path, **variables: scipy.io.savemat(path, {"study": variables})),
        ("s.mat", save_matlab_73),
    ],
)
def test_arrays_bring_their_labels_and_rate(tmp_path, name, write):
    write(tmp_path / name, signal=X.T, y=Y, fs=100.0)
    loaded = load(tmp_path, {"files": name, "axes": ["time", "channel", "trial"]})
    assert (loaded.layout.sfreq, loaded.layout.labels) == (100, ["1", "2"])
    assert_close(loaded.only.trials["2"], X[Y == 2])


def test_an_axis_of_length_one_is_kept(tmp_path):
    scipy.io.savemat(tmp_path / "old.mat", {"atoms": X[:1]})
    save_matlab_73(tmp_path / "new.mat", atoms=X[:, :1])
    np.testing.assert_array_equal(read_array(tmp_path / "old.mat"), X[:1], strict=True)
    np.testing.assert_array_equal(read_array(tmp_path / "new.mat"), X[:, :1], strict=True)


def test_a_file_name_can_be_the_label_and_nan_drops_a_trial(tmp_path):
    holed = X[:, 0].copy()
    holed[2, 7] = np.nan
    np.save(tmp_path / "s_walk.npy", holed)
    np.save(tmp_path / "s_run.npy", X[:2, 1])
    loaded = load(tmp_path, {"files": "{subject}_{label}.npy"})
    assert loaded.counts() == {"run": 2, "walk": 5}
    assert loaded.only.dropped["walk"] == {"gap": 1}
    assert_close(loaded.only.trials["run"], X[:2, 1:2])


def test_a_continuous_array_is_cut_into_windows(tmp_path):
    np.save(tmp_path / "s.npy", X[0].T)
    table = {"files": "s.npy", "axes": ["time", "channel"], "sfreq": 10, "fixed_windows": 2}
    assert_close(load(tmp_path, table).only.trials["all"], [X[0, :, :20], X[0, :, 20:40]])


def test_trials_of_unequal_length(real_data):
    loaded = load(real_data, {"files": "handwriting/*.mat", "classes": {"a": 1}})
    variables = scipy.io.loadmat(real_data / "handwriting/trajectories_train.mat")
    expected = variables["xtrain"][variables["ytrain"] == 1]
    assert loaded.layout.n_times == 109
    for ours, theirs in zip(loaded.only.trials["a"], expected, strict=True):
        assert_close(ours, theirs)
    assert f"{1429 - len(expected)} trials" in loaded.notes


class Trap:
    def __reduce__(self):
        return pytest.fail, ("a user's file was unpickled",)


def test_arrays_are_never_unpickled_or_guessed_at(tmp_path):
    np.save(tmp_path / "trap.npy", np.array([Trap()]))
    np.savez(tmp_path / "trap.npz", data=np.array([Trap()]))
    np.savez(tmp_path / "two.npz", first=X, second=-X)
    for name in ("trap.npy", "trap.npz", "absent.mat"):
        with pytest.raises(InputError, match=name):
            read_array(tmp_path / name)
    with pytest.raises(InputError, match="first, second"):
        read_array(tmp_path / "two.npz")
    np.testing.assert_array_equal(read_array(tmp_path / "two.npz", "second"), -X)


def test_edf_units_in_any_spelling_give_volts(tmp_path):
    raw = make_raw()
    units = {"uV": 1e6, "uv": 1e6, "MV": 1e3, "nV": 1e9, "??V": 1e6, "": 1e6}
    faster = edfio.EdfSignal(np.arange(40.0 * 256), 256, label="ECG", physical_dimension="mV")
    signals = [faster] + [
        edfio.EdfSignal(row * scale, 128, label=name, physical_dimension=unit)
        for name, row, (unit, scale) in zip(NAMES, raw.get_data(), units.items(), strict=True)
    ]
    notes = [edfio.EdfAnnotation(onset, None, text) for onset, text in CUES]
    content = edfio.Edf(signals, annotations=notes).to_bytes()
    (tmp_path / "s.edf").write_bytes(content.replace(b"??V", "µV".encode(), 1))
    loaded = load(tmp_path, STUDY | {"files": "{subject}.edf"}).only
    assert_close(loaded.trials["a"], windows(raw, onsets("a")), 1e-4)
    assert loaded.notes == ["s.edf: Without a unit, and so taken to be in uV: Oz."]


def test_a_channel_that_dwarfs_the_others_is_named(tmp_path):
    save(make_raw().apply_function(lambda row: 1e3 * row, ["Cz"]), tmp_path / "s.fif")
    [note] = load(tmp_path).only.notes
    assert note.startswith("s/1: Cz is over 100 times as large")


def test_an_accent_as_macos_stores_it_names_the_same_subject(tmp_path):
    save(make_raw(), tmp_path / "Zoe\u0308.fif")
    assert list(load(tmp_path).sessions) == [("Zo\u00eb", "1")]


def test_gdf_units_in_another_spelling_give_volts(tmp_path):
    raw = make_raw(cues=[(4, "769")])
    path = save(raw, tmp_path / "s.gdf")
    path.write_bytes(path.read_bytes().replace(b"uV      ", b"\xb5V      "))
    loaded = load(tmp_path, STUDY | {"files": "{subject}.gdf", "classes": {"a": 769}})
    assert_close(loaded.only.trials["a"], windows(raw, [4]), 1e-2)


@pytest.mark.parametrize(("order", "policy"), [("MULTIPLEXED", "fail"), ("VECTORIZED", "keep")])
def test_brainvision_data_shorter_than_its_header_says_is_truncated(tmp_path, order, policy):
    header = save(make_raw(cues=[]), tmp_path / "s.vhdr")
    text = header.read_text(encoding="utf-8").replace("=MULTIPLEXED", f"={order}\nDataPoints=5120")
    header.write_text(text, encoding="utf-8")
    table = {"files": "{subject}.vhdr", "fixed_windows": 2, "truncated": policy}
    assert load(tmp_path, table).counts() == {"all": 20}
    (data := tmp_path / "s.eeg").write_bytes(data.read_bytes()[:96_000])
    with pytest.raises(InputError, match="it is truncated"):
        load(tmp_path, table)


def test_an_eeglab_epoch_is_labelled_by_all_its_events_at_time_zero(tmp_path):
    path = tmp_path / "s.set"
    mne.Epochs(make_raw(cues=CUES[:4]), tmin=-1, tmax=2, preload=True).export(path)
    variables = scipy.io.loadmat(path, appendmat=False)
    events = [
        {"photo": 0, "a": 0, "b": 900},
        {"a": -500, "b": 0},
        {},
        {"a": 0, "boundary": 500},
    ]
    epochs = np.zeros((1, 4), [("eventtype", object), ("eventlatency", object)])
    epochs[0] = [(np.array([*e], object), np.array([*e.values()], object)) for e in events]
    plain = {name: value for name, value in variables.items() if not name.startswith("__")}
    scipy.io.savemat(path, plain | {"epoch": epochs}, appendmat=False)
    loaded = load(tmp_path, STUDY | {"files": "{subject}.set"})
    assert (loaded.counts(), loaded.only.dropped["a"]) == ({"a": 1, "b": 1}, {"gap": 1})
