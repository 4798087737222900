"""What the recordings' faults come to in the summary, the store and the report."""

import csv
import html
import io
import json
import os

import mne
import numpy as np
import pytest
from recordings import CUES, STUDY, make_raw, save, save_eeglab_with_fdt
from typer.testing import CliRunner

import gdm
from gdm.cli.app import app


def run(folder, files="{subject}.fif", report=False, data=None, **preprocess):
    study = {
        "store": str(folder / "results"),
        "recordings": STUDY | ({"files": f"{folder}/{files}"} if data is None else {"files": None}),
        "preprocess": preprocess,
        "learn": {"n_atoms": 3, "atom_seconds": 0.25, "sparsity": 2, "max_iter": 3},
        "compare": {"grounds": ["chordal", "spatial"]},
        "analysis": {"enabled": report, "report": report, "halves": 0, "permutations": 19},
    }
    study["recordings"] = {key: value for key, value in study["recordings"].items() if value}
    summary = gdm.run(study, workers=0, quiet=True, data=data)
    return summary, gdm.open_results(folder / "results")


def test_nothing_is_dropped_or_renamed_in_silence(tmp_path):
    names = ["1", "01", "S1", "S10", "Zoë", "=1+1", "<b>"]
    cues = {"1": [*CUES, (5, "BAD", 1)], "01": CUES[::2]}
    for seed, name in enumerate(names):
        raw = make_raw(seed % 6, cues=cues.get(name, CUES))
        save(raw.drop_channels("Oz") if name == "S1" else raw, tmp_path / f"{name}.fif")
    summary, results = run(tmp_path, report=True, bad_channels="drop")
    page = next((tmp_path / "results/reports").iterdir()).read_text(encoding="utf-8")
    assert set(results.subject.values) == set(names)
    assert json.loads(results.dropped.sel(dictionary="1/1/a").item()) == {"BAD annotation": 1}
    assert json.loads(results.attrs["absent"]) == ["01/1/b"]
    for text in (str(summary), html.unescape(page)):
        for said in ("filed more than once", "some files): Oz", "BAD annotation", "01/1/b"):
            assert said in " ".join(text.split())
    assert "some files): Oz" in results.attrs["notes"]
    assert "&lt;b&gt;/1" in page and "<b>/1" not in page
    table = CliRunner().invoke(app, ["query", str(tmp_path / "results"), "--format", "csv"]).stdout
    cells = {cell for row in csv.reader(io.StringIO(table)) for cell in row}
    assert {cell.split("/")[0] for cell in cells} >= {*names, "'=1+1"} - {"=1+1"}


@pytest.mark.parametrize(
    ("header", "samples", "write"), [("vhdr", "eeg", save), ("set", "fdt", save_eeglab_with_fdt)]
)
def test_a_change_in_the_samples_file_is_noticed(tmp_path, header, samples, write):
    for seed in (1, 2):
        write(make_raw(seed), tmp_path / f"{seed}.{header}")
    _, before = run(tmp_path, f"*.{header}")
    path = tmp_path / f"2.{samples}"
    old = path.stat()
    np.fromfile(path, "<f4")[::-1].tofile(path)
    os.utime(path, ns=(old.st_atime_ns, old.st_mtime_ns))
    summary, after = run(tmp_path, f"*.{header}")
    same = (before.atoms == after.atoms).all(["atom", "channel", "time"])
    assert (summary.learned, same.values.tolist()) == (2, [True, True, False, False])


def test_epochs_in_memory_give_what_their_files_give(tmp_path):
    raws = {name: make_raw(seed) for seed, name in enumerate("xy")}
    for name, raw in raws.items():
        save(raw, tmp_path / f"{name}.fif")
    _, from_files = run(tmp_path)
    data = {name: mne.Epochs(raw, tmin=-1, tmax=2, baseline=None) for name, raw in raws.items()}
    _, from_memory = run(tmp_path / "other", data=data)
    np.testing.assert_array_equal(from_memory.distance, from_files.distance)
    evokeds = gdm.signals.dictionary_to_evokeds(from_memory, "y/1/b")
    np.testing.assert_array_equal(evokeds[2].data, from_files.atoms[3, 2])
    gdm.signals.save_mat(from_memory, tmp_path / "atoms.mat")
    np.testing.assert_array_equal(gdm.signals.read_array(tmp_path / "atoms.mat"), from_files.atoms)
