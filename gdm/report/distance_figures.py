"""Figures of the distances themselves: heat maps, and what each distance identifies."""

import math
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from gdm.analysis.cohort import Cohort, Factor, NotApplicable, members
from gdm.analysis.designs import NOUNS
from gdm.analysis.matrices import (
    BASELINE,
    distance_matrix,
    distance_names,
    off_diagonal,
    sample_of_groups,
)
from gdm.analysis.permutations import SIGNIFICANCE
from gdm.report.style import ACCENT, GREY, INK, legend_below, panels, plain, styled
from gdm.report.wording import distance_name, percent

_MOST_SHOWN = 240
_MOST_PIXELS = 8 * _MOST_SHOWN**2
_MOST_NAMED = 16
_SHADES = {
    "above chance": ACCENT,
    "above chance if tried alone": "#74a9d8",
    "not above chance": "#cfdfef",
    "baseline": GREY,
}


@styled
def plot_identification(analysis: dict[str, Any]) -> Figure:
    """Show how often each distance's nearest neighbour has the right subject, session and class."""
    entries = [entry for entry in analysis["distances"] if entry["identification"]]
    if not entries:
        raise NotApplicable("The analysis identifies nothing.")
    factors = list(entries[0]["identification"])
    figure, axes = panels(len(factors), 0.9 + 0.25 * len(entries), width=5)
    rows = range(len(entries))
    for axis, factor in zip(axes, factors, strict=True):
        results = [entry["identification"][factor] for entry in entries]
        colours = [
            _SHADES[_verdict(entry, result)] for entry, result in zip(entries, results, strict=True)
        ]
        axis.barh(rows, [result["accuracy"] for result in results], 0.7, color=colours)
        for row, result in enumerate(results):
            end = max(result["accuracy"], result["chance"]) + 0.02
            axis.text(end, row, percent(result["accuracy"]), va="center", size=8.5)
        axis.axvline(results[0]["chance"], color=INK, linewidth=1, linestyle="--")
        axis.set(xlim=(0, 1.15), ylim=(len(entries) - 0.4, -0.6), xticks=[], yticks=[])
        axis.set_title(
            f"Which {NOUNS[factor]}? (chance {percent(results[0]['chance'])})", loc="left"
        )
        axis.spines["bottom"].set_visible(False)
    axes[0].set_yticks(rows, [distance_name(one["ground"], one["metric"]) for one in entries])
    keys: dict = {label: Patch(color=shade) for label, shade in _SHADES.items()}
    legend_below(figure, keys | {"chance": Line2D([], [], color=INK, ls="--", lw=1)})
    return figure


def _verdict(entry: dict[str, Any], result: dict[str, Any]) -> str:
    if entry["metric"] == BASELINE:
        return "baseline"
    if result["p_adjusted"] <= SIGNIFICANCE:
        return "above chance"
    return "above chance if tried alone" if result["p"] <= SIGNIFICANCE else "not above chance"


@styled
def plot_distances(dataset: xr.Dataset, analysis: dict[str, Any] | None = None) -> Figure:
    """Draw a heat map of every distance matrix and baseline, for at most 240 dictionaries.

    With an `analysis`, each is sorted by class if that explains more of it than the subject does,
    and then by the subjects' clusters.
    """
    names = distance_names(dataset)
    if not names or dataset.sizes["dictionary"] < 2:
        raise NotApplicable("The dataset holds no distances.")
    cohort = Cohort.of(dataset)
    rows = sample_of_groups(cohort.subject.codes, heat_map_side(len(names)))
    entries = {(one["ground"], one["metric"]): one for one in (analysis or {}).get("distances", [])}
    figure, axes = panels(len(names), 2.75, width=3.6)
    for axis, (ground, metric) in zip(axes, names, strict=True):
        tests = entries.get((ground, metric), {}).get("permanova", {})
        explained = {factor: test["explained"] for factor, test in tests.items()}
        by_class = explained.get("label", -1) > max(explained.get("subject", 0), 0)
        factor = cohort.label if by_class else cohort.subject
        keys = [cohort.subject.codes, _clusters(analysis, ground, cohort)]
        keys += [cohort.label.codes] if by_class else []
        order = np.lexsort([key[rows] for key in keys])
        matrix = distance_matrix(dataset, ground, metric, rows)[np.ix_(order, order)]
        low, high = _heat_map(axis, matrix)
        _name_runs(axis, Factor(factor.names, factor.codes[rows][order]))
        axis.set_title(distance_name(ground, metric), size=9)
        caption = f"by {'class' if by_class else 'subject'}; {low:.3g} to {high:.3g}"
        axis.text(0.5, -0.03, caption, transform=axis.transAxes, ha="center", va="top", size=8)
    return figure


def heat_map_side(n_maps: int) -> int:
    """Return how many dictionaries each map shows at most: fewer when there are many maps."""
    return min(_MOST_SHOWN, math.isqrt(_MOST_PIXELS // n_maps))


def _clusters(analysis: dict[str, Any] | None, ground: str, cohort: Cohort) -> np.ndarray:
    clusters = ((analysis or {}).get("subjects") or {}).get("clusters", {})
    found = clusters.get(ground) or clusters.get(f"{ground} {BASELINE}")
    return np.array(found["labels"])[cohort.subject.codes] if found else np.zeros(cohort.size)


def _heat_map(axis: Axes, matrix: np.ndarray) -> tuple[float, float]:
    # The diagonal's zeros would squeeze all other values into one colour.
    low, high = np.quantile(off_diagonal(matrix), [0.01, 0.99])
    axis.imshow(matrix, cmap="magma", vmin=low, vmax=high, interpolation="none")
    axis.set_axis_off()
    return low, high


def _name_runs(axis: Axes, factor: Factor) -> None:
    runs = members(factor.codes)
    for rows in runs if len(runs) <= _MOST_NAMED else ():
        name = plain(factor.names[factor.codes[rows[0]]], 10)
        place = axis.get_yaxis_transform()
        axis.text(-0.02, rows.mean(), name, transform=place, ha="right", va="center", size=7.5)
