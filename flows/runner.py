"""`gdm.run`: from a study to its stored results."""

import os
import time
from collections.abc import Mapping
from contextlib import ExitStack
from tempfile import TemporaryDirectory
from typing import Any

from rich.console import Console

from gdm import locations
from gdm.errors import InputError, RunError
from gdm.flows.clusters.settings import Cluster
from gdm.flows.estimates import check_fits, check_learners, count_fits, estimate
from gdm.flows.plan import Inputs, Plan, learning_tasks
from gdm.flows.progress import Progress
from gdm.flows.services import Services
from gdm.flows.stages import Execution
from gdm.flows.stock import Stock
from gdm.flows.summary import Summary
from gdm.flows.sweep import StudySource, load_sweep
from gdm.flows.tasks import Serial, Workers
from gdm.storage.cache import Cache
from gdm.storage.leases import run_lease
from gdm.storage.objects import Objects, StoreLocation, create_store, store_exists


def run(
    study: StudySource,
    *,
    store: StoreLocation | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    dry_run: bool = False,
    verify: bool = False,
    data: Mapping[Any, Any] | None = None,
    quiet: bool = False,
) -> Summary:
    """Compute whatever a study's store lacks, print a summary and return it.

    `study` is a study file, or its tables as a dict. `store`, `workers` and `cluster` (a kind, or a
    scheduler's address) override it. `workers=0` does everything in this process, without Dask or
    Prefect. `dry_run` only plans. `verify` checks large stored objects too, and rebuilds damaged
    ones. `data` maps `(subject, session)` to MNE Epochs, or `(subject, session, label)` to arrays
    of trials, in place of files.

    A mistake in the study raises ValueError before any work, and a run that produces nothing raises
    `gdm.RunError`. If only some recordings fail, the summary's `failures` lists them.
    """
    with ExitStack() as stack:
        replaced: dict[str, Any] = (
            {"store": locations.resolve(os.fspath(store), ".")} if store else {}
        )
        if data is not None:
            from gdm.signals.memory import save_recordings

            folder = stack.enter_context(TemporaryDirectory(prefix="gdm-"))
            replaced["recordings"] = save_recordings(data, folder)
        sweep = load_sweep(study, **replaced)
        where = None if workers == 0 else sweep.study.cluster.override(cluster, workers)
        inputs = Inputs.find(sweep)
        if dry_run:
            summary = _plan_only(inputs, where or Cluster(workers=1), verify, stack)
        else:
            progress = stack.enter_context(Progress(Console(stderr=True, quiet=quiet)).shown())
            summary = _execute(inputs, where, verify, progress, stack)
    if summary.status == "failed":
        raise RunError(f"The run produced nothing.\n{summary}")
    if not quiet:
        print(summary)
    return summary


def _plan_only(inputs: Inputs, cluster: Cluster, verify: bool, stack: ExitStack) -> Summary:
    store = inputs.sweep.study.store
    objects = Objects(store if store_exists(store) else stack.enter_context(TemporaryDirectory()))
    cache = Cache(objects)
    plan = Plan.make(inputs, cache, Serial, remember=False)
    unfinished, jobs = Stock(plan, cache, verify).take()
    check_learners(unfinished, Serial())
    batches = len(learning_tasks(objects, jobs, cluster.max_workers))
    needs = estimate(unfinished, cache.entries, batches)
    check_fits(needs, store, cluster.worker_memory)
    notes = (note for variant in plan.variants for note in variant.file_notes + variant.notes)
    return Summary(
        store=store,
        status="planned",
        variants=len(plan.variants),
        dictionaries=sum(len(variant.keys) for variant in plan.variants),
        learned=count_fits(jobs),
        compared=needs.pairs,
        estimate=needs,
        failures=list(dict.fromkeys(f for variant in plan.variants for f in variant.failures)),
        notes=list(dict.fromkeys(notes)),
    )


def _execute(
    inputs: Inputs, cluster: Cluster | None, verify: bool, progress: Progress, stack: ExitStack
) -> Summary:
    started = time.monotonic()
    objects = create_store(inputs.sweep.study.store)
    lease = stack.enter_context(run_lease(objects))
    services = cluster and Services(stack, inputs, cluster, progress)

    def workers() -> Workers:
        return services.workers if services else Serial(progress)

    cache = Cache(objects)
    stock = Stock(Plan.make(inputs, cache, workers, remember=True), cache, verify)
    unfinished, jobs = stock.take()
    if unfinished:
        memory = cluster.worker_memory if cluster else None
        check_fits(estimate(unfinished, cache.entries, 0), objects.location, memory)
        check_learners(unfinished, workers())
    execution = Execution(stock, jobs, lease)
    has_work = execution.has_work()
    unchanged = not has_work and execution.same_as_current()

    def summarise() -> Summary:
        return _summarise(execution, unchanged, time.monotonic() - started)

    if unchanged:
        return summarise()
    steps = execution.begin(workers() if has_work else Serial())
    try:
        if services and has_work:
            services.conduct(steps, summarise)
        else:
            for step in steps:
                step.wait()
    except (InputError, RunError) as error:
        execution.abandon(error)
        raise
    return summarise()


def _summarise(execution: Execution, unchanged: bool, seconds: float) -> Summary:
    record, objects = execution.run, execution.objects
    repaired = [f"{name} was damaged and has been replaced." for name in execution.repaired]
    return Summary(
        store=objects.location,
        status=record.status,
        variants=len(record.outputs),
        dictionaries=sum(output.n_dictionaries for output in record.outputs),
        learned=execution.n_learned,
        compared=execution.pairs,
        run=record.number,
        unchanged=unchanged,
        report=objects.url(record.report) if record.report else None,
        seconds=seconds,
        failures=record.failures,
        notes=record.notes + repaired,
    )
