"""A recording with an interpolated channel lies no nearer to the others, and no further."""

import json

import mne
import numpy as np
import pytest
from recordings import make_raw, save
from scipy.linalg import logm
from scipy.spatial.distance import cdist

import gdm
from gdm.analysis.baselines import covariance_features, covariance_within
from gdm.signals.deficits import absent_directions, directions_to_leave_out

NAMES = "Fp1 Fp2 F3 F4 Fz C3 C4 Cz P3 P4 Pz O1 O2 T7 T8 Oz".split()  # noqa: SIM905
GROUNDS = ["chordal", "spatial", "frequency"]


def run(folder, rank="auto", **preprocess):
    study = {
        "recordings": {"files": f"{folder}/{{subject}}.fif", "fixed_windows": 4},
        "preprocess": {"band": [8, 30], "bad_channels": "interpolate"} | preprocess,
        "learn": {"n_atoms": 8, "atom_seconds": 1, "sparsity": 8, "max_iter": 3},
        "compare": {"grounds": GROUNDS, "rank": rank},
        "analysis": {"enabled": False},
    }
    summary = gdm.run(study, store=folder / "results", workers=0, quiet=True)
    return str(summary), gdm.open_results(folder / "results")


def changes(results):
    """The last recording is the one before, interpolated. Compare their distances to the rest."""
    features = results["baseline_covariance"].values
    matrices = [*results["distance"].values[:, 0], cdist(features, features)]
    ratios = [matrix[-1, :-2].mean() / matrix[-2, :-2].mean() - 1 for matrix in matrices]
    return dict(zip([*GROUNDS, "baseline"], ratios, strict=True))


def write_mixtures(folder):
    """Five recordings of one mixture of noise. Returns the last."""
    mixture = np.random.default_rng(0).standard_normal((16, 16)) / 4 + np.eye(16)
    for seed in range(5):
        raw = make_raw(seed, NAMES, seconds=120, cues=[])
        save(raw.apply_function(mixture.__matmul__, channel_wise=False), folder / f"{seed}.fif")
    return raw


@pytest.mark.parametrize("whiten", [False, True])
@pytest.mark.parametrize("reference", [[], "average"])
def test_a_channel_that_the_study_interpolates(tmp_path, whiten, reference):
    raw = write_mixtures(tmp_path)
    raw.info["bads"] = ["O1"]
    save(raw, tmp_path / "interpolated.fif")
    summary, results = run(tmp_path, whiten=whiten, reference=reference)
    assert changes(results) == pytest.approx(dict.fromkeys(changes(results), 0), abs=0.06)
    count = 16 - 1 - bool(reference)
    assert f"compared on {count} of 16{', without O1' * (not whiten)}." in " ".join(summary.split())


@pytest.mark.parametrize("kind", ["fif", "edf"])
def test_a_channel_that_was_interpolated_before_the_file_was_saved(tmp_path, kind):
    raw = write_mixtures(tmp_path)
    raw[7] = raw.get_data([4, 5, 6, 10]).mean(axis=0)
    save(mne.io.read_raw(save(raw, tmp_path / f"saved/x.{kind}")), tmp_path / "interpolated.fif")
    _, results = run(tmp_path)
    assert changes(results) == pytest.approx(dict.fromkeys(changes(results), 0), abs=0.06)
    assert np.abs(json.loads(results.attrs["left_out"])).tolist() == [np.eye(16)[7].tolist()]

    atoms, stored = results["atoms"].values, results["distance"].sel(ground="spatial")[0]
    expected = gdm.pairwise_distances(np.delete(atoms, 7, axis=2), "spatial", rank=15)
    np.testing.assert_allclose(stored, expected, rtol=1e-5)
    ranked = gdm.rank_dictionary(results, atoms[0], ground="spatial")
    np.testing.assert_allclose(ranked["distance"], np.sort(stored[0]), rtol=1e-5, atol=1e-5)
    assert changes(run(tmp_path, rank="full")[1])["spatial"] > 0.5


def test_distances_are_not_reused_once_another_channel_is_left_out(tmp_path):
    raw = write_mixtures(tmp_path)
    for bad in ("O1", "Cz"):
        raw.info["bads"] = [bad]
        save(raw, tmp_path / f"without {bad}.fif")
        _, results = run(tmp_path, rank=10)
    atoms = results["atoms"].drop_sel(channel=["O1", "Cz"]).values
    expected = gdm.pairwise_distances(atoms, "spatial", rank=10)
    np.testing.assert_allclose(results["distance"].sel(ground="spatial")[0], expected, rtol=1e-5)


@pytest.mark.parametrize("whiten", [False, True])
def test_real_recordings(real_data, tmp_path, whiten):
    for subject in range(1, 8):
        path = sorted((real_data / f"ssvep/subject0{subject}").glob("*_raw.fif"))[-1]
        raw = save_start(path, tmp_path / f"{subject}.fif")
    raw.info["bads"] = ["POz"]
    save(raw, tmp_path / "interpolated.fif")
    _, results = run(tmp_path, whiten=whiten, resample=128)
    assert results["rank"].values.tolist() == [8] * 7 + [7]
    assert changes(results) == pytest.approx(dict.fromkeys(changes(results), 0), abs=0.06)


def save_start(source, path):
    raw = mne.io.read_raw(source).crop(0, 120)
    save(raw, path)
    return raw


def leave_out(lacking, whitened=False):
    """Each recording of 16 channels lacks the differences between some pairs of them."""
    absent = []
    for pairs in lacking:
        trials = np.random.default_rng(0).standard_normal((3, 16, 50))
        for channel, source in pairs:
            trials[:, channel] = trials[:, source] / 2
        absent.append(absent_directions(trials))
    return directions_to_leave_out(absent, [()] * len(absent), whitened)


@pytest.mark.parametrize(
    ("lacking", "channels"),
    [
        ([[], [], []], []),
        ([[(0, 1)], [(0, 1)]], []),
        ([[], [(0, 1)], [(0, 2)]], [0]),
        ([[(0, 1)], [(2, 3)], [(4, 5)]], [0, 2, 4]),
        ([[], *([(channel, 15)] for channel in range(6))], []),
    ],
    ids=["none", "shared", "one channel twice", "each another", "too many"],
)
def test_which_channels_are_left_out(lacking, channels):
    assert sorted(np.abs(leave_out(lacking)).argmax(axis=1)) == channels


def test_a_recording_of_few_sources_has_too_many_absent_directions():
    rng = np.random.default_rng(0)
    assert absent_directions(rng.normal(size=(16, 4)) @ rng.normal(size=(3, 4, 50))) is None


def test_the_covariance_baseline_within_some_channels_is_that_of_those_channels():
    trial = np.random.default_rng(0).standard_normal((5, 200)) * [[1], [2], [3], [4], [5]]
    covariance, expected = np.cov(trial[1:]), np.zeros((5, 5))
    expected[1:, 1:] = logm(covariance / covariance.diagonal().mean())
    weighted = expected * (np.sqrt(2) + (1 - np.sqrt(2)) * np.eye(5))
    found = covariance_within(covariance_features(trial[None]), np.eye(5)[1:])
    np.testing.assert_allclose(found, weighted[np.triu_indices(5)], atol=2e-3)
