import csv
from collections import Counter

import mne
import numpy as np
import pytest

import gdm
from gdm.signals.cohort import write_cohort


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.glob("recordings/*.edf")}


def test_files_have_the_sizes_asked_for(tmp_path):
    write_cohort(tmp_path, n_subjects=1, n_sessions=3, n_classes=4, n_channels=64, n_trials=2)
    assert len(contents(tmp_path)) == 3
    raw = mne.io.read_raw_edf(tmp_path / "recordings/sub-01_ses-3.edf", verbose="error")
    assert len(set(raw.ch_names)) == 64
    assert Counter(raw.annotations.description) == {"left": 2, "right": 2, "feet": 2, "tongue": 2}
    assert 5e-6 < raw.get_data().std() < 20e-6


def test_a_subject_depends_on_the_seed_and_not_on_the_others(tmp_path):
    one, two, reseeded = (
        contents(write_cohort(tmp_path / f"{n}-{seed}", n, n_trials=2, seed=seed).parent)
        for n, seed in [(1, 0), (2, 0), (1, 1)]
    )
    assert one.items() < two.items()
    assert not one.items() & reseeded.items()


@pytest.mark.parametrize("size", [{"n_subjects": 0}, {"n_classes": 5}, {"n_channels": 65}])
def test_impossible_sizes_are_refused(tmp_path, size):
    with pytest.raises(gdm.InputError, match=r"at least|at most"):
        write_cohort(tmp_path, **size)


def test_the_study_finds_the_groups_and_the_classes(tmp_path):
    gdm.run(write_cohort(tmp_path), workers=0, quiet=True)
    results = gdm.open_results(tmp_path / "results")
    distance = results.distance.sel(metric="wasserstein")
    groups = dict(csv.reader((tmp_path / "subjects.csv").read_text().splitlines()))
    subject, label = results.subject.values, results.label.values
    group = np.array([groups[name] for name in subject])
    for ground, truth in [("spatial", group), ("frequency", label)]:
        to_others = np.where(subject[:, None] == subject, np.inf, distance.sel(ground=ground))
        np.testing.assert_array_equal(truth[to_others.argmin(axis=1)], truth)
