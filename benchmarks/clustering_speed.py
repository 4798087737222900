"""Clusters, trees and maps. Usage: python benchmarks/clustering_speed.py [NAME...]"""

from races import bound, close, race  # isort: skip

import numpy as np
from scipy import linalg
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform
from sklearn import metrics
from sklearn.cluster import affinity_propagation
from sklearn.manifold import spectral_embedding
from sklearn.neighbors import kneighbors_graph

from gdm import analysis

rng = np.random.default_rng(0)


def same_partition(ours, theirs, least=1.0):
    return metrics.adjusted_rand_score(ours, theirs) >= least


def plain_similarity(matrix):
    return np.exp(matrix**2 / (-2 * np.median(squareform(matrix, checks=False)) ** 2))


def plain_affinity(matrix):
    similarity = plain_similarity(matrix)
    preference = np.median(squareform(similarity, checks=False))
    return affinity_propagation(similarity, preference=preference, random_state=0)[1]


def plain_hausdorff(matrix):
    """The heights, from a table of the clusters' distances and each row's nearest."""
    count = len(matrix)
    reach, directed, owner, heights = matrix.copy(), matrix.copy(), np.arange(count), []
    between = matrix + np.diag(np.full(count, np.inf))
    partner, closed = between.argmin(axis=1), np.zeros(count)
    for _ in range(count - 1):
        least = between[np.arange(count), partner] + closed
        kept = least.argmin()
        gone = partner[kept]
        heights.append(least[kept])
        owner[owner == gone], closed[gone], towards = kept, np.inf, np.zeros(count)
        reach[kept] = np.minimum(reach[kept], reach[gone])
        np.maximum.at(towards, owner, reach[kept])
        directed[kept], directed[:, kept] = np.maximum(directed[kept], directed[gone]), towards
        between[kept] = between[:, kept] = np.maximum(directed[kept], towards) + closed
        between[:, gone] = between[kept, kept] = np.inf
        stale = ((partner == kept) | (partner == gone) | (between[kept] < least)) & (closed == 0)
        partner[stale] = between[stale].argmin(axis=1)
    return heights


def plain_eigenmap(matrix, neighbours):
    graph = kneighbors_graph(matrix, neighbours, metric="precomputed")
    return spectral_embedding(graph.maximum(graph.T), n_components=2, random_state=0)


def plain_tendency(matrix):
    count = len(matrix)
    centre = np.eye(count) - 1 / count
    values, vectors = np.linalg.eigh(-0.5 * centre @ matrix**2 @ centre)
    kept = values > 1e-9 * values[-1]
    axes = np.linalg.qr(centre @ rng.standard_normal((199, count, kept.sum())))[0]
    clouds = np.concatenate([vectors[None, :, kept], axes]) * np.sqrt(values[kept])
    first, second = np.triu_indices(count, 1)
    own = 2 * np.vecdot(clouds, clouds) / (count - 2)
    squares = -2 * (clouds @ clouds.mT)[:, first, second] - own[:, first] - own[:, second]
    trees = [hierarchy.linkage(row, "ward") for row in np.sqrt(squares - squares.min())]
    between = np.cumsum(np.array(trees)[:, :-8:-1, 2] ** 2, axis=1)
    return ((between - between.mean(axis=0)) / between.std(axis=0)).max(axis=1)


def plain_nmi(labels, labelings):
    score = metrics.normalized_mutual_info_score
    return np.mean([score(labels, row, average_method="geometric") for row in labelings])


def plain_cspa(labelings, count):
    apart = pdist(np.transpose(labelings), "hamming")
    return hierarchy.fcluster(hierarchy.linkage(apart, "average"), count, "maxclust")


def plain_consensus(labelings, count):
    """The best of Strehl and Ghosh's three proposals, with no moves to improve them."""
    edges = np.hstack([np.eye(row.max() + 1)[row] for row in labelings])
    tree = hierarchy.linkage(pdist(edges.T > 0, "jaccard"), "average")
    merged = np.eye(count)[hierarchy.fcluster(tree, count, "maxclust") - 1]
    vectors = np.linalg.svd(edges / np.sqrt(edges.sum(axis=0)), full_matrices=False)[0]
    proposals = [
        plain_cspa(labelings, count),
        np.abs(vectors[:, :count] @ qr_rotation(vectors[:, :count])).argmax(axis=1),
        (edges @ merged / np.maximum(merged.sum(axis=0), 1)).argmax(axis=1),
    ]
    return max(proposals, key=lambda labels: plain_nmi(labels, labelings))


