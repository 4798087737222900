"""The counterparts of the first paper's figures 8 to 11. Each takes a stored analysis.

With `ground`, a figure shows that ground alone; otherwise the consensus and every ground.
"""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from scipy.cluster.hierarchy import leaves_list

from gdm.analysis.cohort import Factor, NotApplicable, members
from gdm.analysis.matrices import BASELINE
from gdm.errors import InputError
from gdm.report.style import FAINT, GREY, INK, MARKERS, colour, legend_below, panels, plain, styled
from gdm.report.wording import p_value, percent

_MOST_NAMED = 40
_MOST_AS_VECTORS = 200


def _clusterings(
    analysis: dict[str, Any], section: str, part: str, ground: str | None
) -> dict[str, Any]:
    clusters = (analysis.get(section) or {}).get("clusters", {})
    found = {name: one for name, one in clusters.items() if part in one}
    if not found:
        raise NotApplicable(f"The analysis has no {part} of {section}: {analysis.get('skipped')}")
    if ground is None:
        return {name: one for name, one in found.items() if not name.endswith(BASELINE)} or found
    if ground not in found:
        raise InputError(f"ground must be one of {list(found)}, not {ground!r}.")
    return {ground: found[ground]}


@styled
def plot_dendrograms(analysis: dict[str, Any], ground: str | None = None) -> Figure:
    """Draw the subjects' hierarchy, coloured by consensus cluster (figure 8, right)."""
    clusterings = _clusterings(analysis, "subjects", "tree", ground)
    names = analysis["subjects"]["names"]
    height = 1.0 + 0.19 * len(names) if len(names) <= _MOST_NAMED else 4
    figure, axes = panels(len(clusterings), height, width=4.5)
    for axis, (name, clusters) in zip(axes, clusterings.items(), strict=True):
        items = clusters["tree"]["items"]
        labels = [clusters["labels"][item] for item in items]
        _dendrogram(axis, np.array(clusters["tree"]["linkage"]), labels, [names[i] for i in items])
        axis.set_title(name, loc="left")
    return figure


def _dendrogram(axis: Axes, tree: np.ndarray, labels: list[int], names: list[str]) -> None:
    # SciPy's dendrogram recurses too deep on large trees and colours by height, which can fall.
    places = np.argsort(leaves_list(tree)).tolist()
    nodes = [(0.0, place, label) for place, label in zip(places, labels, strict=True)]
    lines, shades = [], []
    for left, right, height, _ in tree:
        pair = nodes[int(left)], nodes[int(right)]
        middle = (pair[0][1] + pair[1][1]) / 2
        lines += [[(start, place), (height, place), (height, middle)] for start, place, _ in pair]
        shades += [colour(label) for *_, label in pair]
        nodes.append((height, middle, pair[0][2] if pair[0][2] == pair[1][2] else -1))
    large = len(names) > _MOST_AS_VECTORS
    axis.add_collection(
        LineCollection(lines, colors=shades, lw=0.6 if large else 1.5, rasterized=large)
    )
    axis.set(xlim=(0, 1.03 * tree[:, 2].max() or 1), ylim=(len(names) - 0.5, -0.5), yticks=[])
    axis.locator_params("x", nbins=3)
    axis.spines["left"].set_visible(False)
    for place, label, name in zip(places, labels, names, strict=True):
        if len(names) <= _MOST_NAMED:
            style: dict[str, Any] = {"color": colour(label), "ha": "right", "va": "center"}
            axis.text(-0.02, place, plain(name, 14), transform=axis.get_yaxis_transform(), **style)


@styled
def plot_scores(analysis: dict[str, Any], ground: str | None = None) -> Figure:
    """Draw each column of the user's scores, coloured by consensus cluster (figure 8, left).

    Without `ground`, each column shows the clusters that go with it best.
    """
    scores = dict(list(analysis.get("scores", {}).items())[:12])
    if not scores:
        raise NotApplicable("The analysis has no scores. Name a table in `analysis.scores`.")
    figure, axes = panels(len(scores), 2.6, columns=2, width=6.5)
    for axis, (column, score) in zip(axes, scores.items(), strict=True):
        name = ground or best_ground(score["tests"])
        labels = _clusterings(analysis, "subjects", "labels", name)[name]["labels"]
        values = np.array(score["values"], dtype=float)
        order = np.argsort(values, kind="stable")[: np.isfinite(values).sum()]
        named = len(order) <= _MOST_NAMED
        shades = [colour(labels[subject]) for subject in order]
        axis.scatter(
            range(len(order)), values[order], 55 if named else 8, shades, rasterized=not named
        )
        names = [plain(analysis["subjects"]["names"][subject], 14) for subject in order if named]
        axis.set_xticks(range(len(names)), names, rotation=90 if len("".join(names)) > 50 else 0)
        axis.set(xlabel="subjects, in order of score", ylabel=plain(column))
        axis.grid(axis="y")
        title = f"Clusters under {name}"
        if test := score["tests"].get(name):
            title += f": η² = {test['explained']:.2f}, p = {p_value(test['p_adjusted'])}"
        axis.set_title(title, loc="left")
    return figure


def best_ground(tests: dict[str, Any]) -> str:
    """Return the ground whose clusters go best with a score; a baseline only if none has any."""
    return min(tests, key=lambda name: (name.endswith(BASELINE), tests[name]["p_adjusted"]))


