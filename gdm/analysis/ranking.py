"""Order statistics without a full sort. NumPy only, since queries must start quickly."""

import numpy as np


def median(values: np.ndarray) -> float:
    """Return the median of finite values. `np.median` selects three ranks, which is much slower."""
    middle = values.size // 2
    parted = np.partition(values, middle, axis=None)
    lower = parted[middle] if values.size % 2 else parted[:middle].max()
    return (float(lower) + float(parted[middle])) / 2


def smallest(values: np.ndarray, count: int) -> np.ndarray:
    """Return the columns of each row's `count` least values, as a stable sort orders them.

    There may be no NaN.
    """
    count = min(count, values.shape[1])
    bar = np.partition(values, count - 1, axis=1)[:, count - 1 : count]
    chosen = values <= bar
    if np.count_nonzero(chosen) > count * len(values):
        tied = values == bar
        room = count - np.count_nonzero(values < bar, axis=1, keepdims=True)
        chosen &= ~tied | (tied.cumsum(axis=1, dtype=np.int32) <= room)
    places = np.flatnonzero(chosen).reshape(len(values), count)
    order = np.argsort(values.take(places), axis=1, kind="stable")
    return np.take_along_axis(places, order, axis=1) % values.shape[1]
