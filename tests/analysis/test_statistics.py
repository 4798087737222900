import itertools

import numpy as np
import pytest
from cohorts import cohort_dataset, distances, keep, points, table
from scipy import stats
from scipy.spatial.distance import cdist

from gdm.analysis import (
    adjusted_p,
    identification,
    noise_floor,
    outliers,
    permanova,
    saturation,
    score_association,
    session_purity,
    subject_purity,
)

pytestmark = pytest.mark.filterwarnings("error")


def gaps(values):
    return np.abs(np.subtract.outer(values, values))


@pytest.mark.parametrize("sizes", [(4, 7, 9), (3,) * 30])
def test_permanova_of_one_variable_is_anova(sizes):
    groups = np.repeat(np.arange(len(sizes)), sizes)
    values = np.random.default_rng(0).normal(size=len(groups)) + 0.4 * (groups % 3)
    expected = stats.f_oneway(*(values[groups == group] for group in set(groups)))
    test = permanova(gaps(values), groups, permutations=4999)
    assert test.f == pytest.approx(expected.statistic)
    assert test.p == pytest.approx(expected.pvalue, abs=0.03)


def test_permanova_of_two_classes_is_the_paired_test():
    columns = table(8, 1, 2)
    values = points(columns, np.random.default_rng(1), dimensions=1, subject=5, label=1)[:, 0]
    differences = values[::2] - values[1::2]
    flips = np.array(list(itertools.product([-1, 1], repeat=8)))
    exact = np.mean(np.abs(flips @ differences) >= abs(differences.sum()) - 1e-12)
    test = permanova(gaps(values), "label", columns, permutations=9999)
    assert test.f == pytest.approx(stats.ttest_rel(values[::2], values[1::2]).statistic ** 2)
    assert test.p == pytest.approx(exact, abs=0.02)
    assert test.smallest_p == pytest.approx(2 / 256, abs=0.004)


def test_explained_shares_are_the_planted_ones():
    columns = table(30, 2, 4)
    matrix = distances(columns, np.random.default_rng(0), dimensions=300, subject=2**0.5, label=2)
    # Four classes vary about their own mean by three quarters of their variance.
    shares = {"subject": 2 / 6, "label": 3 / 6, "session": 0}
    for factor, share in shares.items():
        test = permanova(matrix, factor, columns, permutations=99)
        assert test.explained == pytest.approx(share, abs=0.04)


def test_shares_stay_below_one_when_distances_add_up_as_wassersteins_do():
    columns = table(8, 2, 2)
    subject, label = (columns[name][:, None] != columns[name] for name in ("subject", "label"))
    shares = [permanova(1.0 * subject + label, f, columns).explained for f in ("subject", "label")]
    assert 0.3 < min(shares) <= max(shares) < 1


@pytest.mark.parametrize("factor", ["subject", "session", "label"])
def test_identification_is_that_of_a_plain_search(factor):
    rng = np.random.default_rng(0)
    columns = keep(table(7, 3, 3), rng.random(63) > 0.25)
    matrix = distances(columns, rng, subject=0.7, session=0.7, label=0.7)
    same = {name: values[:, None] == values for name, values in columns.items()}
    allowed = {
        "subject": same["label"] & ~same["session"],
        "session": same["label"] & ~same["subject"],
        "label": ~same["subject"],
    }[factor]
    counted = np.flatnonzero((allowed & same[factor]).any(axis=1))
    hits = same[factor][counted, np.where(allowed, matrix, np.inf)[counted].argmin(axis=1)]
    result = identification(matrix, factor, columns)
    assert (result.accuracy, result.count) == (pytest.approx(hits.mean()), len(counted))
    chances = [same[factor][row, allowed[row]].mean() for row in counted]
    assert result.guessing == pytest.approx(np.mean(chances))


def test_dated_sessions_are_matched_by_order():
    columns = table(8, 2, 2)
    matrix = distances(columns, np.random.default_rng(0), session=1)
    dated = {**columns, "session": columns["subject"] + " " + columns["session"]}
    assert permanova(matrix, "session", dated).f == permanova(matrix, "session", columns).f


