"""Checks of the distances and the data: noise floor, saturation and duplicated recordings."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from gdm.analysis.cohort import NotApplicable, first_rows, group_sizes, members, number
from gdm.analysis.matrices import (
    BASELINE,
    ROUNDING,
    as_distances,
    is_constant,
    off_diagonal,
    row_distances,
    stored,
)
from gdm.analysis.ranking import median


@dataclass(frozen=True)
class NoiseFloor:
    """What dictionaries learned on two halves of their trials show.

    `floor` is the median distance between a dictionary's own halves, `between` that between
    different dictionaries' halves, and `agreement` the correlation of the halves' two matrices.
    A distance measures more than noise as far as `floor` is below `between`.
    """

    floor: float
    between: float
    agreement: float


def noise_floor(dataset: xr.Dataset, ground: str, metric: str = "wasserstein") -> NoiseFloor:
    """Measure the noise of one of `distance_names`. Raises InputError without 3 halved samples."""
    variable = f"half_{ground}" if metric == BASELINE else "noise_floor"
    if variable not in dataset or dataset.sizes["sampled"] < 3:
        raise NotApplicable("fewer than 3 dictionaries were learned again on halves")
    if metric == BASELINE:
        features = dataset.variables[variable].transpose("half", "sampled", ...).values
        own = np.linalg.norm(features[0] - features[1], axis=1)
        halves = [row_distances(half) for half in features]
    else:
        own = stored(dataset, variable, ground, metric)
        halves = list(stored(dataset, "half_distance", ground, metric))
    pairs = np.array([off_diagonal(half) for half in halves], dtype=float)
    agreement = np.nan if any(map(is_constant, halves)) else np.corrcoef(pairs)[0, 1]
    return NoiseFloor(median(own), median(pairs), float(agreement))


def saturation(distances: Any) -> float:
    """Return the share of pairs at the largest distance, to rounding: 1 for a constant matrix."""
    return share_at_ceiling(as_distances(distances))


def share_at_ceiling(matrix: np.ndarray) -> float:
    at_ceiling = matrix >= (1 - ROUNDING) * matrix.max()
    np.fill_diagonal(at_ceiling, False)
    return np.count_nonzero(at_ceiling) / (matrix.size - len(matrix))


def duplicated_recordings(dataset: xr.Dataset) -> list[list[dict[str, str]]]:
    """List each set of subjects' sessions that hold one and the same signal."""
    if "fingerprint" not in dataset:
        return []
    subjects, sessions, fingerprints = (
        dataset.variables[name].values for name in ("subject", "session", "fingerprint")
    )
    rows = first_rows(number(number(subjects), number(sessions)))
    signal = number(fingerprints[rows])
    shared = group_sizes(signal) > 1
    return [
        [
            {"subject": str(subjects[row]), "session": str(sessions[row])}
            for row in rows[shared][copies]
        ]
        for copies in members(signal[shared])
        if shared.any()
    ]
