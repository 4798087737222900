import json
import os
import shutil

import mne
import numpy as np
import pytest
import xarray as xr
from recordings import STUDY, make_raw, save, write_bids
from studies import assert_same_results, changed, cohort_study, files_of, run

import gdm
from gdm.storage.results import PartialResultWarning

pytestmark = pytest.mark.filterwarnings("ignore:This filename", "ignore:Converting data")


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cohort")
    study = cohort_study(folder)
    summary = run(study, folder / "store")
    assert (summary.status, summary.learned, summary.compared) == ("complete", 12, 66)
    return folder, study


@pytest.fixture
def moved(first_run, tmp_path):
    """The study, its recordings and its store, all in another folder."""
    folder, study = first_run
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    files = study["recordings"]["files"].replace(str(folder), str(tmp_path))
    return changed(study, {"recordings.files": files}), tmp_path / "store"


def recordings(store):
    return sorted((store.parent / "recordings").iterdir())


def test_stored_distances_are_those_of_the_stored_atoms(first_run):
    results = gdm.open_results(first_run[0] / "store")
    assert results["atoms"].dims == ("dictionary", "atom", "channel", "time")
    assert results["atoms"].dtype == results["distance"].dtype == np.float32
    np.testing.assert_allclose(results["usage"].sum("atom"), 1, rtol=1e-5)
    assert set(results["n_trials"].values) == {3}
    for ground in ("chordal", "frequency"):
        for metric in ("wasserstein", "hausdorff"):
            a, b = results["atoms"].values[[2, 9]]
            expected = gdm.distance(a, b, ground=ground, metric=metric, rank=results.attrs["rank"])
            stored = results["distance"].sel(ground=ground, metric=metric).values
            assert stored[2, 9] == stored[9, 2] == pytest.approx(expected, rel=1e-6)


@pytest.mark.filterwarnings("error")
def test_plain_xarray_opens_the_dataset_without_a_warning(first_run):
    [path] = (first_run[0] / "store").glob("*.zarr")
    plain, ours = xr.open_zarr(path).load(), gdm.open_results(first_run[0] / "store")
    assert set(plain.coords) == set(ours.coords)
    for name in ours.variables:
        np.testing.assert_array_equal(np.asarray(plain[name], ours[name].dtype), ours[name])


def test_nothing_is_written_when_only_the_folder_changed(moved):
    study, store = moved
    before = files_of(store)
    summary = run(study, store, workers=None)
    assert (summary.unchanged, summary.run, summary.learned) == (True, 1, 0)
    assert files_of(store) == before


@pytest.mark.parametrize(
    ("changes", "learned", "compared"),
    [
        ({"learn.n_atoms": 3}, 12, 66),
        ({"learn.sparsity": 3}, 12, 66),
        ({"preprocess.band": [6, 30]}, 12, 66),
        ({"recordings.window": [0, 1.5]}, 12, 66),
        ({"compare.p": 2}, 0, 66),
        ({"compare.p": 2, "compare.metrics": ["hausdorff"]}, 0, 0),
        ({"compare.grounds": ["frequency"]}, 0, 0),
        ({"compare.grounds": ["frequency", "unsigned"]}, 0, 66),
        ({"compare.rank": 2}, 0, 66),
        ({"recordings.exclude": [{"subject": "02"}]}, 0, 0),
        ({"analysis.enabled": True, "analysis.report": False, "analysis.permutations": 19}, 0, 0),
    ],
)
def test_a_changed_setting_recomputes_exactly_what_depends_on_it(moved, changes, learned, compared):
    study, store = moved
    before = files_of(store)
    summary = run(changed(study, changes), store)
    assert (summary.status, summary.learned, summary.compared) == ("complete", learned, compared)
    assert before.items() < files_of(store).items()
    run(changed(study, changes), store.with_name("fresh"))
    assert_same_results(store, store.with_name("fresh"))


def test_a_file_rewritten_with_its_old_size_and_time_is_noticed(moved):
    study, store = moved
    path = recordings(store)[1]
    stat, content = path.stat(), np.frombuffer(path.read_bytes(), np.uint8).copy()
    content[5000:5100] ^= 1
    path.write_bytes(content.tobytes())
    os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert run(study, store).learned == 2


