import tomllib

import mne
import numpy as np
import pytest
import scipy.io
from hypothesis import given
from hypothesis import strategies as st
from recordings import load, make_raw, save, settings, write_bids, write_competition
from typer.testing import CliRunner

import gdm
from gdm.cli.app import app
from gdm.errors import InputError
from gdm.flows.sweep import load_sweep
from gdm.signals.guessing.files import find_files
from gdm.signals.guessing.names import guess_pattern
from gdm.signals.sessions import find_sessions


@pytest.mark.parametrize(
    ("paths", "pattern"),
    [
        ("S001/S001R04.edf S001/S001R08.edf S002/S002R04.edf", "S{subject}/S{subject}R{run}.edf"),
        ("A01T.gdf A01E.gdf A02T.gdf", "A{subject:2}{session}.gdf"),
        (
            "sub-1_ses-pre.set sub-1_ses-post.set sub-12_ses-pre.set",
            "sub-{subject}_ses-{session}.set",
        ),
        ("anna_open.edf anna_shut.edf bo_open.edf", "{subject}_{session}.edf"),
        ("ill/P01.bdf well/C01.bdf well/C02.bdf", "{group}/{subject}.bdf"),
        ("day1/s1.fif day1/s2.fif day2/s1.fif", "day{session}/s{subject}.fif"),
        ("P300_01.edf P300_02.edf", "P300_{subject}.edf"),
        ("subject07/a{b}.edf", "subject{subject}/a{{b}}.edf"),
        ("S001R04.edf S001R08.edf", "S{subject}R{run}.edf"),
        ("anna/rest1.bdf bo/rest1.bdf bo/rest2.bdf", "{subject}/rest{session}.bdf"),
        ("20240102/anna.edf 20240103/anna.edf 20240102/bo.edf", "{session}/{subject}.edf"),
        ("a/1.edf 2.edf", None),
        ("s1_open_pre.edf s1_open_post.edf s1_shut_pre.edf s2_shut_pre.edf", None),
    ],
)
def test_patterns_from_names(paths, pattern):
    assert guess_pattern(paths.split()) == pattern


@given(st.sets(st.text("sr12_-A{*[ ", min_size=1, max_size=6), min_size=1, max_size=5))
def test_any_names_give_a_pattern_that_finds_them_or_a_manifest(tmp_path_factory, names):
    folder = tmp_path_factory.mktemp("names")
    for name in names:
        (folder / f"{name}.edf").touch()
    found = find_files(str(folder))
    files = [row["file"] for row in found.manifest] or [
        file for session in find_sessions(settings(".", found.settings)) for file in session.files
    ]
    assert sorted(files) == sorted(f"{folder}/{name}.edf" for name in names)


def init(folder, study):
    """Return what was printed, and what the study as written loads."""
    result = CliRunner().invoke(
        app, ["init", str(folder), "-o", str(study)], catch_exceptions=False
    )
    assert len(load_sweep(study).combinations) == 2
    tables = tomllib.loads(study.read_text(encoding="utf-8"))
    return result.output, load(study.parent, tables["recordings"], **tables["preprocess"])


@pytest.mark.parametrize(
    ("name", "n_sessions", "n_classes", "said"),
    [
        ("ssvep", 14, 4, "holds the same samples as subject03"),
        ("eegmmidb", 3, 3, "S001R08.edf"),
        ("tiny-bids", 1, 1, "PO10"),
    ],
)
def test_real_folders(real_data, tmp_path, name, n_sessions, n_classes, said):
    output, loaded = init(real_data / name, tmp_path / "study.toml")
    assert (len(loaded.sessions), len(loaded.layout.labels)) == (n_sessions, n_classes)
    assert all(len(t) >= 4 for own in loaded.sessions.values() for t in own.trials.values())
    assert said in output


