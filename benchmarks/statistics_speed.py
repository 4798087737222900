"""Tests and checks of distances. Usage: python benchmarks/statistics_speed.py [NAME...]"""

from races import bound, close, race  # isort: skip

import numpy as np
from cohorts import cohort_dataset, synthetic_dataset, table
from scipy import stats
from scipy.spatial.distance import pdist, squareform
from skbio.stats import distance as skbio
from sklearn.metrics import euclidean_distances

from gdm import analysis

rng = np.random.default_rng(0)


def shuffled(values, axis):
    """The values, then 999 permutations along an axis: (1000, values.size)."""
    copies = rng.permuted(np.broadcast_to(values, (1000, *values.shape)), axis=axis + 1)
    copies[0] = values
    return copies.reshape(1000, -1)


def tables(rows, columns):
    shape = len(columns), rows.max() + 1, columns.max() + 1
    cells = (np.arange(shape[0])[:, None] * shape[1] + rows) * shape[2] + columns
    return np.bincount(cells.ravel(), minlength=np.prod(shape)).reshape(shape)


def same_test(test, values):
    """The same statistic, and the same mean under permutation to within sampling error."""
    margin = 0.25 * values[1:].std() + 1e-9
    return close(test.observed, values[0]) and abs(test.chance - values[1:].mean()) <= margin


def plain_identification(matrix, subject, label):
    nearest = np.where(subject[:, None] == subject, np.inf, matrix).argmin(axis=1)
    labels = shuffled(label.reshape(-1, 4), axis=1)
    return np.count_nonzero(labels == labels[:, nearest], axis=1)


def plain_outliers(matrix, subject):
    others = np.where(subject[:, None] == subject, np.inf, matrix)
    others[subject[others.argmin(axis=1), None] == subject] = np.inf
    gaps = others.min(axis=1)
    usual, deviation = np.median(gaps), stats.median_abs_deviation(gaps, scale="normal")
    return np.flatnonzero(gaps > max(usual + 5 * deviation, 1.25 * usual))


def plain_saturation(matrix):
    pairs = squareform(matrix, checks=False)
    return np.mean(pairs >= (1 - 1e-6) * pairs.max())


def plain_session_purity(cluster, session):
    counts = tables(cluster, shuffled(session.reshape(-1, 2), axis=1))
    return counts.max(axis=2).sum(axis=1) / len(cluster)


def plain_subject_purity(cluster):
    clusters = shuffled(cluster.reshape(-1, 2), axis=0)
    return np.mean(clusters[:, ::2] == clusters[:, 1::2], axis=1)


def plain_association(cluster, scores):
    centred, inside = scores - scores.mean(), np.eye(cluster.max() + 1)[cluster]
    return (shuffled(centred, 0) @ inside) ** 2 @ (1 / inside.sum(axis=0)) / (centred @ centred)


def plain_adjustment(tests):
    ranks = stats.rankdata([test.values for test in tests], "min", axis=1)
    return np.mean(ranks.max(axis=0) >= ranks[:, :1], axis=1)


def plain_noise_floor(dataset):
    one = dataset[["noise_floor", "half_distance"]].sel(ground="spatial", metric="wasserstein")
    pairs = [squareform(half, checks=False) for half in one["half_distance"].values]
    return np.median(one["noise_floor"]), np.median(pairs), np.corrcoef(pairs)[0, 1]


def plain_duplicates(dataset):
    frame = dataset["fingerprint"].to_dataframe().drop_duplicates(["subject", "session"])
    return frame[frame.duplicated("fingerprint", keep=False)]


