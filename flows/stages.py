"""A run as a sequence of stages. Nothing here knows Prefect or Dask."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, partial
from typing import Any, NamedTuple

from gdm.errors import RunError
from gdm.flows.compare import Matrices, distance_array
from gdm.flows.contents import Contents, gather, trial_notes
from gdm.flows.findings import write_analysis, write_report
from gdm.flows.fits import Facts, Job
from gdm.flows.plan import learning_tasks
from gdm.flows.publish import publish_task
from gdm.flows.reuse import History
from gdm.flows.stock import Stock
from gdm.flows.tasks import Task, Workers
from gdm.flows.versions import versions
from gdm.messages import listing
from gdm.storage.runs import Failure, Output, Run, finish_run, recent_runs, start_run, timestamp
from gdm.storage.writing import DatasetWriter


class Step(NamedTuple):
    """One stage of one variant, or of all. Its work is under way, and `wait` sees it finished."""

    stage: str
    variant: str
    wait: Callable[[], Any]


class Execution:
    """Does what the stock lacks, and keeps the run's record."""

    def __init__(self, stock: Stock, jobs: Sequence[Job], lease: str) -> None:
        self.stock = stock
        self.objects = stock.cache.objects
        self.jobs = jobs
        self.pairs = 0
        self.repaired = stock.repair()
        failures = (failure for variant in stock.plan.variants for failure in variant.failures)
        self.run = Run(lease=lease, study=stock.plan.inputs.sweep.recorded, versions=versions())
        self._fail(list(failures))

    @cached_property
    def contents(self) -> list[Contents]:
        """The variants that have dictionaries. Not to be asked for while learning goes on."""
        gathered = (gather(variant, self.stock.cache) for variant in self.stock.plan.variants)
        return list(filter(None, gathered))

    @property
    def n_learned(self) -> int:
        fits = (fit for _, fits in self.jobs for fit in fits if not fit.halves)
        entries = filter(None, (self.stock.cache.entries.get(fit.key) for fit in fits))
        return sum(Facts.of(entry).n_atoms > 0 for entry in entries)

    def has_work(self) -> bool:
        return bool(self.jobs) or not all(map(self._is_stored, self.contents))

    def same_as_current(self) -> bool:
        """If the current run already says all that this one would, adopt it."""
        self._describe()
        for current in recent_runs(self.objects, 1):
            reported = current.report in self.objects.list("reports") or not self._wants_report()
            if reported and current.outcome == self.run.outcome:
                self.run = current
                return True
        return False

    def begin(self, workers: Workers) -> Iterator[Step]:
        """Claim a run number and start learning at once. The steps must be awaited in order."""
        self.run = start_run(self.objects, self.run)
        [learning] = workers.start(learning_tasks(self.objects, self.jobs, workers.count))
        return self._steps(workers, learning)

    def abandon(self, error: Exception) -> None:
        """Record why the run stopped, if the store can still be written."""
        self.run.failures.append(Failure(what="run", reason=str(error)))
        self.run.status, self.run.finished, self.run.outputs = "failed", timestamp(), []
        with suppress(RunError):
            finish_run(self.objects, self.run)

    def _steps(self, workers: Workers, learning: Callable[[], list[Any]]) -> Iterator[Step]:
        yield Step("learn", "", lambda: self._fail([f for batch in learning() for f in batch]))
        self.stock.cache.refresh()
        # All variants are started before any is awaited, so that they share the cluster.
        yield from [step for c in self.contents for step in self._start_variant(c, workers)]
        self._describe()
        self.run.finished = timestamp()
        if self.run.outputs and self._wants_report():
            yield Step("report", "", partial(self._report, workers))
        finish_run(self.objects, self.run)

    def _start_variant(self, contents: Contents, workers: Workers) -> list[Step]:
        stored = self._is_stored(contents)
        self.repaired += self.stock.repair()
        if stored:
            return []
        stages: dict[str, list[Task]] = {}
        if not self.stock.has_dataset(contents.dataset):
            stages["compare"] = self._compare_tasks(contents)
            stages["publish"] = [publish_task(self.objects, contents, stages["compare"])]
        if (name := self.stock.analysis_of(contents)) and not self.stock.has_analysis(name):
            study, scores = contents.plan.study, self.stock.plan.inputs.scores
            arguments = (self.objects, contents.dataset, study.analysis, scores, study.seed)
            after = stages.get("publish", ())
            stages["analyse"] = [Task(partial(write_analysis, *arguments), after, "analyse")]
        pending = zip(stages, workers.start(*stages.values()), strict=True)
        return [Step(s, contents.plan.name, partial(self._collect, wait)) for s, wait in pending]

    def _compare_tasks(self, contents: Contents) -> list[Task]:
        writer = DatasetWriter(self.objects, contents.dataset)
        present = self.objects.list(contents.dataset)
        tasks: list[Task] = []
        most_pairs = 0
        for earlier, planes in self._history.sources(contents).items():
            group = Matrices(writer, distance_array(contents), contents.comparison, planes, earlier)
            shards, pairs = group.tasks(contents, present)
            tasks, most_pairs = tasks + shards, max(most_pairs, pairs)
        self.pairs += most_pairs
        return tasks

    def _report(self, workers: Workers) -> None:
        self.run.report = f"reports/run-{self.run.number:06d}.html"
        task = Task(partial(write_report, self.objects, self.run), (), "report")
        if self._collect(*workers.start([task])):
            self.run.report, self.run.status = None, "partial"

    def _describe(self) -> None:
        """Fill in the run's record from what the store now holds."""
        plan, entries = self.stock.plan, self.stock.cache.entries
        keys = [*plan.header_keys, *(key for v in plan.variants for key in v.all_keys)]
        self.run.packs = sorted({entries[key].pack for key in keys if key in entries})
        analyses = self.objects.list("analysis")
        self.run.outputs = [
            Output(
                name=contents.plan.name,
                where=contents.plan.where,
                dataset=contents.dataset,
                analysis=name if (name := self.stock.analysis_of(contents)) in analyses else None,
                n_dictionaries=len(contents.ids),
                comparisons=contents.comparison.places,
            )
            for contents in self.contents
        ]
        made = [contents.plan for contents in self.contents]
        for variant in (variant for variant in plan.variants if variant not in made):
            stored = {id_: entries[key] for id_, key in variant.keys.items() if key in entries}
            if stored:  # Otherwise every fit failed, and that is on record.
                self._fail([Failure(what=variant.name, reason=" ".join(trial_notes(stored)))])
        notes = [note for variant in plan.variants for note in variant.file_notes]
        notes += [note for contents in self.contents for note in contents.attributes["notes"]]
        self.run.notes = list(dict.fromkeys(notes))
        self.run.status = "partial" if self.run.failures else "complete"
        if not self.run.outputs:
            self.run.status = "failed"

    @cached_property
    def _history(self) -> History:
        return History(self.objects, self.stock.verify)

    def _is_stored(self, contents: Contents) -> bool:
        name = self.stock.analysis_of(contents)
        analysed = name is None or self.stock.has_analysis(name)
        return self.stock.has_dataset(contents.dataset) and analysed

    def _wants_report(self) -> bool:
        analysis = self.stock.plan.inputs.sweep.study.analysis
        return analysis.enabled and analysis.report

    def _collect(self, wait: Callable[[], list[Any]]) -> list[Failure]:
        failures = [result for result in wait() if isinstance(result, Failure)]
        self._fail(failures)
        return failures

    def _fail(self, failures: list[Failure]) -> None:
        """Record failures, with one entry for all that share a reason."""
        by_reason: dict[str, dict[str, None]] = defaultdict(dict)
        for failure in failures:
            by_reason[failure.reason][failure.what] = None
        new = [Failure(what=listing(list(what)), reason=why) for why, what in by_reason.items()]
        self.run.failures = list(dict.fromkeys([*self.run.failures, *new]))
