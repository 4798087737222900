"""Datasets in the stored schema, made from points whose structure is known."""

import itertools
import json

import numpy as np
import xarray as xr
from scipy.spatial.distance import cdist
from sklearn.metrics import euclidean_distances

CHANNELS = ["Fz", "C3", "Cz", "C4", "Pz", "O1", "Oz", "O2"]


def table(subjects=12, sessions=2, labels=3):
    """Columns of a complete cohort. Each argument is a count or a list of names."""
    names = [
        [f"{prefix}{index:02}" for index in range(value)] if isinstance(value, int) else value
        for prefix, value in (("S", subjects), ("day", sessions), ("task", labels))
    ]
    columns = np.array(list(itertools.product(*names)), dtype=object).T
    return dict(zip(("subject", "session", "label"), columns, strict=True))


def keep(columns, rows):
    return {name: values[rows] for name, values in columns.items()}


def points(columns, rng, dimensions=12, noise=1.0, **effects):
    """Noise, plus a random offset for each value of each effect, such as `subject_label=2`."""
    total = noise * rng.normal(size=(len(columns["subject"]), dimensions))
    for effect, size in effects.items():
        keys = ["\n".join(row) for row in zip(*map(columns.get, effect.split("_")), strict=True)]
        codes = np.unique(keys, return_inverse=True)[1]
        total += size * rng.normal(size=(codes.max() + 1, dimensions))[codes]
    return total


def distances(columns, rng, **effects):
    cloud = points(columns, rng, **effects)
    return cdist(cloud, cloud)


def with_groups(columns, count=3):
    codes = np.unique(columns["subject"], return_inverse=True)[1]
    return {**columns, "group": np.array([f"g{code % count}" for code in codes], dtype=object)}


GROUNDS = {
    "chordal": {},
    "spatial": {"group": 2.0, "subject": 1.0},
    "frequency": {"label": 1.5},
}


def cohort_dataset(columns=None, grounds=GROUNDS, metrics=("wasserstein", "hausdorff"), seed=0):
    """`spatial` sees three groups and the subjects, `frequency` the classes, `chordal` nothing."""
    columns = with_groups(table() if columns is None else columns)
    rng = np.random.default_rng(seed)
    count = len(columns["subject"])
    ids = ["/".join(row) for row in zip(*map(columns.get, table(1, 1, 1)), strict=True)]
    sampled = np.sort(rng.permutation(count)[:24])
    clouds = np.array(
        [[points(columns, rng, noise=0, **e)] * len(metrics) for e in grounds.values()], "f4"
    )
    tensor = np.empty((*clouds.shape[:2], count, count), "f4")
    for index in np.ndindex(clouds.shape[:2]):
        cloud = clouds[index] + rng.normal(size=(count, 12)).astype("f4")
        tensor[index] = euclidean_distances(cloud)
    halves = clouds[:, :, None, sampled] + rng.normal(size=(*clouds.shape[:2], 2, len(sampled), 12))
    variables = {
        "distance": (("ground", "metric", "dictionary", "other"), tensor),
        "noise_floor": (
            ("ground", "metric", "sampled"),
            np.linalg.norm(halves[:, :, 0] - halves[:, :, 1], axis=-1),
        ),
        "half_distance": (
            ("ground", "metric", "half", "sampled", "other_sampled"),
            np.linalg.norm(halves[..., None, :] - halves[..., None, :, :], axis=-1),
        ),
        "held_out": ("sampled", rng.uniform(0.5, 0.7, len(sampled))),
        **_atoms(count, rng),
    }
    for name, effects in (("covariance", {"subject": 2}), ("spectrum", {"label": 1})):
        features = points(columns, rng, **effects).astype("f4")
        split = features[sampled, None] + rng.normal(size=(len(sampled), 2, 12))
        variables[f"baseline_{name}"] = (("dictionary", f"{name}_feature"), features)
        variables[f"half_{name}"] = (("sampled", "half", f"{name}_feature"), split)
    per_dictionary = {
        **columns,
        "fingerprint": columns["subject"] + "\n" + columns["session"],
        "n_trials": np.full(count, 20),
        "n_dropped": np.full(count, 2),
        "dropped": np.full(count, json.dumps({"BAD_blink": 2}), dtype=object),
        "explained": rng.uniform(0.3, 0.6, count),
        "converged": np.ones(count, dtype=bool),
        "n_iter": np.full(count, 12),
    }
    ids = np.array(ids, dtype=object)
    coordinates = {
        **{name: ("dictionary", values) for name, values in per_dictionary.items()},
        **{"dictionary": ids, "other": ids, "sampled": ids[sampled]},
        **{"ground": list(grounds), "metric": list(metrics), "channel": CHANNELS},
        **{"time": np.arange(64) / 128, "quantile": [0.1, 0.25, 0.5, 0.75, 0.9]},
    }
    attributes = {"kind": "recordings", "sfreq": 128.0, "settings": "{}", "rank": 8}
    return xr.Dataset(variables, coordinates, {**attributes, "notes": "[]", "absent": "[]"})


def _atoms(count, rng):
    times = np.arange(64) / 128
    waves = np.sin(2 * np.pi * rng.uniform(8, 30, (count, 5, 1, 1)) * times) * np.hanning(64)
    atoms = waves * rng.normal(size=(count, 5, len(CHANNELS), 1))
    atoms /= np.linalg.norm(atoms, axis=(2, 3), keepdims=True)
    return {
        "atoms": (("dictionary", "atom", "channel", "time"), atoms.astype("f4")),
        "usage": (("dictionary", "atom"), rng.dirichlet(np.ones(5), count)),
        "latency": (("dictionary", "atom", "quantile"), np.sort(rng.uniform(1, 4, (count, 5, 5)))),
    }


def synthetic_dataset(**swept):
    """Recovery curves that rise to 100 − 10 x (the set-up's place in the sweep), 3 repeats each."""
    rows = list(itertools.product(*swept.values(), range(3)))
    final = 100 - 10 * (np.arange(len(rows)) // 3) - np.arange(len(rows)) % 3
    rising = final[:, None] * np.linspace(0.1, 1, 10)
    measures = {
        "detection_0.99": rising,
        "detection_0.97": rising,
        "wasserstein_chordal_percent": rising,
        "hausdorff_chordal_percent": np.full_like(rising, np.nan),
        "error_mean": (101 - rising) / 100,
    }
    columns = zip([*swept, "repeat"], zip(*rows, strict=True), strict=True)
    return xr.Dataset(
        {"score": (("dictionary", "measure", "iteration"), np.stack(list(measures.values()), 1))},
        {
            **{name: ("dictionary", list(values)) for name, values in columns},
            "dictionary": [str(row) for row in rows],
            "measure": list(measures),
            "iteration": np.arange(1, 11),
        },
        {"kind": "synthetic", "swept": json.dumps(list(swept)), "settings": "{}"},
    )