@styled
def plot_purity(analysis: dict[str, Any], ground: str | None = None) -> Figure:
    """Draw session and subject purity against the number of clusters (figure 9), with nulls."""
    clusterings = _clusterings(analysis, "recordings", "purity", ground)
    figure, axes = panels(2, 3.0)
    keys: dict[str, Any] = {}
    titles = {
        "session": "Session purity: in a cluster of its own session",
        "subject": "Subject purity: a subject's sessions together",
    }
    for axis, (factor, title) in zip(axes, titles.items(), strict=True):
        for index, (name, clusters) in enumerate(clusterings.items()):
            counts, curve = clusters["purity"]["n_clusters"], clusters["purity"][factor]
            axis.fill_between(counts, 0, curve["null_95"], color=FAINT, alpha=0.45, linewidth=0)
            marker = MARKERS[index % len(MARKERS)]
            (keys[name],) = axis.plot(counts, curve["observed"], marker=marker, c=colour(index))
        axis.set(xlabel="clusters of recordings", xticks=counts, ylim=(0, 1.04))
        axis.set_yticks([0, 0.5, 1], map(percent, [0, 0.5, 1]))
        axis.set_title(title, loc="left")
    legend_below(figure, keys | {"chance (95% of permutations)": Patch(color=FAINT)})
    return figure


@styled
def plot_eigenmaps(analysis: dict[str, Any], ground: str | None = None) -> Figure:
    """Draw the recordings' Laplacian eigenmap (figure 10): colour is cluster, shape is session."""
    clusterings = _clusterings(analysis, "recordings", "map", ground)
    subjects = np.array(analysis["recordings"]["subject"], dtype=object)
    session = Factor.of(analysis["recordings"]["session"])
    figure, axes = panels(len(clusterings), 3.2, width=4.5)
    for axis, (name, clusters) in zip(axes, clusterings.items(), strict=True):
        items = clusters["map"]["items"]
        labels = np.array(clusters["labels"])[items]
        _eigenmap(axis, clusters["map"], labels, session.codes[items], subjects[items])
        axis.set_title(f"{name} ({clusters['map']['neighbours']} neighbours)", size=9)
    if 1 < len(session) <= len(MARKERS):
        keys = {
            f"session {name}": Line2D([], [], marker=marker, color=INK, linestyle="")
            for name, marker in zip(session.names, MARKERS, strict=False)
        }
        legend_below(figure, keys)
    return figure


def _eigenmap(
    axis: Axes, layout: dict, labels: np.ndarray, sessions: np.ndarray, subjects: np.ndarray
) -> None:
    positions, links = np.array(layout["positions"]), np.array(layout["links"])
    positions = (positions - positions.min(axis=0)) / np.ptp(positions, axis=0)
    large = len(positions) > _MOST_AS_VECTORS
    widths = np.interp(links[:, 2], np.quantile(links[:, 2], [0, 1]), [2.2, 0.4]) / (1 + 2 * large)
    ends = list(positions[links[:, :2].astype(int)])
    axis.add_collection(LineCollection(ends, colors=FAINT, lw=widths, zorder=0, rasterized=large))
    shapes = sessions * (sessions.max() < len(MARKERS))
    for rows in members(shapes):
        x, y = positions[rows].T
        style: dict[str, Any] = {"marker": MARKERS[shapes[rows[0]]], "edgecolors": "white"}
        shades = [colour(label) for label in labels[rows]]
        axis.scatter(x, y, 10 if large else 50, shades, lw=0.4, rasterized=large, **style)
    if len(positions) <= _MOST_NAMED:
        _name_points(axis, positions, subjects)
    axis.set(xlim=(-0.12, 1.12), ylim=(-0.1, 1.14))
    axis.set_axis_off()


def _name_points(axis: Axes, positions: np.ndarray, names: np.ndarray) -> None:
    """Write the names above their points, with one label for points that nearly coincide."""
    unnamed = np.ones(len(positions), dtype=bool)
    while unnamed.any():
        near = unnamed & (np.abs(positions - positions[unnamed][0]) < (0.14, 0.11)).all(axis=1)
        unnamed &= ~near
        x, top = positions[near, 0].mean(), positions[near, 1].max() + 0.035
        text = plain(" ".join(dict.fromkeys(names[near])), 18)
        axis.text(x, top, text, size=7.5, ha="center", va="bottom", in_layout=False)


@styled
def plot_class_clusters(analysis: dict[str, Any], ground: str | None = None) -> Figure:
    """Show how often two classes share a cluster within a subject (figure 11).

    The classes' names are coloured by consensus cluster.
    """
    clusterings = _clusterings(analysis, "classes", "together", ground)
    names = analysis["classes"]["names"]
    figure, axes = panels(len(clusterings), 2.7, width=3.4)
    for axis, (title, clusters) in zip(axes, clusterings.items(), strict=True):
        order = np.argsort(clusters["labels"], kind="stable")
        together = np.array(clusters["together"], dtype=float)[np.ix_(order, order)]
        axis.imshow(together, cmap="Blues", vmin=0, vmax=1.15, interpolation="none")
        axis.set_axis_off()
        axis.set_title(title)
        for place, item in enumerate(order if len(names) <= 16 else ()):
            name, shade = plain(names[item], 12), colour(clusters["labels"][item])
            axis.text(-0.6, place, name, color=shade, ha="right", va="center")
            turn = 90 if len(names) * max(map(len, names)) > 24 else 0
            axis.text(place, len(names) - 0.4, name, c=shade, ha="center", va="top", rotation=turn)
        for row, column in np.argwhere(~np.eye(len(names), dtype=bool)) if len(names) <= 6 else ():
            share = together[row, column]
            shade = "white" if share > 0.65 else INK if share > 0 else GREY
            axis.text(
                column, row, percent(share), c=shade, ha="center", va="center", in_layout=False
            )
    return figure
