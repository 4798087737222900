"""Finding distances that an earlier dataset already holds."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cache

import numpy as np
import zarr

from gdm.flows.contents import Contents
from gdm.flows.fits import Facts
from gdm.storage.integrity import damaged_objects, open_group, reading
from gdm.storage.objects import DamagedStoreError, Objects
from gdm.storage.runs import recent_runs

RUNS_SEARCHED = 5


@dataclass(frozen=True, eq=False)
class Earlier:
    dataset: str
    positions: np.ndarray
    """Where it holds each of the new dataset's dictionaries, or −1."""
    planes: dict[str, int]
    """Each of its matrices, by the comparison's key, as an index along ground and metric."""

    def read(self, objects: Objects, key: str, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Return the distances between the given dictionaries of the new dataset."""
        array = open_group(objects, self.dataset)["distance"]
        assert isinstance(array, zarr.Array)
        rows, columns = self.positions[rows], self.positions[columns]
        plane = divmod(self.planes[key], array.shape[1])
        # The order of dictionaries rarely changes, so the enclosing block is hardly larger.
        block = (*plane, slice(rows.min(), rows.max() + 1), slice(columns.min(), columns.max() + 1))
        with reading(objects, f"{self.dataset}/distance"):
            values = np.asarray(array[block])
        return values[rows - rows.min()][:, columns - columns.min()]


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
        keys = set(contents.attributes["comparisons"])
        digests = [Facts.of(entry).digest for entry in contents.entries] if keys else []
        candidates = [
            Earlier(
                dataset,
                np.array([self._digests(dataset).get(digest, -1) for digest in digests]),
                {key: index for index, key in enumerate(held)},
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
            with reading(self._objects, dataset):
                digests = np.asarray(open_group(self._objects, dataset)["digest"]).tolist()
        except DamagedStoreError:
            return {}
        return {digest: position for position, digest in enumerate(digests)}
