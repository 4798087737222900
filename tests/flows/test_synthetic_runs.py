import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from studies import SYNTHETIC, assert_same_results, changed, run

import gdm
from gdm.flows import compare, tiles
from gdm.storage import schema


def test_settings_that_keep_the_shape_are_coordinates_and_share_their_signals(tmp_path):
    sweep = {
        "synthetic.snr_db": [10, float("inf")],
        "learn.max_iter": [1, 30],
        "learn.n_atoms": [3, 4],
    }
    study = changed(SYNTHETIC, {"sweep": sweep, "learn.curves": True, "synthetic.repeats": 2})
    assert run(study, tmp_path).variants == 2
    results = gdm.open_results(tmp_path, where={"learn.n_atoms": 3})
    assert results["score"].dims == ("dictionary", "measure", "iteration")
    assert list(results["snr_db"].values) == [10] * 4 + [np.inf] * 4
    truth = results["true_atoms"].values
    assert (truth[0::2] == truth[0]).all() and not (truth[1] == truth[0]).any()
    final = results["score"].sel(measure="wasserstein_chordal")[:, -1].values
    expected = list(map(gdm.distance, truth, results["atoms"].values))
    np.testing.assert_allclose(final, expected, atol=1e-3)
    clean = {"learn.n_atoms": 3, "synthetic.snr_db": float("inf"), "learn.max_iter": 30}
    clean = gdm.open_results(tmp_path, where=clean)
    assert clean["distance"].shape == (2, 2, 2, 2)
    assert (clean["score"].sel(measure="detection_0.99")[:, -1] == 100).all()


def test_a_ground_that_rotated_atoms_cannot_inform_is_named(tmp_path):
    summary = run(changed(SYNTHETIC, {"learn.algorithm": "ndri"}), tmp_path)
    assert any("so ignore unsigned." in note for note in summary.notes)


def test_a_sweep_over_an_infinite_value_is_recognised_again(tmp_path):
    study = changed(SYNTHETIC, {"sweep": {"compare.p": [1, np.inf]}})
    assert run(study, tmp_path).learned == 4
    assert run(study, tmp_path).unchanged
    mean, worst = (gdm.open_results(tmp_path, where={"compare.p": p}) for p in (1, np.inf))
    assert (mean["distance"] <= worst["distance"] + 1e-6).all()
    assert (mean["distance"] < worst["distance"]).any()


def test_no_grounds_skips_the_comparison(tmp_path):
    assert run(changed(SYNTHETIC, {"compare.grounds": []}), tmp_path).compared == 0
    assert "distance" not in gdm.open_results(tmp_path)


@pytest.mark.parametrize("weights", ["uniform", "usage"])
def test_a_tensor_grown_across_many_shards_is_the_plain_one(tmp_path, monkeypatch, weights):
    monkeypatch.setattr(schema, "CHUNK_SIDE", 4)
    monkeypatch.setattr(schema, "SHARD_BYTES", 2000)
    for module in (schema, tiles, compare):
        monkeypatch.setattr(module, "SHARD_SIDE", 8)
    study = changed(SYNTHETIC, {"sweep": {"seed": [0, 1, 2]}, "compare.weights": weights})
    run(study, tmp_path / "grown")
    study = changed(study, {"synthetic.repeats": 7})
    assert run(study, tmp_path / "grown").compared == 21 * 10 - 6 * 11
    run(study, tmp_path / "fresh")
    assert_same_results(tmp_path / "grown", tmp_path / "fresh")
    results = gdm.open_results(tmp_path / "grown")
    usage = results["usage"].values if weights == "usage" else None
    expected = gdm.pairwise_distances(results["atoms"].values, ground="unsigned", weights=usage)
    stored = results["distance"].sel(ground="unsigned", metric="wasserstein")
    np.testing.assert_allclose(stored, expected, atol=1e-6)


@given(st.lists(st.booleans(), min_size=1, max_size=40), st.integers(1, 16))
def test_tiles_cover_each_unknown_pair_once(known, side):
    known = np.array(known)
    covered = np.zeros((len(known), len(known)), int)
    for tile in tiles.missing_tiles(known, side):
        covered[np.ix_(tile.rows, tile.columns)] += 1
        covered[np.ix_(tile.columns, tile.rows)] += not tile.on_diagonal
    np.testing.assert_array_equal(covered, ~np.outer(known, known))


def test_a_slow_ground_on_few_dictionaries_still_makes_many_tiles():
    side = tiles.tile_side(200, pair_seconds=0.1, dictionary_bytes=10**5, planes=1)
    assert (200 / side) ** 2 / 2 > 200
