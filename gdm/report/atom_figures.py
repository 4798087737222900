"""Figures of signals and atoms."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patches import Circle

from gdm.analysis.matrices import spread_out
from gdm.errors import InputError
from gdm.report.atoms import MOST_CHANNELS, view_atoms
from gdm.report.scalp import EXTENT, SIDE, Scalp, find_scalp
from gdm.report.style import ACCENT, GREY, INK, panels, plain, styled
from gdm.report.wording import percent


@styled
def plot_signal(signal: Any, times: Any = None, channels: Sequence[str] | None = None) -> Figure:
    """Draw a (channels, times) signal with its channels stacked (figure 7), 32 of them at most.

    A DataArray, such as a dataset's `example_trial`, brings its own times and channel names.
    """
    values = np.atleast_2d(np.asarray(signal, dtype=float))
    if values.ndim != 2:
        raise InputError(f"A signal is (channels, times), not {values.shape}.")
    if isinstance(signal, xr.DataArray) and signal.ndim == 2:
        channels, times = (signal[name].values.tolist() for name in signal.dims)
    rows = spread_out(len(values), MOST_CHANNELS)
    values = values[rows] - values[rows].mean(axis=1, keepdims=True)
    figure, (axis,) = panels(1, 1.0 + 0.17 * len(rows))
    axis.set_xlabel("sample" if times is None else "seconds from the cue")
    times = np.arange(values.shape[1]) if times is None else np.asarray(times)
    _stack(axis, times, values / (np.quantile(np.abs(values), 0.999) or 1))
    axis.set_yticks(-np.arange(len(rows)), [plain(channels[r] if channels else r) for r in rows])
    return figure


def _stack(axis: Axes, times: np.ndarray, values: np.ndarray) -> None:
    lines = [np.column_stack([times, 0.9 * row - place]) for place, row in enumerate(values)]
    large = values.size > 20_000
    axis.add_collection(LineCollection(lines, colors=INK, linewidths=0.7, rasterized=large))
    axis.margins(x=0)
    axis.set(ylim=(-len(values), 1), yticks=[])
    axis.spines["left"].set_visible(False)
    axis.tick_params("y", length=0, labelsize=8)


@styled
def plot_atoms(dataset: xr.Dataset, dictionary: str | int = 0) -> Figure:
    """Draw a dictionary's ten most used atoms: waveform, spectrum, scalp map, usage and latency.

    `dictionary` is an id or a position. Any whitening of the channels is undone. Channels without
    10-05 names get bars in place of a scalp map.
    """
    ids = dataset["dictionary"].values.tolist()
    if isinstance(dictionary, str) and dictionary not in ids:
        raise InputError(f"There is no dictionary {dictionary!r}. Ids look like {ids[0]!r}.")
    row = ids.index(dictionary) if isinstance(dictionary, str) else dictionary
    views = view_atoms(dataset.isel(dictionary=[row]), 0)
    channels = dataset["channel"].values.tolist()
    scalp = find_scalp(channels)
    timed = bool(dataset.attrs.get("sfreq"))
    heights = [1 + 0.12 * len(views.channels), 1, 1.4, *([] if views.latency is None else [0.3])]
    figure = Figure((0.8 + 2 * len(views.numbers), sum(heights) + 1.8), layout="constrained")
    figure.suptitle(plain(ids[row], 80))
    grid = figure.subplots(
        len(heights), len(views.numbers), squeeze=False, sharex="row", height_ratios=heights
    )
    for index, axes in enumerate(grid.T):
        _stack(axes[0], dataset["time"].values, views.waveforms[index])
        title = f"atom {views.numbers[index]}: {percent(views.usage[index])} of use"
        axes[0].set(title=title, xlabel="seconds" if timed else "sample")
        axes[1].fill_between(views.frequencies, views.spectra[index], color=ACCENT, linewidth=0)
        axes[1].set(yticks=[], ylim=(0, 1.05), xlabel="Hz" if timed else "cycles a sample")
        _spatial_pattern(axes[2], views.maps[index], scalp)
        if views.latency is not None:
            _latency(axes[3], views.latency[index])
    names = [plain(channels[channel]) for channel in views.channels]
    grid[0, 0].set_yticks(-np.arange(len(names)), names)
    return figure


def _spatial_pattern(axis: Axes, values: np.ndarray, scalp: Scalp | None) -> None:
    if scalp is None:
        axis.bar(range(len(values)), values, color=ACCENT)
        axis.set(xlabel="channel", ylim=(-1, 1), yticks=[])
        return
    extent = -EXTENT, EXTENT, -EXTENT, EXTENT
    opacity = scalp.opacity.reshape(SIDE, SIDE)
    picture = scalp.picture(values)
    axis.imshow(
        picture, "RdBu_r", vmin=-1, vmax=1, alpha=opacity, extent=extent, interpolation="bilinear"
    )
    axis.add_patch(Circle((0, 0), 1, fill=False, color=GREY))
    axis.plot([-0.14, 0, 0.14], [0.99, 1.15, 0.99], color=GREY, linewidth=1)
    axis.scatter(scalp.positions[:, 0], scalp.positions[:, 1], 2, INK)
    axis.set_axis_off()


def _latency(axis: Axes, quantiles: np.ndarray) -> None:
    axis.hlines([0, 0], quantiles[:2], quantiles[:2:-1], color=ACCENT, linewidths=[1, 7])
    axis.plot(quantiles[2], 0, "|", color="white", markersize=7)
    axis.set(yticks=[], xlabel="seconds from the cue")
    axis.spines["left"].set_visible(False)
