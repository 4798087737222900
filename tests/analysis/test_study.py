import json

import numpy as np
import pytest
from cohorts import cohort_dataset, keep, synthetic_dataset, table

from gdm.analysis import Analysis, analyse

pytestmark = pytest.mark.filterwarnings("error")

QUICK = Analysis(permutations=199)
SCORES = {f"S{index:02}": {"kappa": index % 3 + index / 50} for index in range(13)}


@pytest.fixture(scope="module")
def analysis():
    return analyse(cohort_dataset(), QUICK, SCORES)


def entry(analysis, ground):
    return next(one for one in analysis["distances"] if one["ground"] == ground)


def test_the_result_is_strict_json_and_repeatable(analysis):
    again = analyse(cohort_dataset(), QUICK, SCORES)
    assert json.loads(json.dumps(analysis, allow_nan=False)) == again


def test_each_ground_is_credited_with_what_was_planted_in_it(analysis):
    found = {
        ground: {f for f, test in entry(analysis, ground)["permanova"].items() if test["p"] <= 0.01}
        for ground in ("chordal", "spatial", "frequency", "covariance", "spectrum")
    }
    assert found == {
        "chordal": set(),
        "spatial": {"subject", "group"},
        "frequency": {"label"},
        "covariance": {"subject"},
        "spectrum": {"label"},
    }


def test_planted_groups_are_found_and_go_with_their_score(analysis):
    clusters = analysis["subjects"]["clusters"]
    for ground in ("all grounds", "spatial"):
        assert clusters[ground]["labels"] == [0, 1, 2] * 4
        assert clusters[ground]["tendency"]["p_adjusted"] <= 0.05
        assert analysis["scores"]["kappa"]["tests"][ground]["p_adjusted"] <= 0.05
    assert clusters["chordal"]["tendency"]["p_adjusted"] > 0.05
    assert analysis["unmatched_scores"] == ["S12"]
    purity = analysis["recordings"]["clusters"]["spatial"]["purity"]
    assert purity["subject"]["observed"][purity["n_clusters"].index(3)] == 1
    assert analysis["skipped"] == {}


def test_settings_reach_the_analyses():
    settings = Analysis(n_clusters=5, linkage="ward", neighbours=6, permutations=19)
    analysis = analyse(cohort_dataset(grounds={"spatial": {"subject": 1}}), settings)
    assert analysis["subjects"]["clusters"]["spatial"]["n_clusters"] == 5
    assert analysis["subjects"]["clusters"]["spatial"]["tree"]["method"] == "ward"
    assert analysis["recordings"]["clusters"]["spatial"]["map"]["neighbours"] == 6
    assert entry(analysis, "spatial")["permanova"]["subject"]["p"] == 1 / 20


def test_faults_are_named_and_a_constant_ground_is_never_clustered():
    dataset = cohort_dataset(table(6, 2, 2), metrics=["wasserstein"])
    dataset.distance.loc["chordal"] = np.pi / 2 * (1 - np.eye(24))
    tensor = dataset.distance.values
    tensor[2] = np.minimum(tensor[2], np.quantile(tensor[2], 0.3))
    tensor[1, 0, 5] *= 5
    tensor[1, 0, :, 5] *= 5
    dataset.fingerprint.values[-2:] = dataset.fingerprint.values[0]
    analysis = analyse(dataset, QUICK)
    assert entry(analysis, "chordal")["constant"]
    assert entry(analysis, "chordal")["permanova"] == {}
    assert "chordal" not in analysis["subjects"]["clusters"]
    assert entry(analysis, "frequency")["saturated"]
    assert not entry(analysis, "spatial")["saturated"]
    assert list(entry(analysis, "spatial")["outliers"]) == ["S01/day00/task01"]
    assert analysis["duplicates"] == [
        [{"subject": "S00", "session": "day00"}, {"subject": "S05", "session": "day01"}]
    ]


@pytest.mark.parametrize(
    ("shape", "skipped", "tested"),
    [
        ((6, 1, 3), "Session and subject purity", {"subject", "label"}),
        ((2, 2, 3), "Clusters of subjects", {"subject", "session", "label"}),
        ((1, 3, 3), "Tests of subject", {"session", "label"}),
        ((6, 2, 1), "Clusters of classes", {"subject", "session"}),
        ((6, 1, 1), "Tests of subject", set()),
    ],
)
def test_a_small_cohort_gets_what_applies(shape, skipped, tested):
    dataset = cohort_dataset(table(*shape), grounds={"spatial": {"subject": 1}})
    analysis = analyse(dataset.drop_vars("group"), QUICK)
    assert skipped in analysis["skipped"]
    assert set(entry(analysis, "spatial")["permanova"]) == tested


def test_subjects_with_no_class_in_common_are_still_placed():
    columns = table(9, 1, 2)
    columns = keep(columns, (columns["subject"] < "S05") == (columns["label"] == "task00"))
    analysis = analyse(cohort_dataset(columns, grounds={"spatial": {"group": 3}}), QUICK)
    tree = np.array(analysis["subjects"]["clusters"]["spatial"]["tree"]["linkage"])
    assert tree[:, 2].min() > 0
    assert tree[-1, 3] == 9


def test_a_synthetic_study_is_summarised_by_set_up():
    analysis = analyse(synthetic_dataset(algorithm=["mdla", "ndri"], snr_db=[10, np.inf]))
    last = json.loads(json.dumps(analysis, allow_nan=False))["setups"][-1]
    assert last["where"] == {"algorithm": "ndri", "snr_db": "inf"}
    assert (last["repeats"], last["mean"]["detection_0.99"]) == (3, 69)
    assert last["std"]["detection_0.99"] == 1
