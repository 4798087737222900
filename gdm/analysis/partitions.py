"""Two scores of a partition. A study asks for hundreds, each too small for scikit-learn's."""

import numpy as np

from gdm.analysis.cohort import number


def silhouette(matrix: np.ndarray, labels: np.ndarray) -> float:
    """Return Rousseeuw's mean silhouette, without label −1. It is NaN for a trivial partition."""
    inside = labels[:, None] == np.unique(labels[labels >= 0])
    sizes, known = inside.sum(axis=0), labels >= 0
    if not 1 < len(sizes) < sizes.sum():
        return np.nan
    sums, inside = (matrix @ inside)[known], inside[known]
    fellows = inside @ sizes - 1
    within = sums[inside] / np.maximum(fellows, 1)
    beyond = np.where(inside, np.inf, sums / sizes).min(axis=1)
    larger = np.maximum(within, beyond)
    return float(np.mean((beyond - within) / np.where(fellows * larger > 0, larger, np.inf)))


def adjusted_rand_index(first: np.ndarray, second: np.ndarray) -> float:
    """Return Hubert and Arabie's agreement on pairs: 1 for equal partitions, 0 by chance."""
    both, in_first, in_second = map(_pairs, (number(number(first), number(second)), first, second))
    if both == in_first == in_second:
        return 1.0
    chance = in_first * in_second / (len(first) * (len(first) - 1) / 2)
    return (both - chance) / ((in_first + in_second) / 2 - chance)


def _pairs(labels: np.ndarray) -> int:
    sizes = np.bincount(number(labels))
    return int(sizes @ (sizes - 1)) // 2