def test_a_new_subject_costs_only_its_own_dictionaries_and_distances(moved):
    study, store = moved
    grown = store.with_name("grown")
    run(changed(study, {"recordings.exclude": [{"subject": "02"}]}), grown)
    planned = run(study, grown, dry_run=True)
    summary = run(study, grown)
    assert (summary.learned, summary.compared) == (planned.learned, planned.compared) == (4, 38)
    assert_same_results(store, grown)
    assert gdm.open_results(grown, run=1).sizes["dictionary"] == 8


def test_a_truncated_file_fails_alone(moved):
    study, store = moved
    path = recordings(store)[0]
    path.write_bytes(path.read_bytes()[:3000])
    summary = run(study, store)
    assert (summary.status, summary.dictionaries) == ("partial", 10)
    assert path.name in str(summary)
    with pytest.warns(PartialResultWarning, match=path.name):
        assert gdm.open_results(store).attrs["status"] == "partial"


def test_a_run_that_produces_nothing_does_not_become_current(moved):
    study, store = moved
    with pytest.raises(gdm.RunError, match=r"(?s)produced nothing.*amplitude: 36"):
        run(changed(study, {"preprocess.reject": 1e-9}), store)
    assert gdm.open_results(store).attrs["run"] == 1


def test_every_variant_that_is_left_without_trials_is_named(moved):
    study, store = moved
    study = changed(study, {"sweep": {"preprocess.reject": [1e-9, 2e-9, 1.0]}})
    summary = run(study, store)
    assert (summary.status, summary.variants, len(summary.failures)) == ("partial", 1, 2)
    assert run(study, store).unchanged


def test_a_recording_filed_twice_is_reported(moved):
    study, store = moved
    shutil.copy(recordings(store)[0], recordings(store)[-1])
    assert "filed more than once" in str(run(study, store))


def test_a_sweep_makes_variants_that_where_tells_apart(moved):
    study, store = moved
    summary = run(changed(study, {"sweep": {"learn.sparsity": [1, 2]}}), store)
    assert (summary.variants, summary.learned) == (2, 12)
    with pytest.raises(ValueError, match=r"(?s)learn\.sparsity=1.*learn\.sparsity': 2"):
        gdm.open_results(store)
    with pytest.raises(ValueError, match="No variant"):
        gdm.open_results(store, where={"learn.sparsity": 3})
    with pytest.raises(ValueError, match="n_atoms = 7"):
        gdm.open_results(store, where={"learn.sparsity": 1, "learn.n_atoms": 7})
    chosen = gdm.open_results(store, where={"learn.sparsity": 2, "preprocess.band": (5, 30)})
    np.testing.assert_array_equal(chosen["atoms"], gdm.open_results(store, run=1)["atoms"])


def test_a_dry_run_changes_nothing(moved):
    study, store = moved
    before = files_of(store)
    assert run(changed(study, {"preprocess.notch": 50}), store, dry_run=True).learned == 12
    assert files_of(store) == before
    assert run(study, store.with_name("absent"), dry_run=True).estimate.disk > 0
    assert not store.with_name("absent").exists()


def test_a_stored_recording_ranks_itself_first(moved):
    _, store = moved
    results = gdm.open_results(store)
    ranked = gdm.rank_recording(results, recordings(store)[2], count=1, ground="chordal")
    assert set(ranked["other_subject"]) == {"02"}
    assert list(ranked["dictionary"]) == list(ranked["other_label"])
    ranked = gdm.rank_dictionary(results, results["atoms"][5].values, metric="hausdorff")
    row = results["distance"].sel(ground="chordal", metric="hausdorff")[5].values
    np.testing.assert_allclose(ranked["distance"][:12], np.sort(row), atol=1e-6)


