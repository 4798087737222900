"""The plan: every variant of a study, and the fits that its store still lacks."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from gdm.errors import InputError
from gdm.flows.fits import Fit, Job, Source, learn_batch
from gdm.flows.inspection import Inspector
from gdm.flows.recording_plan import Cohort, find_cohorts, plan_recordings
from gdm.flows.sweep import Sweep
from gdm.flows.synthetic_plan import plan_synthetic
from gdm.flows.tasks import Task, Workers
from gdm.flows.variant import VariantPlan
from gdm.storage.cache import Cache
from gdm.storage.objects import Objects
from gdm.storage.runs import Failure

MAX_FITS = 2_000_000
# Each batch writes one pack, so this also keeps the number of files low.
MOST_BATCHES = 256
BATCHES_A_WORKER = 4

Scores = dict[str, dict[str, float]]


@dataclass(frozen=True)
class Inputs:
    """A study and the files that it names, found before the store is touched."""

    sweep: Sweep
    cohorts: list[Cohort]
    scores: Scores | None

    @classmethod
    def find(cls, sweep: Sweep) -> "Inputs":
        from gdm.tables import read_scores

        studies = [combination.study for combination in sweep.combinations]
        cohorts = find_cohorts(sweep.combinations) if sweep.study.recordings else []
        fits = sum(study.synthetic.repeats for study in studies if study.synthetic)
        fits += sum(len(cohort.sessions) for cohort in cohorts)
        if fits > MAX_FITS:
            raise InputError(f"The study needs {fits:,} fits or more; the limit is {MAX_FITS:,}.")
        subjects = sorted({session.subject for cohort in cohorts for session in cohort.sessions})
        analysis = sweep.study.analysis
        wanted = analysis.scores if analysis.enabled else None
        return cls(sweep, cohorts, read_scores(wanted, subjects) if wanted else None)

    @property
    def samples(self) -> list[str]:
        """One session's files, by which to check that workers can reach them."""
        sessions = (session for cohort in self.cohorts for session in cohort.sessions)
        return list(next((session.inputs for session in sessions if session.inputs), ()))


@dataclass(frozen=True)
class Plan:
    inputs: Inputs
    variants: list[VariantPlan]
    header_keys: set[str]

    @classmethod
    def make(
        cls, inputs: Inputs, cache: Cache, workers: Callable[[], Workers], remember: bool
    ) -> "Plan":
        """Resolve each variant's dictionaries. `workers` is called only if headers must be read."""
        if not inputs.cohorts:
            return cls(inputs, plan_synthetic(inputs.sweep.combinations), set())
        inspector = Inspector(cache, workers, remember)
        return cls(inputs, plan_recordings(inputs.cohorts, inspector), inspector.keys)

    def missing(self, cache: Cache) -> list[Job]:
        """Return the fits that the cache lacks, each once, grouped by their signals."""
        fits: dict[Source, list[Fit]] = defaultdict(list)
        seen = set(cache.entries)
        for source, job in (job for variant in self.variants for job in variant.jobs):
            for fit in job:
                if fit.key not in seen:
                    seen.add(fit.key)
                    fits[source].append(fit)
        return list(fits.items())


def learning_tasks(objects: Objects, jobs: Sequence[Job], workers: int) -> list[Task]:
    """Cut the jobs into batches of equal cost: a second or more, unless workers would idle."""
    total = sum(map(_seconds, jobs))
    count = max(BATCHES_A_WORKER * workers, min(MOST_BATCHES, math.ceil(total)))
    batches = defaultdict(list)
    done = 0.0
    for job in _split(jobs, max(10.0, total / count)):
        batches[int(count * done / total)].append(job)
        done += _seconds(job)
    return [
        Task(
            partial(learn_batch, objects, batch),
            stage="learn",
            seconds=sum(map(_seconds, batch)),
            if_killed=partial(_killed, batch),
        )
        for batch in batches.values()
    ]


def _split(jobs: Sequence[Job], seconds: float) -> Iterator[Job]:
    """Share out a long job, at the price of loading its signals more than once."""
    for source, fits in jobs:
        pieces = min(len(fits), math.ceil(_seconds((source, fits)) / seconds))
        yield from ((source, fits[piece::pieces]) for piece in range(pieces))


def _seconds(job: Job) -> float:
    return sum(fit.seconds for fit in job[1])


def _killed(batch: list[Job]) -> list[Failure]:
    reason = "Its batch killed several workers, most likely for lack of memory."
    return [Failure(what=fit.id, reason=reason) for _, fits in batch for fit in fits]
