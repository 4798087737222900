"""Checks of the distances and the data: noise floor, saturation and duplicated recordings."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from gdm.analysis.cohort import Cohort, NotApplicable, first_rows, members
from gdm.analysis.matrices import (
    BASELINE,
    ROUNDING,
    as_distances,
    is_constant,
    off_diagonal,
    row_distances,
)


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
        features = dataset[variable].transpose("half", "sampled", ...).values
        own = np.linalg.norm(features[0] - features[1], axis=1)
        halves = [row_distances(half) for half in features]
    else:
        own = dataset[variable].sel(ground=ground, metric=metric).values
        halves = list(dataset["half_distance"].sel(ground=ground, metric=metric).values)
    pairs = np.array([off_diagonal(half) for half in halves], dtype=float)
    agreement = np.nan if any(map(is_constant, halves)) else np.corrcoef(pairs)[0, 1]
    return NoiseFloor(float(np.median(own)), float(np.median(pairs)), float(agreement))


def saturation(distances: Any) -> float:
    """Return the share of pairs at the largest distance, to rounding: 1 for a constant matrix."""
    return share_at_ceiling(as_distances(distances))


def share_at_ceiling(matrix: np.ndarray) -> float:
    values = off_diagonal(matrix)
    return float(np.mean(values >= (1 - ROUNDING) * values.max()))


def duplicated_recordings(dataset: xr.Dataset) -> list[list[dict[str, str]]]:
    """List each set of subjects' sessions that hold one and the same signal."""
    if "fingerprint" not in dataset:
        return []
    cohort = Cohort.of(dataset)
    rows = first_rows(cohort.recording)
    subjects, sessions = dataset["subject"].values[rows], dataset["session"].values[rows]
    return [
        [{"subject": str(subjects[copy]), "session": str(sessions[copy])} for copy in copies]
        for copies in members(cohort.column("fingerprint").codes[rows])
        if len(copies) > 1
    ]