def matrices(count):
    points = rng.normal(size=(count, 12)).astype("f4")
    points[0] *= 4
    matrix = squareform(pdist(points).astype("f4"))
    subject, label = np.divmod(np.arange(count), 4)
    cohort, draws = {"subject": subject, "label": label}, 999 if count < 1000 else 49
    checked = skbio.DistanceMatrix(matrix)
    for groups in (label, subject // 2):
        race(
            f"`permanova`, {count:,} rows in {groups.max() + 1} groups",
            lambda groups=groups: analysis.permanova(matrix, groups).f,
            {"scikit-bio": lambda g=groups: skbio.permanova(checked, g, permutations=draws)},
            lambda f, theirs: np.isclose(f, theirs["test statistic"], rtol=1e-2),
            share=(draws + 1) / 1000,
        )
    race(
        f"`identification`, {count:,} rows",
        lambda: analysis.identification(matrix, "label", cohort),
        {"NumPy": lambda: plain_identification(matrix, subject, label)},
        same_test,
    )
    race(
        f"`outliers`, {count:,} rows",
        lambda: analysis.outliers(matrix, cohort),
        {"NumPy": lambda: plain_outliers(matrix, subject)},
        lambda ours, theirs: set(ours) == set(theirs),
    )
    race(
        f"`saturation`, {count:,} rows",
        lambda: analysis.saturation(matrix),
        {"NumPy": lambda: plain_saturation(matrix)},
    )


def clusters(count):
    subject, session = np.divmod(np.arange(count), 2)
    cluster, scores = rng.permutation(count) % 5, rng.normal(size=(12, count))
    jobs = {
        "session_purity": ((subject, session), lambda: plain_session_purity(cluster, session)),
        "subject_purity": ((subject, session), lambda: plain_subject_purity(cluster)),
        "score_association": ((scores[0],), lambda: plain_association(cluster, scores[0])),
    }
    for name, (rest, plain) in jobs.items():
        ours = lambda name=name, rest=rest: getattr(analysis, name)(cluster, *rest)  # noqa: E731
        race(f"`{name}`, {count:,} rows", ours, {"NumPy": plain}, same_test)


def adjustment(count, permutations):
    labels, scores = np.arange(20) % 3, rng.normal(size=(count, 20))
    tests = [analysis.score_association(labels, row, permutations=permutations) for row in scores]
    race(
        f"`adjusted_p`, {count} tests of {permutations:,} permutations",
        lambda: analysis.adjusted_p(tests),
        {"SciPy's ranks, with ties unbroken": lambda: plain_adjustment(tests)},
        lambda ours, theirs: np.allclose(ours, theirs, atol=count / permutations),
    )


def datasets(subjects):
    dataset = cohort_dataset(table(subjects, 2, 4), {"spatial": {"subject": 1}}, ["wasserstein"])
    dataset["fingerprint"].values[-4:] = dataset["fingerprint"].values[0]
    size, features = f"{8 * subjects:,} dictionaries", dataset["baseline_spectrum"].values
    race(
        f"`noise_floor`, {size}",
        lambda: list(vars(analysis.noise_floor(dataset, "spatial")).values()),
        {"xarray": lambda: plain_noise_floor(dataset)},
    )
    race(
        f"`duplicated_recordings`, {size}",
        lambda: analysis.duplicated_recordings(dataset),
        {"pandas": lambda: plain_duplicates(dataset)},
        lambda ours, theirs: [one["subject"] for one in ours[0]] == list(theirs["subject"]),
    )
    race(
        f"`distance_matrix`, {size}",
        lambda: analysis.distance_matrix(dataset, "spatial", "wasserstein"),
        {"xarray": lambda: dataset["distance"].sel(ground="spatial", metric="wasserstein").values},
        np.array_equal,
    )
    race(
        f"`distance_matrix` of a baseline, {size}",
        lambda: analysis.distance_matrix(dataset, "spectrum", "baseline"),
        {
            "SciPy": lambda: squareform(pdist(dataset["baseline_spectrum"].values)),
            "scikit-learn": lambda: euclidean_distances(features),
        },
    )
    race(
        f"`distance_names`, {size}",
        lambda: analysis.distance_names(dataset)[:1],
        {"xarray": lambda: [(g, m) for g in dataset.ground.values for m in dataset.metric.values]},
        np.array_equal,
    )


def scores(count):
    dataset = synthetic_dataset(snr_db=range(count)).dropna("measure")

    def plain():
        groups = dataset["score"].isel(iteration=-1).to_pandas().groupby(dataset["snr_db"].values)
        return groups.mean().to_dict("records"), groups.std().to_dict("records")

    race(
        f"`final_scores`, {count} set-ups",
        lambda: analysis.final_scores(dataset),
        {"pandas": plain},
        lambda ours, theirs: close(*([*one.values()] for one in (ours[-1]["std"], theirs[1][-1]))),
    )


if __name__ == "__main__":
    for work, sizes in {
        matrices: (72, 720, 7200),
        clusters: (20, 200, 2000),
        datasets: (9, 90, 900),
        scores: (4, 40, 400),
    }.items():
        for size in sizes:
            work(size)
    for shape in ((2, 199), (8, 999), (32, 9999)):
        adjustment(*shape)
    model = analysis.Analysis
    bound("`Analysis`", model, "pydantic's validation", lambda: model.model_validate({}))
