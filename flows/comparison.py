"""How a variant's dictionaries are compared, once the cohort has settled what is left open."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from gdm.arrays import Items, map_items
from gdm.flows.fits import Facts
from gdm.flows.study import Compare
from gdm.flows.variant import VariantPlan
from gdm.messages import listing
from gdm.metrics.grounds import GROUNDS
from gdm.metrics.tensor import distance_tensor
from gdm.signals.deficits import directions_to_leave_out, remaining_directions
from gdm.storage.cache import Record
from gdm.storage.keys import key_of


@dataclass(frozen=True)
class Comparison:
    """The comparison's settings, with what all dictionaries have in common."""

    settings: Compare
    rank: int | None
    left_out: list[list[float]] = field(default_factory=list)
    """Directions among the channels that are ignored, since some recordings lack them."""

    @classmethod
    def resolve(cls, plan: VariantPlan, facts: Sequence[Facts]) -> "Comparison":
        if plan.rank_limit is None:
            return cls(plan.study.compare, None)
        rank = min(plan.rank_limit, min(each.rank for each in facts))
        return cls(plan.study.compare, rank, _left_out(plan, facts))

    @property
    def planes(self) -> list[tuple[str, str]]:
        """Each distance matrix, as its ground and metric."""
        return [(g, m) for g in self.settings.grounds for m in self.settings.metrics]

    @property
    def places(self) -> dict[str, tuple[int, int]]:
        """Each matrix's indices along ground and metric, by its key."""
        return {self.key(*plane): self.index(*plane) for plane in self.planes}

    @cached_property
    def remaining(self) -> np.ndarray:
        """Orthonormal rows that span what is not left out."""
        return remaining_directions(np.array(self.left_out))

    def index(self, ground: str, metric: str) -> tuple[int, int]:
        return self.settings.grounds.index(ground), self.settings.metrics.index(metric)

    def key(self, ground: str, metric: str) -> str:
        """Hash all that decides one matrix's values, besides the atoms."""
        transport = (self.settings.p, self.settings.weights) if metric == "wasserstein" else ()
        left_out = self.left_out if self._leaves_out(ground) else []
        return key_of(ground, GROUNDS[ground].revision, metric, transport, self.rank, *left_out)

    def distances(
        self, rows: Sequence[Record], columns: Sequence[Record] | None = None
    ) -> np.ndarray:
        """Return the (ground, metric, row, column) distances; without columns, among the rows."""
        grounds, metrics = self.settings.grounds, self.settings.metrics
        shape = (len(grounds), len(metrics), len(rows), len(rows if columns is None else columns))
        tensor = np.empty(shape, np.float32)
        for reduced in set(map(self._leaves_out, grounds)):
            chosen = [i for i, ground in enumerate(grounds) if self._leaves_out(ground) == reduced]
            tensor[chosen] = distance_tensor(
                self._atoms(rows, reduced),
                None if columns is None else self._atoms(columns, reduced),
                grounds=[grounds[i] for i in chosen],
                metrics=metrics,
                p=self.settings.p,
                rank=self.rank,
                weights=self._weights(rows),
                other_weights=self._weights(columns),
            )
        return tensor

    def baseline(self, covariance: np.ndarray) -> np.ndarray:
        """Return covariance features, along the last axis, without what is left out."""
        if not self.left_out:
            return covariance
        from gdm.analysis.baselines import covariance_within

        return np.apply_along_axis(covariance_within, -1, covariance, self.remaining)

    def notes(self, plan: VariantPlan, facts: dict[str, Facts]) -> list[str]:
        """Say where some dictionaries limit how all are compared."""
        notes = []
        lowest = [id_ for id_, each in facts.items() if each.rank == self.rank]
        if self.planes and 0 < len(lowest) < len(facts):
            notes.append(
                f"Atoms are compared at rank {self.rank}, the lowest, as in {listing(lowest)}."
            )
        if reduced := list(filter(self._leaves_out, self.settings.grounds)):
            whole = np.square(self.left_out).sum(axis=0) > 0.999
            names = [name for name, gone in zip(plan.axes["channel"], whole, strict=True) if gone]
            notes.append(
                f"Some recordings lack directions that others have, as after interpolation, so "
                f"under {listing(reduced)} all are compared on {len(self.remaining)} of "
                f"{len(whole)}{f', without {listing(names)}' * bool(names)}."
            )
        blind = [ground for ground in self.settings.grounds if GROUNDS[ground].oriented]
        if blind and any(each.rotates for each in facts.values()):
            notes.append(
                f"Atoms learned up to a rotation have no orientation, so ignore {listing(blind)}."
            )
        return notes

    def _leaves_out(self, ground: str) -> bool:
        # A subspace ground does not see channels, and the common rank is all that it needs.
        return bool(self.left_out) and not GROUNDS[ground].subspace

    def _atoms(self, records: Sequence[Record], reduced: bool) -> list[Items]:
        atoms = [record["atoms"] for record in records]
        return [map_items(self.remaining.__matmul__, own) for own in atoms] if reduced else atoms

    def _weights(self, records: Sequence[Record] | None) -> list[np.ndarray] | None:
        wanted = records is not None and self.settings.weights == "usage"
        return [record["usage"] for record in records or ()] if wanted else None


def _left_out(plan: VariantPlan, facts: Sequence[Facts]) -> list[list[float]]:
    distinct = dict.fromkeys((each.absent, tuple(each.interpolated)) for each in facts)
    packed, interpolated = zip(*distinct, strict=True)
    if None in packed or not any(packed):
        return []
    absent = [np.frombuffer(own, "<f4").reshape(-1, plan.atom_shape[1]) for own in packed]
    rows = directions_to_leave_out(absent, interpolated, plan.study.preprocess.whiten)
    return (rows.astype(np.float64).round(6) + 0.0).tolist()
