import csv
import io
import json
import subprocess
import sys

import numpy as np
import pytest
import scipy.io
from studies import run

import gdm
from gdm.cli.app import main
from gdm.flows.sweep import load_sweep

SUBJECTS = ["1", "01", "Zoë", "=1+1", "[b]"]


@pytest.fixture
def command(monkeypatch, capsys):
    def call(*words, status=0):
        monkeypatch.setattr(sys, "argv", ["gdm", *map(str, words)])
        monkeypatch.setattr("signal.signal", lambda *_: None)
        with pytest.raises(SystemExit) as exit:
            main()
        out, err = capsys.readouterr()
        assert exit.value.code == status, err
        return err if status else out

    return call


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    rng = np.random.default_rng(0)
    data = {(s, "a", c): rng.standard_normal((4, 2, 16)) for s in SUBJECTS for c in ("l", "r")}
    study = {"learn": {"n_atoms": 2}, "analysis": {"permutations": 19, "report": False}}
    folder = tmp_path_factory.mktemp("store")
    assert run(study, folder, data=data).status == "complete"
    return folder


@pytest.fixture(scope="module")
def chordal(store):
    return gdm.open_results(store)["distance"].sel(ground="chordal", metric="wasserstein").load()


def test_query_selects_a_slice(command, store, chordal):
    words = ["--subject", "01", "--label", "l", "--ground", "chordal", "--other-label", "r"]
    rows = json.loads(command("query", store, *words, "--format", "json"))
    assert {row["other_subject"] for row in rows} == set(SUBJECTS)
    for row in rows:
        assert np.float32(row["distance"]) == chordal.loc["01/a/l", row["other"]]


def test_query_lists_nearest_neighbours_without_the_dictionary_itself(command, store, chordal):
    text = command("query", store, "--ground", "chordal", "--nearest", 2, "--format", "json")
    order = np.argsort(chordal.values, axis=1)[:, 1:3]
    assert [row["other"] for row in json.loads(text)] == list(
        chordal["other"].values[order.ravel()]
    )
    assert len(gdm.nearest(gdm.open_results(store), 99, dictionary="1/a/l", ground="chordal")) == 9


def test_query_averages_by_group(command, store, chordal):
    text = command("query", store, "--ground", "chordal", "--mean-by", "label", "--format", "csv")
    means = {(r["label"], r["other_label"]): r for r in csv.DictReader(io.StringIO(text))}
    left = chordal["label"].values == "l"
    assert float(means["l", "r"]["distance"]) == pytest.approx(
        chordal.values[left][:, ~left].mean()
    )
    assert float(means["l", "l"]["distance"]) == pytest.approx(chordal[left, left].sum() / 20)


def test_names_stay_text(command, store):
    rows = csv.DictReader(io.StringIO(command("query", store, "--format", "csv")))
    assert {row["subject"] for row in rows} == {"1", "01", "Zoë", "'=1+1", "[b]"}
    assert "[b]/a/l" in command("query", store, "--subject", "[b]")


def test_query_ranks_a_saved_dictionary(command, store, tmp_path):
    results = gdm.open_results(store)
    np.save(tmp_path / "new.npy", results["atoms"].sel(dictionary="Zoë/a/r").values)
    text = command("query", store, "--against", tmp_path / "new.npy", "--nearest", 1, "-f", "json")
    assert [row["other"] for row in json.loads(text)] == ["Zoë/a/r"] * 3


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["query", "STORE", "--subject", "2"], "no subject '2'. The results have"),
        (["query", "STORE", "--ground", "martin"], "no ground 'martin'"),
        (["query", "STORE", "--mean-by", "age"], "no coordinate 'age'"),
        (["query", "STORE", "--where", "sparsity"], "KEY=VALUE"),
        (["query", "STORE", "--run", "7"], "no run 7"),
        (["status", "nowhere"], "no store at"),
        (["run", "nowhere.toml"], "Cannot read the study file nowhere.toml"),
        (["compare", "a.npy", "b.npy"], "a.npy"),
        (["demo", "STORE"], "already holds other files"),
    ],
)
def test_bad_input_gets_one_clear_line(command, store, words, message):
    error = command(*(store if word == "STORE" else word for word in words), status=2)
    assert message in error and len(error.splitlines()) == 1


def test_status_report_and_prune(command, store, tmp_path):
    text = command("status", store)
    assert "complete (current)" in text and "n_atoms = 2" in text
    command("report", store, "-o", tmp_path / "page.html")
    assert "Zoë" in (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "Nothing was deleted" in command("prune", store, "--keep", 1, "--yes")


def test_compare_reads_what_other_tools_save(command, tmp_path):
    a, b = np.random.default_rng(0).standard_normal((2, 4, 3, 20))
    np.save(tmp_path / "a.npy", a.T)
    scipy.io.savemat(tmp_path / "b.mat", {"D": b.T})
    words = ["--axes", "time,channel,atom", "--ground", "geodesic", "-p", "inf", "--format", "json"]
    [row] = json.loads(command("compare", tmp_path / "a.npy", tmp_path / "b.mat", *words))
    assert row["distance"] == pytest.approx(gdm.distance(a, b, ground="geodesic", p=np.inf))


def test_compare_asks_which_axis_is_which_when_only_one_file_is_transposed(command, tmp_path):
    atoms = np.random.default_rng(0).standard_normal((4, 3, 20))
    np.save(tmp_path / "a.npy", atoms)
    np.savez(tmp_path / "b.npz", mine=atoms.T, other=atoms)
    words = ["compare", tmp_path / "a.npy", tmp_path / "b.npz", "--key", "", "--key", "mine"]
    assert "Say which axis is which" in command(*words, status=2)
    [row] = json.loads(command(*words, "--axes", "", "--axes", "time,channel,atom", "-f", "json"))
    assert row["distance"] < 1e-9


def test_compare_never_unpickles(command, tmp_path):
    np.save(tmp_path / "a.npy", np.array([{}], dtype=object))
    assert "a.npy" in command("compare", tmp_path / "a.npy", tmp_path / "a.npy", status=2)


def test_every_ready_made_study_is_valid(command, tmp_path):
    names = [line.split()[0] for line in command("studies").splitlines()]
    assert {"ssvep", "recovery"} <= set(names)
    for name in names:
        (tmp_path / "study.toml").write_text(command("studies", name), encoding="utf-8")
        assert load_sweep(tmp_path / "study.toml").combinations


def test_importing_and_asking_for_help_load_nothing_heavy():
    script = "import sys, gdm.cli.app; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"numpy", "numba", "mne", "zarr", "prefect", "distributed"}.intersection(loaded)
