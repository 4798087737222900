import pandas as pd
import pytest
from cohorts import cohort_dataset, table

import gdm
from gdm.storage import queries


@pytest.fixture(autouse=True)
def narrow_bands(monkeypatch):
    monkeypatch.setattr(queries, "_BAND_VALUES", 0)


@pytest.fixture(scope="module")
def results():
    """More dictionaries than one band holds, at distances with many ties."""
    dataset = cohort_dataset(table(25, 2, 3), {"chordal": {}, "spatial": {}}, ["wasserstein"])
    return dataset.assign(distance=dataset["distance"].round())


@pytest.fixture(scope="module")
def pairs(results):
    frame = results["distance"].to_dataframe().reset_index()
    for name in ("subject", "label"):
        frame[f"other_{name}"] = frame["other"].map(results[name].to_series())
    return frame


def assert_same(ours, expected, *names):
    expected = expected[list(names)].reset_index(drop=True)
    pd.testing.assert_frame_equal(ours[list(names)], expected, check_dtype=False)


def test_the_list_is_xarrays_table(results, pairs):
    names = "ground", "metric", "dictionary", "subject", "other", "other_label", "distance"
    listed = gdm.list_distances(results).astype(dict.fromkeys(names[:-1], str))
    assert_same(listed, pairs, *names)


def test_the_list_is_compact_and_its_labels_compare_as_text(results, pairs):
    listed = gdm.list_distances(results)
    assert listed.memory_usage(deep=True).sum() < 20 * len(listed)
    for rule in "dictionary < other", "subject == other_subject", "label == 'task01'":
        assert listed.query(rule).index.equals(pairs.query(rule).index)


@pytest.mark.parametrize("count", [1, 7, 500])
def test_neighbours_are_those_of_a_stable_sort(results, pairs, count):
    others = pairs.query("dictionary != other and other_label != 'task01'")
    ordered = others.sort_values(["ground", "dictionary", "distance"], kind="stable")
    ordered["neighbour"] = ordered.groupby(["ground", "dictionary"]).cumcount() + 1
    found = gdm.nearest(results, count, other={"label": ["task00", "task02"]})
    names = "ground", "dictionary", "neighbour", "other", "distance"
    assert_same(found, ordered[ordered["neighbour"] <= count], *names)


def test_group_means_leave_out_each_dictionary_itself(results, pairs):
    others = pairs.query("dictionary != other and other_label == 'task01'")
    names = ["ground", "subject", "other_subject"]
    expected = others.groupby(names)["distance"].agg(pairs="size", distance="mean").reset_index()
    found = gdm.group_means(results, "subject", other={"label": "task01"})
    assert_same(found, expected, *names, "pairs", "distance")
