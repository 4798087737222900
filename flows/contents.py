"""What a variant's dataset holds, and so its name, once its dictionaries are in the cache."""

import hashlib
import json
from collections import Counter
from dataclasses import dataclass
from typing import Any

from gdm.flows.comparison import Comparison
from gdm.flows.fits import Facts
from gdm.flows.variant import VariantPlan
from gdm.messages import listing
from gdm.storage.cache import Cache, Entry
from gdm.storage.keys import key_of
from gdm.storage.objects import FORMAT_VERSION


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
    facts = {id_: Facts.of(entry) for id_, entry in learned.items()}
    comparison = Comparison.resolve(plan, list(facts.values()))
    used = [_trials_used(facts)] if plan.study.recordings else []
    attributes = plan.attributes | {
        "rank": comparison.rank or max(each.rank for each in facts.values()),
        "left_out": comparison.left_out,
        "absent": [id_ for id_ in stored if id_ not in learned],
        "failed": [id_ for id_ in plan.keys if id_ not in stored],
        "notes": plan.notes + comparison.notes(plan, facts) + used + trial_notes(stored),
    }
    # The records' checksums stand for the atoms' own bytes, which can differ between processors.
    settings = key_of(FORMAT_VERSION, attributes, labels, plan.axes, comparison.places)
    digest = hashlib.sha256(settings.encode())
    for id_, entry in [*learned.items(), *halves.items()]:
        digest.update(f"{id_}{entry.checksum}{entry.facts}".encode())
    dataset = f"{plan.name}-{digest.hexdigest()[:16]}.zarr"
    entries = list(learned.values())
    return Contents(plan, dataset, list(learned), entries, labels, halves, comparison, attributes)


def _trials_used(facts: dict[str, Facts]) -> str:
    counts = {id_: each.n_trials for id_, each in facts.items()}
    fewest, most = min(counts, key=counts.__getitem__), max(counts.values())
    start = f"from {counts[fewest]:,} (in {fewest}) to " if counts[fewest] < most else ""
    return f"Trials used: {sum(counts.values()):,}, {start}{most:,} a dictionary."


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
