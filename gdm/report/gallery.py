"""The data from which the page draws atoms on demand, as signed bytes within a size budget."""

import base64
from typing import Any

import numpy as np
import xarray as xr
from matplotlib import colormaps

from gdm.analysis.cohort import Cohort
from gdm.analysis.matrices import sample_of_groups
from gdm.report.atoms import MOST_ATOMS, MOST_CHANNELS, VIEWED, view_atoms
from gdm.report.scalp import EXTENT, SIDE, Scalp, find_scalp

_MOST_DICTIONARIES = 480


def gallery_data(dataset: xr.Dataset, budget: int) -> dict[str, Any]:
    """Describe as many whole recordings as fit in about `budget` bytes, chosen at random."""
    sizes = dataset.sizes
    values = min(sizes["channel"], MOST_CHANNELS) * sizes["time"] + sizes["channel"] + 400
    fitting = budget * 3 // (4 * min(sizes["atom"], MOST_ATOMS) * values)
    rows = sample_of_groups(Cohort.of(dataset).recording, max(1, min(fitting, _MOST_DICTIONARIES)))
    shown = dataset[[name for name in VIEWED if name in dataset]].isel(dictionary=rows).load()
    channels = [str(name) for name in dataset["channel"].values]
    recordings: dict[tuple[str, str], list] = {}
    for row in range(len(rows)):
        key = _value(shown, "subject", row), _value(shown, "session", row)
        recordings.setdefault(key, []).append(_dictionary(shown, row))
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


def _value(dataset: xr.Dataset, name: str, row: int) -> Any:
    return dataset.variables[name].values.item(row)


def _dictionary(dataset: xr.Dataset, row: int) -> dict[str, Any]:
    views = view_atoms(dataset, row)
    latency = [None] * len(views.numbers) if views.latency is None else map(_rounded, views.latency)
    columns = {
        "number": views.numbers.tolist(),
        "usage": map(_rounded, views.usage),
        "peakHz": _rounded(views.peaks),
        "latency": latency,
        "waveform": map(_packed, views.waveforms),
        "spectrum": map(_packed, views.spectra),
        "map": map(_packed, views.maps),
    }
    return {
        **{name: _value(dataset, name, row) for name in ("label", "n_trials", "n_dropped")},
        "explained": _rounded(_value(dataset, "explained", row)),
        "channels": views.channels.tolist(),
        "topHz": _rounded(views.frequencies[-1]),
        "atoms": [
            dict(zip(columns, atom, strict=True)) for atom in zip(*columns.values(), strict=True)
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
    return base64.b64encode(np.rint(127 * values).astype(np.int8).tobytes()).decode()
