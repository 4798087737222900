"""What a run did, or what a dry run would do."""

from dataclasses import dataclass, field

from rich.filesize import decimal

from gdm.flows.estimates import Estimate
from gdm.storage.runs import Failure

MOST_SHOWN = 12


@dataclass(frozen=True)
class Summary:
    """The outcome of `gdm.run`. Printing it gives the command's summary."""

    store: str
    status: str
    """One of "complete", "partial" (something failed) or, from a dry run, "planned"."""
    variants: int
    dictionaries: int
    learned: int
    """Dictionaries learned by this run, rather than found in the cache."""
    compared: int
    """Pairs of dictionaries measured by this run, rather than taken from an earlier one."""
    run: int | None = None
    unchanged: bool = False
    report: str | None = None
    seconds: float = 0.0
    estimate: Estimate | None = None
    failures: list[Failure] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def headline(self) -> str:
        size = f"{_count(self.dictionaries, 'dictionary')} in {_count(self.variants, 'variant')}"
        if self.estimate:
            return f"Plan: {size}."
        if self.unchanged:
            return f"Nothing to compute: run {self.run} ({self.status}) holds {size}."
        return f"Run {self.run} ({self.status}, {self.seconds:,.1f} s): {size}."

    def __str__(self) -> str:
        lines = [self.headline, *self._work()]
        lines += _some([f"Note: {note}" for note in self.notes])
        lines += _some([f"Failed: {failure.what}: {failure.reason}" for failure in self.failures])
        lines += [f"Store: {self.store}"] + ([f"Report: {self.report}"] if self.report else [])
        return "\n".join(lines)

    def _work(self) -> list[str]:
        learned, pairs = _count(self.learned, "dictionary"), _count(self.compared, "pair")
        cached = f"{max(0, self.dictionaries - self.learned):,} already stored"
        if not self.estimate:
            return [] if self.unchanged else [f"Learned {learned} ({cached}); compared {pairs}."]
        if not self.estimate.tasks:
            return ["Nothing to learn or compare."]
        return [
            f"To learn: {learned} ({cached}). To compare: {pairs}.",
            f"Needs about {_count(self.estimate.tasks, 'task')}, {decimal(self.estimate.memory)} "
            f"of memory a worker and {decimal(self.estimate.disk)} of disk.",
        ]


def _count(number: int, noun: str) -> str:
    plural = f"{noun[:-1]}ies" if noun.endswith("y") else f"{noun}s"
    return f"{number:,} {noun if number == 1 else plural}"


def _some(lines: list[str]) -> list[str]:
    rest = len(lines) - MOST_SHOWN
    return lines[:MOST_SHOWN] + ([f"... and {rest:,} more; see `gdm status`."] if rest > 0 else [])