def test_epochs_and_arrays_in_memory_give_one_result(tmp_path):
    names = ["1", "01", "S1", "S10", "Zoë", "=1+1", "<b>", "a/b"]
    rng = np.random.default_rng(0)
    arrays = {(name, "x", "go"): rng.standard_normal((4, 3, 32)) for name in names}
    info = mne.create_info(["Cz", "Pz", "Oz"], 32.0, "eeg")
    epochs = {
        key[:2]: mne.EpochsArray(trials, info, event_id={"go": 1}, verbose=False)
        for key, trials in arrays.items()
    }
    study = {
        "learn": {"n_atoms": 2},
        "compare": {"grounds": ["chordal"]},
        "analysis": {"enabled": False},
    }
    run(study, tmp_path / "arrays", data=arrays)
    run(study, tmp_path / "epochs", data=epochs)
    assert run(study, tmp_path / "epochs", data=epochs).unchanged
    a, b = gdm.open_results(tmp_path / "arrays"), gdm.open_results(tmp_path / "epochs")
    assert sorted(a["subject"].values) == sorted(names)
    assert json.loads(b.attrs["layout"])["channels"] == ["Cz", "Pz", "Oz"]
    np.testing.assert_allclose(a["distance"], b["distance"], atol=1e-4)


def test_equal_counts_are_of_the_trials_that_are_kept(tmp_path):
    clean, spoiled = make_raw(), make_raw(1)
    spoiled[0, 600] = 1e-3
    save(clean, tmp_path / "1.fif"), save(spoiled, tmp_path / "2.fif")
    results = small_run(tmp_path, preprocess={"reject": 150e-6, "equalize": True})
    assert results["n_trials"].values.tolist() == [3] * 4


def small_run(folder, recordings=(), **sections):
    table = STUDY | {"files": f"{folder}/{{subject}}.fif"} | dict(recordings)
    study = {"recordings": table, "learn": {"n_atoms": 2, "atom_seconds": 0.5, "escape": False}}
    run(study | {"analysis": {"enabled": False}} | sections, folder / "store")
    return gdm.open_results(folder / "store")


def test_a_new_recording_needs_the_event_file_that_the_studys_had(tmp_path):
    for name in "12":
        save(make_raw(int(name)), tmp_path / f"{name}.fif")
        (tmp_path / f"{name}.csv").write_text("onset,event\n4,b\n8,a\n")
    results = small_run(tmp_path, {"events": f"{tmp_path}/{{subject}}.csv"})
    with pytest.raises(gdm.InputError, match="have events files"):
        gdm.rank_recording(results, tmp_path / "1.fif")
    events = {"events": str(tmp_path / "1.csv")}
    ranked = gdm.rank_recording(results, tmp_path / "1.fif", events, 1, ground="frequency")
    assert ranked["other"].tolist() == ["1/1/a", "1/1/b"]


def test_a_new_recording_with_a_bad_channel_is_treated_as_the_study_says(tmp_path):
    for name in "12":
        save(make_raw(int(name)), tmp_path / f"{name}.fif")
    (new := make_raw(1)).info["bads"] = ["Cz"]
    path = save(new, tmp_path / "new/1.fif")
    with pytest.raises(gdm.InputError, match="marks them bad: Cz"):
        gdm.rank_recording(small_run(tmp_path), path)
    results = small_run(tmp_path, preprocess={"bad_channels": "interpolate"})
    with pytest.warns(UserWarning, match="interpolated: Cz"):
        ranked = gdm.rank_recording(results, path, other={"dictionary": "2/1/a"}, ground="spatial")
    shutil.copy(path, tmp_path / "1.fif")
    within = small_run(tmp_path, preprocess={"bad_channels": "interpolate"})["distance"]
    expected = within.sel(ground="spatial", dictionary=["1/1/a", "1/1/b"], other="2/1/a")
    np.testing.assert_allclose(ranked["distance"], expected.values.ravel(), rtol=1e-4)


def test_a_recording_in_a_bids_tree_is_ranked_with_its_sidecars(tmp_path):
    (marked := make_raw(1)).info["bads"] = ["Cz"]
    path = write_bids(marked, tmp_path / "tree", subject="1", task="go").fpath
    write_bids(make_raw(2), tmp_path / "tree", subject="2", task="go")
    source = {"files": None, "bids": str(tmp_path / "tree")}
    results = small_run(tmp_path, source, preprocess={"bad_channels": "interpolate"})
    with pytest.warns(UserWarning, match="interpolated: Cz"):
        ranked = gdm.rank_recording(results, path, count=1, ground="spatial")
    assert ranked["other"].tolist() == ["1/1/a", "1/1/b"]
    assert ranked["distance"].max() < 1e-3
