"""A synthetic study's set-ups across all its variants, and the setting to plot them against."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr

from gdm.analysis.recovery import final_scores
from gdm.errors import InputError
from gdm.report.sweeps import variants_of
from gdm.storage.objects import StoreLocation
from gdm.storage.results import Variant

Setup = dict[str, Any]
Results = xr.Dataset | Sequence[Variant] | StoreLocation


def all_setups(results: Results) -> list[Setup]:
    """Return `final_scores` of a dataset, or of variants with their own settings added."""
    if isinstance(results, xr.Dataset):
        return final_scores(results)
    return [
        setup | {"where": variant.where | setup["where"]}
        for variant in variants_of(results)
        for setup in final_scores(variant.dataset)
    ]


def numeric_setting(setups: Sequence[Setup], wanted: str | None = None) -> str | None:
    """Return `wanted`, checked, or else the swept number with the most values."""
    counts = {
        key: len({setup["where"][key] for setup in setups})
        for key in setups[0]["where"]
        if all(type(setup["where"][key]) in (int, float) for setup in setups)
    }
    if wanted is not None and wanted not in counts:
        raise InputError(f"{wanted!r} is not among the swept numbers {list(counts)}.")
    several = [key for key in counts if counts[key] > 1]
    return wanted or max(several, key=counts.__getitem__, default=None)


def series(setups: Sequence[Setup], against: str) -> list[tuple[dict[str, Any], list[Setup]]]:
    """Group set-ups that differ only in `against`, each group in its order."""
    groups: dict[str, tuple[dict[str, Any], list[Setup]]] = {}
    for setup in setups:
        others = {key: value for key, value in setup["where"].items() if key != against}
        groups.setdefault(repr(others), (others, []))[1].append(setup)
    return [
        (others, sorted(group, key=lambda setup: setup["where"][against]))
        for others, group in groups.values()
    ]


def column(setups: Sequence[Setup], part: str, name: str) -> np.ndarray:
    """Return a setting ("where"), or a measure's "mean" or "std", for each set-up."""
    return np.array([setup[part].get(name) for setup in setups], dtype=float)
