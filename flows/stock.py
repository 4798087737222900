"""Taking stock: which parts of a plan the store holds whole, and which are missing or damaged."""

import json
from dataclasses import dataclass, field

from gdm.flows.contents import Contents, gather
from gdm.flows.findings import analysis_name
from gdm.flows.fits import Job
from gdm.flows.plan import Plan
from gdm.flows.variant import VariantPlan
from gdm.storage.cache import Cache
from gdm.storage.integrity import ALWAYS_READ_BYTES, damaged_objects
from gdm.storage.schema import ROOT


@dataclass
class Stock:
    plan: Plan
    cache: Cache
    verify: bool
    """Whether large objects are read and checked too, as small ones always are."""
    damaged: list[str] = field(default_factory=list)
    _whole: dict[str, bool] = field(default_factory=dict)

    def take(self) -> tuple[list[VariantPlan], list[Job]]:
        """Return the variants whose datasets must be made, and the fits that must be done."""
        unfinished = []
        for variant in self.plan.variants:
            stored = [self.cache.entries.get(key) for key in variant.all_keys]
            contents = gather(variant, self.cache) if all(stored) else None
            finished = contents and self.has_dataset(contents.dataset)
            size = sum(entry.size for entry in stored if entry)
            if self.verify or not finished or size <= ALWAYS_READ_BYTES:
                self.cache.verify(variant.all_keys)
            if not finished:
                unfinished.append(variant)
        return unfinished, self.plan.missing(self.cache)

    def has_dataset(self, dataset: str) -> bool:
        if dataset not in self._whole:
            objects, root = self.cache.objects, f"{dataset}/{ROOT}"
            finished = root in objects.list(dataset)
            damaged = damaged_objects(objects, dataset, self.verify) if finished else []
            # The root goes first, so that nobody opens the dataset while it is being mended.
            self.damaged += dict.fromkeys([root, *damaged]) if damaged else []
            self._whole[dataset] = finished and not damaged
        return self._whole[dataset]

    def analysis_of(self, contents: Contents) -> str | None:
        """Return the name of the dataset's analysis, if the study wants one."""
        study, scores = contents.plan.study, self.plan.inputs.scores
        if not study.analysis.enabled:
            return None
        return analysis_name(contents.dataset, study.analysis, scores, study.seed)

    def has_analysis(self, name: str) -> bool:
        if name not in self._whole:
            self._whole[name] = name in self.cache.objects.list("analysis") and self._parses(name)
        return self._whole[name]

    def repair(self) -> list[str]:
        """Delete the damaged objects found so far, so that they can be written again."""
        names = [*sorted(self.cache.damaged), *self.damaged]
        self.cache.delete_damaged()
        self.cache.objects.delete(self.damaged)
        self.damaged = []
        return names

    def _parses(self, name: str) -> bool:
        try:
            json.loads(self.cache.objects.read(name))
        except ValueError:
            self.damaged.append(name)
            return False
        return True
