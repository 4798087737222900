"""Finding distances that an earlier dataset already holds."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cache

import numpy as np

from gdm.flows.contents import Contents
from gdm.flows.fits import Facts
from gdm.storage.integrity import damaged_objects, read_part
from gdm.storage.objects import DamagedStoreError, Objects
from gdm.storage.runs import recent_runs

RUNS_SEARCHED = 5


@dataclass(frozen=True, eq=False)
class Earlier:
    dataset: str
    positions: np.ndarray
    """Where it holds each of the new dataset's dictionaries, or −1."""
    planes: dict[str, tuple[int, int]]
    """Each of its matrices, by the comparison's key, as indices along ground and metric."""

    def read(self, objects: Objects, key: str, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Return the distances between the given dictionaries of the new dataset."""
        rows, columns = self.positions[rows], self.positions[columns]
        # The order of dictionaries rarely changes, so the enclosing block is hardly larger.
        block = [slice(side.min(), side.max() + 1) for side in (rows, columns)]
        values = read_part(objects, self.dataset, "distance", (*self.planes[key], *block))
        return values[rows - rows.min()].take(columns - columns.min(), axis=1)


class History:
    """The datasets of the latest runs."""

    def __init__(self, objects: Objects, verify: bool) -> None:
        self._objects = objects
        outputs = (output for run in recent_runs(objects, RUNS_SEARCHED) for output in run.outputs)
        self._comparisons = {output.dataset: output.comparisons for output in outputs}
        self._digests = cache(self._read_digests)
        self._whole = cache(lambda dataset: not damaged_objects(objects, dataset, verify))

    def sources(self, contents: Contents) -> dict[Earlier | None, list[tuple[str, str]]]:
        """Group the matrices by the earlier dataset that has most of their pairs."""
        keys = set(contents.comparison.places)
        digests = [Facts.of(entry).digest for entry in contents.entries] if keys else []
        candidates = [
            Earlier(
                dataset,
                np.array([self._digests(dataset).get(digest, -1) for digest in digests]),
                held,
            )
            for dataset, held in self._comparisons.items()
            if keys.intersection(held)
        ]
        candidates = [earlier for earlier in candidates if (earlier.positions >= 0).sum() > 1]
        candidates.sort(key=lambda earlier: (earlier.positions < 0).sum())
        groups = defaultdict(list)
        for plane in contents.comparison.planes:
            key = contents.comparison.key(*plane)
            usable = (e for e in candidates if key in e.planes and self._whole(e.dataset))
            groups[next(usable, None)].append(plane)
        return groups

    def _read_digests(self, dataset: str) -> dict[str, int]:
        try:
            digests = read_part(self._objects, dataset, "digest").tolist()
        except DamagedStoreError:
            return {}
        return {digest: position for position, digest in enumerate(digests)}
