"""How well a synthetic study recovered its true atoms, for each combination of settings."""

import json
from typing import Any

import numpy as np
import xarray as xr

from gdm.analysis.cohort import members, number


def setups(dataset: xr.Dataset) -> list[tuple[dict[str, Any], np.ndarray]]:
    """List each combination of a dataset's swept settings, with the rows of its repeats."""
    columns = {name: dataset[name].values for name in json.loads(dataset.attrs.get("swept", "[]"))}
    texts = [np.array([str(value) for value in values]) for values in columns.values()]
    codes = number(np.zeros(dataset.sizes["dictionary"]), *texts)
    return [
        ({name: values[rows[:1]].tolist()[0] for name, values in columns.items()}, rows)
        for rows in members(codes)
    ]


def final_scores(dataset: xr.Dataset) -> list[dict[str, Any]]:
    """Summarise the last iteration of each set-up of a synthetic study.

    Each entry has the swept settings (`where`), the count of `repeats`, and the `mean` and the
    standard deviation (`std`) of every measure over the repeats.
    """
    scores = dataset["score"].isel(iteration=-1).values.astype(float)
    measures = dataset["measure"].values.tolist()
    return [
        {
            "where": where,
            "repeats": len(rows),
            "mean": dict(zip(measures, scores[rows].mean(axis=0).tolist(), strict=True)),
            "std": dict(
                zip(measures, scores[rows].std(axis=0, ddof=len(rows) > 1).tolist(), strict=True)
            ),
        }
        for where, rows in setups(dataset)
    ]
