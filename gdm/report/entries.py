"""Picking among the distances of a stored analysis."""

from typing import Any

from gdm.analysis.matrices import BASELINE
from gdm.report.wording import distance_name

Analysis = dict[str, Any]
Entry = dict[str, Any]


def entry_name(entry: Entry) -> str:
    return distance_name(entry["ground"], entry["metric"])


def ground_entries(analysis: Analysis) -> list[Entry]:
    """Return the distances between dictionaries, without the baselines."""
    return [entry for entry in analysis["distances"] if entry["metric"] != BASELINE]


def best_distance(analysis: Analysis, factor: str, baselines: bool = False) -> Entry | None:
    """Return the ground, or the baseline, that identifies `factor` best."""
    able = [
        entry
        for entry in analysis["distances"]
        if factor in entry["identification"] and (entry["metric"] == BASELINE) == baselines
    ]
    return max(able, key=lambda entry: entry["identification"][factor]["accuracy"], default=None)
