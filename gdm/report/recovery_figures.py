"""Figures of synthetic studies: the first paper's 3 to 6, and the second paper's two."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from gdm.analysis.cohort import NotApplicable, number
from gdm.analysis.recovery import setups as rows_of_setups
from gdm.report.setups import Results, Setup, all_setups, column, numeric_setting, series
from gdm.report.style import (
    ACCENT,
    COLOURS,
    GREY,
    INK,
    MARKERS,
    colour,
    legend_below,
    panels,
    plain,
    styled,
)
from gdm.report.wording import settings_text

MOST_PANELS = 12

# Colour tells the ground, and dashes the set metric.
_PERCENTAGES: dict[str, dict[str, Any]] = {
    "detection_0.99": {"label": "detected at 0.99", "color": INK, "lw": 2},
    "detection_0.97": {"label": "detected at 0.97", "color": GREY, "lw": 2, "ls": ":"},
    **{
        f"{metric}_{ground}_percent": {
            "label": f"{metric.capitalize()}, {ground}",
            "color": colour(index),
            "ls": dashes,
            "lw": 1.3,
        }
        for index, ground in enumerate(("chordal", "frobenius", "unsigned"))
        for metric, dashes in (("wasserstein", "-"), ("hausdorff", "--"))
    },
}
_TITLES = {
    "error_mean": "Mean distance from a true atom to the nearest learned",
    "error_max": "Largest distance from a true atom to the nearest learned",
    "detection_0.99": "True atoms detected at 0.99 (%)",
    "detection_0.97": "True atoms detected at 0.97 (%)",
}


@styled
def plot_recovery(dataset: xr.Dataset) -> Figure:
    """Draw detection rates and rescaled distances after each pass (figures 3 to 5).

    Each set-up has a panel, with means over its repeats. Of more than 12, those at the largest
    value of the main swept number are shown; select others from the dataset first.
    """
    if dataset.sizes["iteration"] < 2:
        raise NotApplicable("The study kept only the last iteration's scores.")
    groups = rows_of_setups(dataset)
    against = numeric_setting([{"where": where} for where, _ in groups])
    if len(groups) > MOST_PANELS and against:
        largest = max(where[against] for where, _ in groups)
        groups = [(where, rows) for where, rows in groups if where[against] == largest]
    groups = groups[:MOST_PANELS]
    measures = [name for name in _PERCENTAGES if name in dataset["measure"]]
    columns = 4 if len(groups) % 4 == 0 else 3
    figure, axes = _percent_panels(len(groups), columns)
    keys: dict[str, Any] = {}
    for axis, (where, rows) in zip(axes, groups, strict=True):
        curves = dataset["score"].isel(dictionary=rows).sel(measure=measures).values.mean(axis=0)
        changes = np.flatnonzero((np.abs(np.diff(curves)) > 0).any(axis=0))
        passes = np.arange(1, changes.max(initial=0) + 3)
        for measure, curve in zip(measures, curves, strict=True):
            keys |= _percent_line(axis, passes, curve[: len(passes)], measure)
        axis.locator_params("x", integer=True, nbins=4)
        _title(axis, where, "pass")
    legend_below(figure, keys, columns=4)
    return figure


@styled
def plot_final_measures(results: Results, against: str | None = None) -> Figure:
    """Draw the final detection rates and rescaled distances against a swept number (figure 6).

    `results` is a dataset, a store or a list of variants. Each combination of the other settings
    has a panel. `against` defaults to the swept number with the most values, such as "snr_db".
    """
    setups = all_setups(results)
    against = numeric_setting(setups, against)
    if against is None:
        raise NotApplicable("The study sweeps no number.")
    groups = series(setups, against)[:MOST_PANELS]
    figure, axes = _percent_panels(len(groups), 3)
    keys: dict[str, Any] = {}
    for axis, (others, group) in zip(axes, groups, strict=True):
        x = _places(axis, column(setups, "where", against), against, group)
        for measure in _PERCENTAGES:
            keys |= _percent_line(axis, x, column(group, "mean", measure), measure, marker="o")
        _title(axis, others, against)
    legend_below(figure, keys, columns=4)
    return figure


def _percent_panels(count: int, columns: int) -> tuple[Figure, list[Axes]]:
    height = 3.4 if count <= columns else 2.4
    figure, axes = panels(count, height, columns=columns, width=7.5, sharey=True)
    figure.supylabel("%", size=9)
    return figure, axes


def _percent_line(axis: Axes, x: np.ndarray, y: np.ndarray, measure: str, **more: Any) -> dict:
    if not np.isfinite(y).any():
        return {}
    (line,) = axis.plot(x, y, **_PERCENTAGES[measure], **more)
    axis.grid(True, axis="y")
    return {line.get_label(): line}


def _title(axis: Axes, where: dict[str, Any], x_name: str) -> None:
    parts = [plain(part, 30) for part in settings_text(where).split(", ")]
    lines = [", ".join(parts[start : start + 2]) for start in range(0, len(parts), 2)]
    axis.set_title("\n".join(lines), size=8.5)
    axis.set_xlabel(x_name)


def _places(axis: Axes, values: np.ndarray, against: str, group: Sequence[Setup]) -> np.ndarray:
    """Scale the x axis for all of a setting's `values`, and return the group's places on it."""
    values, own = np.unique(values), column(group, "where", against)
    if not np.isfinite(values).all():
        names = [f"{value:g}" if np.isfinite(value) else "∞" for value in values]
        axis.set_xticks(range(len(values)), names)
        return np.searchsorted(values, own)
    if values[0] > 0 and (against == "n_signals" or values[-1] >= 20 * values[0]):
        axis.set_xscale("log")
        axis.xaxis.set_minor_locator(NullLocator())
    if len(values) <= 8:
        axis.set_xticks(values, [f"{value:g}" for value in values])
    return own


@styled
def plot_final_scores(
    results: Results,
    against: str | None = None,
    measures: Sequence[str] = ("error_mean", "detection_0.99"),
) -> Figure:
    """Draw final measures against a swept number, a line for each combination of other settings.

    Bars are standard deviations over repeats. Errors and signal counts get logarithmic axes, with
    1/√N for reference. With no swept number, each set-up has a row. Arguments are those of
    `plot_final_measures`.
    """
    setups = all_setups(results)
    against = numeric_setting(setups, against)
    if against is None:
        return _rows_of_scores(setups, measures)
    groups = series(setups, against)
    figure, axes = panels(len(measures), 3.2 + 0.07 * len(groups), columns=2, width=6.5)
    settings = [[repr(value) for value in others.values()] or [""] for others, _ in groups]
    shades = number(np.array([values[0] for values in settings]))
    shapes = number(np.array([repr(values[1:]) for values in settings]))
    keys: dict[str, Any] = {}
    for axis, measure in zip(axes, measures, strict=True):
        for (others, group), shade, shape in zip(groups, shades, shapes, strict=True):
            x = _places(axis, column(setups, "where", against), against, group)
            mean, std = column(group, "mean", measure), column(group, "std", measure)
            style: dict[str, Any] = {
                "marker": MARKERS[(shape + shade // len(COLOURS)) % len(MARKERS)],
                "ls": ("-", "--", ":", "-.")[shape % 4],
            }
            (keys[settings_text(others)],) = axis.plot(x, mean, color=colour(shade), **style)
            low = np.where(mean > std, mean - std, mean)
            axis.vlines(x, low, _capped(mean + std, measure), color=colour(shade), alpha=0.35)
        keys |= _finish_scores(axis, setups, against, measure)
    keys.pop("", None)
    if keys:
        legend_below(figure, keys, columns=max(1, 130 // (8 + max(map(len, keys)))))
    return figure


def _capped(values: np.ndarray, measure: str) -> np.ndarray:
    return np.minimum(values, 100) if measure in _PERCENTAGES else values


def _finish_scores(axis: Axes, setups: Sequence[Setup], against: str, measure: str) -> dict:
    axis.set_title(_TITLES.get(measure, measure), loc="left")
    axis.set_xlabel(against)
    axis.grid(axis="y")
    means = column(setups, "mean", measure)
    if measure in _PERCENTAGES:
        axis.set_ylim(min(-3, np.nanmin(means, initial=0)), 103)
    if not measure.startswith("error") or not (means > 0).all():
        return {}
    if against == "n_signals" or means.max() > 10 * means.min():
        axis.set_yscale("log")
        close = means.max() < 100 * means.min()
        axis.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if close else (1,)))
        axis.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axis.yaxis.set_minor_locator(NullLocator())
    if against != "n_signals":
        return {}
    counts = column(setups, "where", against)
    ends = np.array([counts.min(), counts.max()])
    start = 0.7 * means[counts == ends[0]].min()
    return {"slope of 1/√N": axis.plot(ends, start * np.sqrt(ends[0] / ends), c=GREY, lw=1)[0]}


def _rows_of_scores(setups: Sequence[Setup], measures: Sequence[str]) -> Figure:
    figure, axes = panels(len(measures), 1.0 + 0.26 * len(setups), columns=2, sharey=True)
    rows = range(len(setups))
    for axis, measure in zip(axes, measures, strict=True):
        mean, std = column(setups, "mean", measure), column(setups, "std", measure)
        axis.barh(rows, mean, 0.65, color=ACCENT)
        axis.hlines(rows, np.maximum(mean - std, 0), _capped(mean + std, measure), color=INK, lw=1)
        axis.set_title(_TITLES.get(measure, measure), loc="left", size=8.5)
        axis.grid(axis="x")
    axes[0].set_yticks(rows, [plain(settings_text(setup["where"]), 60) for setup in setups])
    axes[0].invert_yaxis()
    return figure
