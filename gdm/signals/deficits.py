"""Directions among the channels that some recordings lack, as after interpolation.

Such a recording stands out under any distance that sees channels. Leaving those directions out of
every recording treats all alike.
"""

from collections.abc import Iterable, Sequence

import numpy as np

# A direction with less than this share of the mean power is absent, but for rounding.
ABSENT_POWER = 1e-6
# Leaving out more than this share of the channels would cost more than it corrects.
MOST_LEFT_OUT = 0.25


def absent_directions(trials: Iterable[np.ndarray]) -> np.ndarray | None:
    """Return orthonormal rows that no trial has a part along, or None if there are too many."""
    centred = (trial - trial.mean(axis=1, keepdims=True, dtype=np.float64) for trial in trials)
    powers, directions = np.linalg.eigh(sum(trial @ trial.T for trial in centred))
    absent = directions.T[powers < ABSENT_POWER * powers.mean()]
    return absent if len(absent) <= _most(len(powers)) else None


def directions_to_leave_out(
    absent: Sequence[np.ndarray], interpolated: Sequence[Sequence[int]], whitened: bool
) -> np.ndarray:
    """Given each recording's `absent_directions`, return rows to leave out of all of them.

    An interpolated channel is still there as a mixture of its neighbours, so the channel itself is
    left out: one of those that the recording is known to have `interpolated`, or else the one that
    the others determine best. Whitening mixes the channels, so there it is the absent direction.
    There are no rows if all recordings lack the same directions, or if too many would be needed.
    """
    shared = _shared(absent)
    left_out, most = shared, _most(shared.shape[1])
    for own, known in zip(absent, interpolated, strict=True):
        if count := len(own) - len(shared):
            extra = _outside(own, shared)[1][:count]
            sizes, new = _outside(extra if whitened else _channels(extra, known), left_out)
            left_out = np.concatenate([left_out, new[sizes**2 > 0.5]])
        if len(left_out) > most:
            return shared[:0]
    return left_out if len(left_out) > len(shared) else shared[:0]


def remaining_directions(left_out: np.ndarray) -> np.ndarray:
    """Return orthonormal rows that span everything but the rows of `left_out`."""
    return np.linalg.svd(left_out)[2][len(left_out) :]


def _most(n_channels: int) -> int:
    # One more, for the direction that a common reference removes.
    return int(MOST_LEFT_OUT * n_channels) + (n_channels > 2)


def _shared(absent: Sequence[np.ndarray]) -> np.ndarray:
    """Return what all lack, such as the channels' average. Whitening tilts it a little in each."""
    fewest = min(absent, key=len)
    overlap = np.mean([np.sum((own @ fewest.T) ** 2) for own in absent])
    return fewest if overlap > 0.6 * len(fewest) else fewest[:0]


def _outside(rows: np.ndarray, span: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the sizes and directions, largest first, of the rows' parts outside `span`."""
    return np.linalg.svd(rows - rows @ span.T @ span, full_matrices=False)[1:]


def _channels(absent: np.ndarray, preferred: Sequence[int]) -> np.ndarray:
    """Return a unit row for each of some channels without which no direction is absent."""
    from scipy.linalg import qr

    weighted = absent.copy()
    weighted[:, list(preferred)] *= 1000
    order = qr(weighted, mode="r", pivoting=True)[1]
    return np.eye(absent.shape[1])[order[: len(absent)]]
