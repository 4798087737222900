"""What a variant's dataset holds, and so its name, once its dictionaries are in the cache."""

import hashlib
import json
from collections import Counter
from dataclasses import dataclass
from typing import Any

from gdm.flows.fits import Facts
from gdm.flows.study import Compare
from gdm.flows.variant import VariantPlan
from gdm.messages import listing
from gdm.metrics.grounds import GROUNDS
from gdm.storage.cache import Cache, Entry
from gdm.storage.keys import key_of
from gdm.storage.objects import FORMAT_VERSION


@dataclass(frozen=True)
class Comparison:
    """The comparison's settings, with the rank resolved."""

    settings: Compare
    rank: int | None

    @property
    def planes(self) -> list[tuple[str, str]]:
        """Each distance matrix, as its ground and metric."""
        return [(g, m) for g in self.settings.grounds for m in self.settings.metrics]

    @property
    def places(self) -> dict[str, tuple[int, int]]:
        """Each matrix's indices along ground and metric, by its key."""
        return {self.key(*plane): self.index(*plane) for plane in self.planes}

    def index(self, ground: str, metric: str) -> tuple[int, int]:
        return self.settings.grounds.index(ground), self.settings.metrics.index(metric)

    def key(self, ground: str, metric: str) -> str:
        """Hash all that decides one matrix's values, besides the atoms."""
        transport = (self.settings.p, self.settings.weights) if metric == "wasserstein" else ()
        return key_of(ground, GROUNDS[ground].revision, metric, transport, self.rank)


@dataclass(frozen=True)
class Contents:
    plan: VariantPlan
    dataset: str
    ids: list[str]
    entries: list[Entry]
    labels: dict[str, list[Any]]
    halves: dict[str, Entry]
    comparison: Comparison
    attributes: dict[str, Any]


def gather(plan: VariantPlan, cache: Cache) -> Contents | None:
    """Collect the variant's dictionaries that the cache has. Returns None if it has none."""
    stored = {id_: cache.entries[key] for id_, key in plan.keys.items() if key in cache.entries}
    learned = {id_: entry for id_, entry in stored.items() if Facts.of(entry).n_atoms}
    if not learned:
        return None
    kept = [id_ in learned for id_ in plan.keys]
    labels = {
        name: [value for value, keep in zip(values, kept, strict=True) if keep]
        for name, values in plan.labels.items()
    }
    halves = {
        id_: entry
        for id_, key in plan.half_keys.items()
        if id_ in learned and (entry := cache.entries.get(key)) and Facts.of(entry).n_atoms
    }
    ranks = {id_: Facts.of(entry).rank for id_, entry in learned.items()}
    rank = plan.rank_limit and min(plan.rank_limit, min(ranks.values()))
    comparison = Comparison(plan.study.compare, rank)
    attributes = plan.attributes | {
        "rank": comparison.rank or max(ranks.values()),
        "absent": [id_ for id_ in stored if id_ not in learned],
        "failed": [id_ for id_ in plan.keys if id_ not in stored],
        "notes": [
            *plan.notes,
            *_rank_notes(comparison, ranks),
            *_rotation_notes(comparison, learned),
            *trial_notes(stored),
        ],
    }
    # The records' checksums stand for the atoms' own bytes, which can differ between processors.
    settings = key_of(FORMAT_VERSION, attributes, labels, plan.axes, comparison.places)
    digest = hashlib.sha256(settings.encode())
    for id_, entry in [*learned.items(), *halves.items()]:
        digest.update(f"{id_}{entry.checksum}{entry.facts}".encode())
    dataset = f"{plan.name}-{digest.hexdigest()[:16]}.zarr"
    entries = list(learned.values())
    return Contents(plan, dataset, list(learned), entries, labels, halves, comparison, attributes)


def _rank_notes(comparison: Comparison, ranks: dict[str, int]) -> list[str]:
    lowest = [id_ for id_, rank in ranks.items() if rank == comparison.rank]
    if not comparison.planes or not lowest or len(lowest) == len(ranks):
        return []
    return [f"Atoms are compared at rank {comparison.rank}, the lowest, as in {listing(lowest)}."]


def _rotation_notes(comparison: Comparison, learned: dict[str, Entry]) -> list[str]:
    blind = [ground for ground in comparison.settings.grounds if GROUNDS[ground].oriented]
    if not blind or not any(Facts.of(entry).rotates for entry in learned.values()):
        return []
    return [f"Atoms learned up to a rotation have no orientation, so ignore {listing(blind)}."]


def trial_notes(stored: dict[str, Entry]) -> list[str]:
    dropped: Counter[str] = Counter()
    notes: dict[str, None] = {}
    absent = []
    for id_, entry in stored.items():
        facts = Facts.of(entry)
        notes |= dict.fromkeys(facts.notes)
        if facts.dropped != "{}":
            dropped.update(json.loads(facts.dropped))
        if not facts.n_atoms:
            absent.append(id_)
    reasons = ", ".join(f"{reason}: {count}" for reason, count in sorted(dropped.items()))
    lines = [f"Trials dropped: {dropped.total()} ({reasons})."] if dropped.total() else []
    if absent:
        lines.append(f"No trials, and so no dictionary: {listing(absent)}.")
    return lines + list(notes)
