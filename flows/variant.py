"""What the plan knows of one variant before anything is learned."""

import re
from collections.abc import Container
from dataclasses import dataclass, field
from typing import Any

from gdm.flows.fits import Job, Recipe
from gdm.flows.study import Study
from gdm.storage.runs import Failure
from gdm.storage.schema import RESERVED_NAMES


@dataclass(eq=False)
class VariantPlan:
    where: dict[str, Any]
    study: Study
    atom_shape: tuple[int, int, int]
    signal_shape: tuple[int, int, int]
    """That of the largest set of signals which one task holds."""
    max_rank: int
    """The most directions of an atom that can tell subspaces apart."""
    recipes: list[Recipe]
    axes: dict[str, list[Any]]
    attributes: dict[str, Any]
    keys: dict[str, str] = field(default_factory=dict)
    """Each dictionary's cache key, by its id."""
    half_keys: dict[str, str] = field(default_factory=dict)
    labels: dict[str, list[Any]] = field(default_factory=dict)
    """Coordinates, in the order of `keys`."""
    jobs: list[Job] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    file_notes: list[str] = field(default_factory=list)
    """Notes on which files were found. They go into the run's record, but not the dataset."""
    failures: list[Failure] = field(default_factory=list)

    @property
    def rank_limit(self) -> int | None:
        wanted = self.study.compare.rank
        return None if wanted == "full" else self.max_rank if wanted == "auto" else wanted

    @property
    def all_keys(self) -> list[str]:
        return [*self.keys.values(), *self.half_keys.values()]

    @property
    def name(self) -> str:
        """A readable start for the dataset's name; its hash is what makes it unique."""
        text = "_".join(f"{key.rpartition('.')[2]}-{value}" for key, value in self.where.items())
        return re.sub(r"[^A-Za-z0-9_.]+", "-", text)[:80].strip("-") or "default"


def coordinate_name(wanted: str, prefix: str, taken: Container[str] = ()) -> str:
    """Return a name that Zarr accepts and that no other variable has."""
    name = re.sub(r"\W+", "_", wanted).strip("_")
    while not name or name in RESERVED_NAMES or name in taken:
        name = f"{prefix}_{name}"
    return name