def test_an_untidy_folder_reaches_results(tmp_path):
    data = tmp_path / "my {data}"
    save(make_raw(0), data / "=anna/first visit.edf")
    save(make_raw(1, sfreq=200), data / "=anna/later/2.vhdr")
    save(make_raw(2).drop_channels("Oz"), data / "[bold]bo/x.bdf")
    (data / "[bold]bo/broken.edf").write_text("no recording")
    output, loaded = init(data, data / "study.toml")
    assert "Excluded [bold]bo/broken.edf" in output
    moved = data.rename(tmp_path / "moved")
    gdm.run(moved / "study.toml", workers=0, quiet=True)
    results = gdm.open_results(moved / "results", where={"preprocess.whiten": True})
    assert results.subject.values.tolist() == ["=anna"] * 4 + ["[bold]bo"] * 2
    assert (
        results.channel.values.tolist() == loaded.layout.channels == ["Fz", "C3", "Cz", "C4", "Pz"]
    )
    with pytest.raises(InputError, match="--force"):
        init(moved, moved / "study.toml")


def test_label_files_in_another_folder(tmp_path):
    (tmp_path / "labels").mkdir()
    for seed, name in enumerate(("A01T", "A01E", "A02T")):
        labels = np.roll(np.tile([1, 2, 3, 4], 3), seed)
        write_competition(tmp_path / f"{name}.gdf", labels, hidden=name[-1] == "E")
        scipy.io.savemat(tmp_path / f"labels/{name}.mat", {"classlabel": labels})
    _, loaded = init(tmp_path, tmp_path / "study.toml")
    assert len(loaded.layout.channels) == 22
    assert [len(trials) for trials in loaded.sessions["01", "E"].trials.values()] == [3] * 4


def test_epochs_arrays_and_long_annotations(tmp_path):
    for name in ("epochs", "arrays", "spans"):
        (tmp_path / name).mkdir()
    mne.Epochs(make_raw(), tmin=0, tmax=2, baseline=None).save(tmp_path / "epochs/s1-epo.fif")
    np.save(tmp_path / "arrays/s1.npy", np.random.default_rng(0).random((4, 2, 90)))
    np.save(tmp_path / "arrays/s1_labels.npy", [7, 7, 7, 8])
    save(make_raw(cues=[(0, "open", 20), (20, "shut", 17)]), tmp_path / "spans/s1.edf")
    counts = [
        init(tmp_path / n, tmp_path / f"{n}.toml")[1].counts()
        for n in ("epochs", "arrays", "spans")
    ]
    assert counts == [{"a": 4, "b": 4}, {"7": 3, "8": 1}, {"open": 5, "shut": 4}]


def test_a_folder_without_recordings(tmp_path):
    with pytest.raises(InputError, match="holds no recording"):
        init(tmp_path, tmp_path / "study.toml")
    assert not list(tmp_path.iterdir())


def test_a_corrected_manifest_is_not_replaced_unasked(tmp_path):
    save(make_raw(), tmp_path / "data/sub1.fif"), save(make_raw(1), tmp_path / "data/sub2.edf")
    (manifest := tmp_path / "study-manifest.csv").write_text("mine")
    with pytest.raises(InputError, match=r"study-manifest\.csv exists"):
        init(tmp_path / "data", tmp_path / "study.toml")
    assert manifest.read_text() == "mine"


def test_a_generic_type_is_split_by_its_values_and_a_telling_one_is_not(tmp_path):
    path = write_bids(make_raw(), tmp_path / "data", subject="01", task="go")
    rows = [
        f"{4 * i + 2}\t0\tstimulus\t{1 + i % 2}\n{4 * i + 3}\t0\tface\t{10 + i}" for i in range(8)
    ]
    table = path.copy().update(suffix="events", extension=".tsv").fpath
    table.write_text("\n".join(["onset\tduration\ttrial_type\tvalue", *rows]))
    counts = init(tmp_path / "data", tmp_path / "study.toml")[1].counts()
    assert counts == {"face": 8, "stimulus/1": 4, "stimulus/2": 4}