def qr_rotation(vectors):
    pivots = linalg.qr(vectors.T, mode="r", pivoting=True)[1][: vectors.shape[1]]
    return linalg.polar(vectors[pivots].T)[0]


def planted(count, dimensions=12, copies=1, gap=5):
    centres = gap * np.eye(dimensions)[np.arange(count * copies) // copies % 3]
    return squareform(pdist(centres + rng.normal(size=centres.shape)))


def trees(count):
    matrix, size = planted(count, gap=2), f"{count:,} rows"
    tree, pairs = analysis.linkage(matrix, "average"), squareform(matrix)
    race(
        f"`gaussian_similarity`, {size}",
        lambda: analysis.gaussian_similarity(matrix),
        {"NumPy": lambda: plain_similarity(matrix)},
    )
    race(
        f"`hausdorff_linkage`, {size}",
        lambda: analysis.hausdorff_linkage(matrix),
        {"NumPy": lambda: plain_hausdorff(matrix)},
        lambda ours, theirs: close(ours[: count // 4, 2], theirs[: count // 4]),  # Later ones tie.
    )
    bound(
        f"`hausdorff_linkage`, {size}",
        lambda: analysis.hausdorff_linkage(matrix),
        "SciPy's complete linkage, a simpler job",
        lambda: hierarchy.linkage(squareform(matrix), "complete"),
    )
    bound(
        f"`linkage`, average, {size}",
        lambda: analysis.linkage(matrix, "average"),
        "SciPy's, which it calls",
        lambda: hierarchy.linkage(pairs, "average"),
    )
    race(
        f"`cut`, {size}",
        lambda: analysis.cut(tree, 5),
        {"SciPy": lambda: hierarchy.fcluster(tree, 5, "maxclust")},
        same_partition,
    )
    race(
        f"`laplacian_eigenmap`, {size}",
        lambda: analysis.laplacian_eigenmap(matrix, 8, weighted=False).positions,
        {"scikit-learn": lambda: plain_eigenmap(matrix, 8)},
    )


def votes(count):
    labelings = np.where(rng.random((12, count)) < 0.2, rng.integers(4, size=(12, count)), 0)
    labelings = np.unique((labelings + np.arange(count)) % 4, return_inverse=True)[1]
    race(
        f"`mean_nmi`, 12 labelings of {count:,}",
        lambda: analysis.mean_nmi(labelings[0], labelings),
        {"scikit-learn": lambda: plain_nmi(labelings[0], labelings)},
    )
    race(
        f"`consensus`, 12 labelings of {count:,}",
        lambda: analysis.consensus(labelings, 4),
        {"SciPy and scikit-learn": lambda: plain_consensus(labelings, 4)},
        lambda ours, theirs: same_partition(ours, theirs, 0.95),
    )


def propagation(count):
    """Up to the count beyond which exemplars are sampled."""
    matrix, both = planted(count), planted(count, copies=4)
    cohort = dict(zip(("subject", "label"), np.divmod(np.arange(4 * count), 4), strict=True))
    race(
        f"`affinity_clusters`, {count} rows",
        lambda: analysis.affinity_clusters(matrix).labels,
        {"scikit-learn": lambda: plain_affinity(matrix)},
        lambda ours, theirs: same_partition(ours, theirs, 0.7),
    )
    blocks = [both[label::4, label::4] for label in range(4)]
    race(
        f"`consensus_clusters`, {count} subjects in 4 classes",
        lambda: analysis.consensus_clusters(both, cohort=cohort, n_clusters=3, resamples=0).labels,
        {"scikit-learn": lambda: plain_consensus([*map(plain_affinity, blocks)], 3)},
        lambda ours, theirs: same_partition(ours, theirs, 0.9),
    )


def tendency(count, dimensions):
    matrix = planted(count, dimensions, gap=2)
    race(
        f"`cluster_tendency`, {count} rows in {dimensions} dimensions",
        lambda: analysis.cluster_tendency(matrix).values,
        {"NumPy and SciPy": lambda: plain_tendency(matrix)},
        lambda ours, theirs: np.isclose(ours[0], theirs[0], rtol=0.25, atol=0.4),
    )


if __name__ == "__main__":
    for work, sizes in {
        trees: (20, 300, 3000),
        votes: (20, 200, 2000),
        propagation: (9, 50, 500),
    }.items():
        for size in sizes:
            work(size)
    for shape in ((16, 12), (60, 30), (120, 200)):
        tendency(*shape)