def test_a_single_subjects_classes_are_tested_across_its_sessions():
    columns = table(1, 6, 3)
    matrix = distances(columns, np.random.default_rng(0), label=2, session=2)
    assert permanova(matrix, "label", columns).p < 0.01
    with pytest.raises(ValueError, match="only one subject"):
        permanova(matrix, "subject", columns)


def test_a_dataset_brings_its_own_cohort_once_a_ground_is_chosen():
    dataset = cohort_dataset()
    with pytest.raises(ValueError, match=r"one ground of \['chordal', 'spatial', 'frequency'\]"):
        permanova(dataset, "label")
    one = dataset.sel(ground="spatial", metric="wasserstein")
    expected = permanova(one.distance.values, "subject", table()).f
    assert permanova(one, "subject").f == permanova(one.distance, "subject").f == expected
    assert permanova(one, "group").p < 0.01
    with pytest.raises(ValueError, match="no column 'age'"):
        permanova(one, "age")
    with pytest.raises(ValueError, match="each of 72 rows"):
        permanova(one, [1, 2])


def test_purities_by_hand_and_their_chance_levels():
    subjects, sessions = list("aabbccdd"), list("12121212")
    labels = [0, 0, 0, 1, 0, 1, 2, 2]
    assert session_purity(labels, subjects, sessions).observed == (3 + 2 + 1) / 8
    assert subject_purity(labels, subjects, sessions).observed == 2 / 4
    singletons = session_purity(range(8), subjects, sessions)
    assert (singletons.observed, singletons.chance, singletons.p) == (1, 1, 1)
    by_session = session_purity([0, 1] * 4, subjects, sessions, permutations=9999)
    assert by_session.p == pytest.approx(2 / 16, abs=0.02)
    by_subject = subject_purity(subjects, subjects, sessions, permutations=9999)
    assert by_subject.p == pytest.approx(1 / 24, abs=0.01)
    assert by_subject.chance == pytest.approx(1 / 4, abs=0.02)


def test_score_association_is_eta_squared_of_the_known_subjects():
    test = score_association([0, 0, 1, 1, -1, 1], [1, 3, 5, 7, 100, np.nan])
    assert test.observed == pytest.approx(16 / 20)
    with pytest.raises(ValueError, match="too few"):
        score_association([0, 0, 0], [1, 2, 3])


def test_adjustment_is_free_for_copies_and_sidaks_for_independent_tests():
    rng = np.random.default_rng(0)
    labels = np.arange(40) % 2
    scores = rng.normal(size=(5, 40))
    scores[0] += 0.2 * labels
    tests = [score_association(labels, row, permutations=9999) for row in scores]
    assert 0.005 < tests[0].p < 0.2
    assert adjusted_p([tests[0]] * 5) == [tests[0].p] * 5
    assert adjusted_p(tests)[0] == pytest.approx(1 - (1 - tests[0].p) ** 5, rel=0.15)


def test_a_remote_recording_is_an_outlier_and_a_small_group_is_not():
    columns = table(12, 2, 2)
    cloud = points(columns, np.random.default_rng(0), subject=0.5)
    cloud[columns["subject"] < "S03"] += 20
    assert outliers(cdist(cloud, cloud), columns) == {}
    cloud[[20, 21]] -= 6
    assert set(outliers(cdist(cloud, cloud), columns)) == {20, 21}


def test_saturation_is_the_share_of_pairs_at_the_ceiling():
    assert saturation(1 - np.eye(4)) == 1
    assert saturation(np.minimum(gaps(np.arange(4.0)), 2)) == 3 / 6


@pytest.mark.parametrize("distance", [("spatial", "hausdorff"), ("covariance", "baseline")])
def test_the_noise_floor_is_the_planted_noise(distance):
    dataset = cohort_dataset()
    informative, blind = noise_floor(dataset, *distance), noise_floor(dataset, "chordal")
    assert informative.floor == pytest.approx(np.sqrt(2 * 12), rel=0.15)
    assert informative.between > 2 * informative.floor
    assert informative.agreement > 0.7
    assert blind.between == pytest.approx(blind.floor, rel=0.15)
    assert abs(blind.agreement) < 0.3
