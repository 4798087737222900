"""How well a synthetic study recovered its true atoms, for each combination of settings."""

import json
from typing import Any

import numpy as np
import xarray as xr

from gdm.analysis.cohort import Factor, first_rows, members, number


def setups(dataset: xr.Dataset) -> list[tuple[dict[str, Any], np.ndarray]]:
    """List each combination of a dataset's swept settings, with the rows of its repeats."""
    names = json.loads(dataset.attrs.get("swept", "[]"))
    columns = {name: dataset.variables[name].values for name in names}
    codes = np.zeros(dataset.sizes["dictionary"], np.intp)
    for values in columns.values():
        codes = number(codes, Factor.of(values).codes)
    firsts = {name: values[first_rows(codes)].tolist() for name, values in columns.items()}
    return [
        ({name: values[index] for name, values in firsts.items()}, rows)
        for index, rows in enumerate(members(codes))
    ]


def final_scores(dataset: xr.Dataset) -> list[dict[str, Any]]:
    """Summarise the last iteration of each set-up of a synthetic study.

    Each entry has the swept settings (`where`), the count of `repeats`, and the `mean` and the
    standard deviation (`std`) of every measure over the repeats.
    """
    wheres, groups = zip(*setups(dataset), strict=True)
    scores = dataset.variables["score"].isel(iteration=-1).values[np.concatenate(groups)]
    repeats = np.array([len(rows) for rows in groups])
    starts = repeats.cumsum() - repeats
    means = np.add.reduceat(scores, starts, dtype=float) / repeats[:, None]
    squares = np.add.reduceat((scores - means.repeat(repeats, axis=0)) ** 2, starts)
    deviations = np.sqrt(squares / np.maximum(repeats - 1, 1)[:, None])
    measures = dataset.variables["measure"].values.tolist()
    return [
        {
            "where": where,
            "repeats": len(rows),
            "mean": dict(zip(measures, mean, strict=True)),
            "std": dict(zip(measures, std, strict=True)),
        }
        for where, rows, mean, std in zip(
            wheres, groups, means.tolist(), deviations.tolist(), strict=True
        )
    ]
