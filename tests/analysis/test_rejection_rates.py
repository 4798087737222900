"""A quick version of benchmarks/analysis_calibration.py."""

import numpy as np
import pytest
from cohorts import distances
from null_cohorts import (
    QUESTIONS,
    SHAPES,
    cluster_rejection_rates,
    complete,
    ragged,
    rejection_rate,
)
from scipy import stats

from gdm.analysis import permanova

COHORTS = 100


def most_rejections(cohorts):
    return stats.binom.ppf(0.999, cohorts, 0.05) / cohorts


@pytest.mark.parametrize(("test", "factor"), QUESTIONS)
def test_a_factor_without_effect_is_rejected_at_the_nominal_rate(test, factor):
    rates = [rejection_rate(test, factor, shape, COHORTS) for shape in SHAPES]
    assert max(rates) <= most_rejections(COHORTS)
    assert 0.01 <= np.mean(rates) <= most_rejections(len(SHAPES) * COHORTS)


@pytest.mark.parametrize(("test", "factor"), QUESTIONS)
def test_a_real_effect_is_found_in_ragged_cohorts(test, factor):
    assert rejection_rate(test, factor, ragged, 20, effect=3) >= 0.7


def test_the_tests_of_clusters_hold_their_rate():
    rates = cluster_rejection_rates(ragged, 2 * COHORTS)
    assert max(rates.values()) <= most_rejections(2 * COHORTS)


def test_repeated_measures_mislead_a_test_that_is_not_told_of_them():
    rng = np.random.default_rng(0)
    columns = complete(rng)
    matrices = [distances(columns, rng, subject=1) for _ in range(20)]
    naive = [permanova(matrix, columns["group"], permutations=99).p <= 0.05 for matrix in matrices]
    assert np.mean(naive) > 0.5
