"""Distances between dictionaries identify subjects and classes in real recordings."""

import numpy as np
import pytest

import gdm


@pytest.mark.parametrize(
    ("preprocess", "ground", "question", "least"),
    [
        # Greedy learning differs between processors, by a dictionary or two of the 56.
        ({"band": [8, 30]}, "spatial", "subject", 53),
        ({"band": [8, 45], "whiten": True}, "frequency", "label", 45),
    ],
)
def test_nearest_neighbours(real_data, tmp_path, preprocess, ground, question, least):
    record = f"{real_data}/ssvep/subject{{subject}}/record-[{{session}}]"
    study = {
        "store": str(tmp_path),
        "recordings": {
            "files": f"{record}_raw.fif",
            "events": f"{record}-eve.fif",
            "classes": {"rest": "1", "13Hz": "2", "21Hz": "3", "17Hz": "4"},
            "window": [1, 5],
            "include": [{"subject": [f"{number:02}" for number in range(1, 8)]}],
            "exclude": [{"subject": "07", "session": "2012.07.11-15.33.08"}],
        },
        "preprocess": {"resample": 128, **preprocess},
        "learn": {"n_atoms": 5, "atom_seconds": 1, "sparsity": 8},
        "compare": {"grounds": [ground], "metrics": ["wasserstein"]},
        "analysis": {"enabled": False},
    }
    gdm.run(study, workers=0, quiet=True)
    results = gdm.open_results(tmp_path)
    same = {
        name: np.equal.outer(results[name].values, results[name].values)
        for name in ("subject", "session", "label")
    }
    candidates = {"subject": same["label"] & ~same["session"], "label": ~same["subject"]}[question]
    nearest = np.where(candidates, results.distance.values[0, 0], np.inf).argmin(axis=1)
    right = same[question][np.arange(56), nearest].sum()
    assert right >= least
