"""Simulated cohorts in which one factor has no effect, while everything else has a strong one."""

from collections import Counter

import numpy as np
from cohorts import distances, keep, table
from scipy.spatial.distance import cdist

from gdm.analysis import (
    cluster_tendency,
    cut,
    identification,
    linkage,
    permanova,
    score_association,
    session_purity,
    subject_purity,
)

# For each factor under test, the effects that remain. Interactions with the subject are what
# makes measures repeated: they mislead any test that shuffles dictionaries one by one.
OTHER_EFFECTS = {
    "subject": {"session": 2, "label": 2, "subject_session": 2},
    "session": {"subject": 2, "label": 2, "subject_session": 1, "subject_label": 2},
    "label": {"subject": 2, "session": 2, "subject_session": 2, "subject_label": 2},
    "group": {"subject": 1, "session": 2, "label": 2, "subject_session": 1},
}
QUESTIONS = [(test, factor) for test in (permanova, identification) for factor in OTHER_EFFECTS]


def complete(rng):
    columns = table(10, 3, 3)
    return {**columns, "group": np.where(columns["subject"] < "S03", "patient", "control")}


def ragged(rng):
    """A fifth of the recordings are missing, then a fifth of the remaining dictionaries."""
    columns = complete(rng)
    return keep(columns, np.repeat(rng.random(30) > 0.2, 3) & (rng.random(90) > 0.2))


def lopsided(rng):
    """Patients came only once, one class was added late, and two controls never did another."""
    columns = complete(rng)
    first = columns["session"] == "day00"
    missing = (columns["group"] == "patient") & ~first
    missing |= (columns["label"] == "task02") & first
    missing |= (columns["label"] == "task00") & (columns["subject"] > "S07")
    return keep(columns, ~missing)


SHAPES = (complete, ragged, lopsided)


def rejection_rate(test, factor, shape, cohorts, effect=0.0):
    """The share of simulated cohorts with p ≤ 0.05."""
    rng = np.random.default_rng(0)
    rejected = 0
    for seed in range(cohorts):
        columns = shape(rng)
        matrix = distances(columns, rng, **OTHER_EFFECTS[factor], **{factor: effect})
        rejected += test(matrix, factor, columns, permutations=99, seed=seed).p <= 0.05
    return rejected / cohorts


def cluster_rejection_rates(shape, cohorts):
    """The same for the tests that follow clustering, in one elongated cloud of subjects."""
    rng = np.random.default_rng(0)
    rejected = Counter()
    for seed in range(cohorts):
        columns = shape(rng)
        for name, test in _cluster_tests(columns, rng, seed).items():
            rejected[name] += test.p <= 0.05
    return {name: count / cohorts for name, count in rejected.items()}


def _cluster_tests(columns, rng, seed):
    first = np.unique(columns["subject"] + columns["session"], return_index=True)[1]
    recordings = keep(columns, first)
    design = recordings["subject"], recordings["session"]
    by_subject, by_session = (
        cut(linkage(distances(recordings, rng, **{effect: 0.7}), "ward"), 3)
        for effect in ("subject", "session")
    )
    cloud = rng.normal(size=(12, 6)) * [4, 2, 1, 1, 1, 1]
    subjects = cdist(cloud, cloud)
    labels = cut(linkage(subjects, "ward"), 3)
    draws = {"permutations": 99, "seed": seed}
    return {
        "session_purity": session_purity(by_subject, *design, **draws),
        "subject_purity": subject_purity(by_session, *design, **draws),
        "score_association": score_association(labels, rng.exponential(size=12), **draws),
        "cluster_tendency": cluster_tendency(subjects, rotations=39, seed=seed),
    }
