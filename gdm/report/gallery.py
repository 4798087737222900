"""The data from which the page draws atoms on demand, as signed bytes within a size budget."""

import base64
from typing import Any

import numpy as np
import xarray as xr
from matplotlib import colormaps

from gdm.analysis.cohort import Cohort
from gdm.analysis.matrices import sample_of_groups
from gdm.report.atoms import MOST_ATOMS, MOST_CHANNELS, view_atoms
from gdm.report.scalp import EXTENT, SIDE, Scalp, find_scalp

_MOST_DICTIONARIES = 480
_VARIABLES = ("atoms", "usage", "latency", "unwhiten")


def gallery_data(dataset: xr.Dataset, budget: int) -> dict[str, Any]:
    """Describe as many whole recordings as fit in about `budget` bytes, chosen at random."""
    sizes = dataset.sizes
    values = min(sizes["channel"], MOST_CHANNELS) * sizes["time"] + sizes["channel"] + 400
    fitting = budget * 3 // (4 * min(sizes["atom"], MOST_ATOMS) * values)
    rows = sample_of_groups(Cohort.of(dataset).recording, max(1, min(fitting, _MOST_DICTIONARIES)))
    shown = dataset[[name for name in _VARIABLES if name in dataset]].isel(dictionary=rows).load()
    channels = [str(name) for name in dataset["channel"].values]
    recordings: dict[tuple[str, str], list] = {}
    for row in range(len(rows)):
        one = shown.isel(dictionary=row)
        key = one["subject"].item(), one["session"].item()
        recordings.setdefault(key, []).append(_dictionary(one))
    latency = shown["latency"].values if "latency" in shown else np.empty(0)
    latency = latency[np.isfinite(latency)]
    scalp = find_scalp(channels)
    return {
        "count": len(rows),
        "channels": channels,
        "seconds": sizes["time"] / dataset.attrs["sfreq"],
        "latencyRange": _rounded([latency.min(), latency.max()]) if latency.size else None,
        "scalp": scalp and _scalp(scalp),
        "recordings": [
            {"subject": subject, "session": session, "dictionaries": dictionaries}
            for (subject, session), dictionaries in recordings.items()
        ],
    }


def _dictionary(dictionary: xr.Dataset) -> dict[str, Any]:
    views = view_atoms(dictionary)
    return {
        **{name: dictionary[name].item() for name in ("label", "n_trials", "n_dropped")},
        "explained": _rounded(dictionary["explained"].item()),
        "channels": views.channels.tolist(),
        "topHz": _rounded(views.frequencies[-1]),
        "atoms": [
            {
                "number": int(number),
                "usage": _rounded(views.usage[index]),
                "peakHz": _rounded(views.peaks[index]),
                "latency": None if views.latency is None else _rounded(views.latency[index]),
                "waveform": _packed(views.waveforms[index]),
                "spectrum": _packed(views.spectra[index]),
                "map": _packed(views.maps[index]),
            }
            for index, number in enumerate(views.numbers)
        ],
    }


def _scalp(scalp: Scalp) -> dict[str, Any]:
    weights = scalp.weights * (scalp.opacity > 0)[:, None]
    scale = np.abs(weights).max()
    return {
        "side": SIDE,
        "extent": EXTENT,
        "channels": scalp.channels.tolist(),
        "positions": _rounded(scalp.positions),
        "scale": scale,
        "weights": _packed(weights / scale),
        "opacity": _packed(scalp.opacity),
        "colours": colormaps["RdBu_r"](np.linspace(0, 1, 65), bytes=True)[:, :3].tolist(),
    }


def _rounded(values: Any) -> Any:
    values = np.asarray(values, dtype=float)
    return values.round(3).tolist() if np.isfinite(values).all() else None


def _packed(values: np.ndarray) -> str:
    """Encode values from −1 to 1."""
    return base64.b64encode(np.round(127 * values).astype(np.int8).tobytes()).decode()
