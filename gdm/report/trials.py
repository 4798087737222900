"""The tables of trials kept and dropped."""

import json
from collections import Counter
from typing import Any

import numpy as np
import xarray as xr

from gdm.analysis.cohort import Cohort, members

_MOST_ROWS = 200


def trial_tables(dataset: xr.Dataset) -> dict[str, Any]:
    """Total the trials by class, and list dictionaries: if many, those that dropped the most."""
    names = ("dictionary", "n_trials", "n_dropped", "dropped", "explained", "converged")
    columns = {name: dataset[name].values for name in names}

    def totals(name: str, rows: np.ndarray) -> dict[str, Any]:
        reasons: Counter[str] = Counter()
        for text in columns["dropped"][rows]:
            reasons.update(json.loads(text))
        return {
            "name": name,
            "count": len(rows),
            "kept": int(columns["n_trials"][rows].sum()),
            "dropped": int(columns["n_dropped"][rows].sum()),
            "reasons": ", ".join(f"{reason}: {n:,}" for reason, n in reasons.most_common() if n),
            "explained": float(columns["explained"][rows].mean()),
            "converged": int(columns["converged"][rows].sum()),
        }

    label = Cohort.of(dataset).label
    listed = np.sort(np.argsort(-columns["n_dropped"].astype(int), kind="stable")[:_MOST_ROWS])
    return {
        "classes": list(map(totals, label.names, members(label.codes))),
        "dictionaries": [totals(columns["dictionary"][row], row[None]) for row in listed],
        "absent": json.loads(dataset.attrs.get("absent", "[]")),
    }
