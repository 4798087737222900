"""Guess how arrays are laid out, from their shapes and their counts of labels and channel names."""

from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from gdm import locations
from gdm.errors import InputError
from gdm.messages import listing
from gdm.signals import arrays
from gdm.signals.array_recordings import find_contents
from gdm.signals.files import RecordingFile
from gdm.signals.folders import split_suffix
from gdm.signals.labels import read_labels

FILES_ASKED = 5
SHORTEST_TRIAL = 32
LONGEST_TRIAL = 2500
_DEFAULTS = ("trial channel time", "trial time")
# The likelier come first, except that MATLAB's users seldom put the trials first.
_ORDERS = (
    *_DEFAULTS,
    *("trial time channel", "channel time trial", "time channel trial"),
    *("channel trial time", "time trial channel", "channel time", "time channel", "time trial"),
)


@dataclass
class _Array:
    shape: tuple[int, ...]
    counts: dict[str, int]  # Of the labels and the names, by the axis that they belong to.
    key: str | None  # Set if the reader would not find the signals by itself.
    others: list[str]  # The matrices that are not the signals.
    is_cell: bool
    is_matlab: bool


def guess_layout(files: list[RecordingFile], guesses: list[str]) -> dict[str, Any]:
    """Return `key` and `axes` where the defaults do not fit, and add to `guesses` why."""
    own = (file for file in files if split_suffix(file.location)[1] in arrays.SUFFIXES)
    seen = list(islice(filter(None, map(_look_at, own)), FILES_ASKED))
    if not seen:
        return {}
    first = max(seen, key=lambda array: np.prod(array.shape))
    seen = [array for array in seen if len(array.shape) == len(first.shape)]
    orders = [order.split() for order in _ORDERS if len(order.split()) == len(first.shape)]
    axes = max(orders, key=lambda axes: _merit(axes, seen))
    settings: dict[str, Any] = {} if " ".join(axes) in _DEFAULTS else {"axes": axes}
    if first.key:
        settings["key"] = first.key
        guesses.append(
            f"The signals are the largest variable, {first.key}, and not "
            f"{listing(first.others)}. If that is wrong, change key."
        )
    if "trial" in first.counts and "trial" not in axes:
        guesses.append("The arrays' labels are not used, since the arrays are not cut into trials.")
    start = "An" if _counts_met(axes, first) else "Doubtful: with no count to confirm it, an"
    guesses.append(
        f"{start} array of shape {first.shape} has the axes {listing(axes)}. If not, set axes."
    )
    return settings


def _look_at(file: RecordingFile) -> _Array | None:
    """A file that cannot be read has no say here; it is reported when it is opened."""
    try:
        with locations.local_copies(list(file.inputs)) as paths:
            path = paths[file.location]
            variables, key = arrays.read_variables(path), None
            try:
                contents = find_contents(variables, path)
            except InputError:
                matrices = arrays.matrices(variables)
                key = max(matrices, key=lambda name: sum(map(np.size, matrices[name])))
                contents = find_contents(variables, path, key)
            side = file.side_files.get("labels")
            labels = read_labels(paths[side]) if side else contents.labels
    except (InputError, OSError, ValueError):
        return None
    signals, counts = contents.signals, {"trial": len(labels), "channel": len(contents.names)}
    is_cell = isinstance(signals, list)
    shape = (len(signals), *max(signals, key=np.size).shape) if is_cell else signals.shape
    counts = {axis: count for axis, count in counts.items() if count}
    others = [name for name in arrays.matrices(variables) if name != key]
    array = _Array(shape, counts, key, others, is_cell, path.suffix.lower() == ".mat")
    return array if len(shape) in (2, 3) else None


def _sizes(axes: list[str], array: _Array) -> dict[str, int]:
    return {"trial": 1, "channel": 1} | dict(zip(axes, array.shape, strict=True))


def _counts_met(axes: list[str], array: _Array) -> int:
    sizes = _sizes(axes, array)
    if len(axes) == 2 and sizes["trial"] > LONGEST_TRIAL and sizes["time"] < SHORTEST_TRIAL:
        return 0  # That is a label for each sample of a few channels.
    return sum(sizes[axis] == count for axis, count in array.counts.items())


def _merit(axes: list[str], seen: list[_Array]) -> tuple[int, ...]:
    """Evidence for an order of axes, the weightiest first."""
    first = seen[0]
    sizes = [_sizes(axes, array) for array in seen]
    return (
        axes[0] == "trial" or not first.is_cell,
        sum(_counts_met(axes, array) for array in seen),
        sum(size["time"] >= max(size["channel"], SHORTEST_TRIAL) for size in sizes),
        len({size["channel"] for size in sizes}) == 1,
        len(axes) == 3 or _suits_a_matrix(axes, sizes[0]["time"], max(first.shape)),
        " ".join(axes) in _DEFAULTS or (first.is_matlab and axes[-1] == "trial" and len(axes) == 3),
    )


def _suits_a_matrix(axes: list[str], n_times: int, longest: int) -> bool:
    """Long rows are the channels of one recording, and short ones the trials of one channel."""
    return (
        ("channel" in axes and n_times == longest) if longest > LONGEST_TRIAL else "trial" in axes
    )
