"""Workers in the jobs of a Slurm, PBS, SGE or LSF queue, as many as the waiting tasks need."""

import math
import os
import shlex
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import dask
from distributed import Adaptive, Security, Status

from gdm.errors import InputError, RunError
from gdm.flows.clusters import tuning
from gdm.flows.clusters.janitor import janitor
from gdm.flows.clusters.job_watch import JobWatch, Refusal
from gdm.flows.clusters.kinds import Started
from gdm.flows.clusters.opening import open_whole
from gdm.flows.clusters.settings import Cluster

try:
    from dask_jobqueue import JobQueueCluster, lsf, pbs, sge, slurm
except ImportError:
    raise InputError('Job queues need an extra: in gdm\'s folder, pip install ".[hpc]"') from None

# For each queue system: its kind of job, and the command that lists a user's jobs.
SYSTEMS: dict[str, tuple[Any, list[str]]] = {
    "slurm": (slurm.SLURMJob, ["squeue", "--noheader", "--all", "--format=%i", "--user"]),
    "pbs": (pbs.PBSJob, ["qstat", "-u"]),
    "sge": (sge.SGEJob, ["qstat", "-u"]),
    "lsf": (lsf.LSFJob, ["bjobs", "-u"]),
}
IDLE_SECONDS = 60
QUEUE_SECONDS = 24 * 3600


@contextmanager
def start(settings: Cluster, preload: Sequence[str]) -> Iterator[Started]:
    job_class, list_command = SYSTEMS[settings.kind]
    if not shutil.which(job_class.submit_command):
        raise RunError(
            f"There is no `{job_class.submit_command}` command here. "
            "Run this on the cluster's login node, or pass --cluster local."
        )
    security = Security.temporary()
    with ExitStack() as stack:
        if_killed = stack.enter_context(janitor())
        folder = stack.enter_context(_private_folder(settings.shared_folder))
        if_killed(["rm", "-rf", "--", str(folder)])
        config = folder / "dask.yaml"
        config.touch(mode=0o600)
        config.write_text(tuning.config_file(security))
        stack.enter_context(dask.config.set(tuning.secure_config(security)))
        # JobWatch replaces lost jobs. Dask's own way misses those with several workers.
        stack.enter_context(dask.config.set({"distributed.deploy.lost-worker-timeout": "1000d"}))
        job_class = accountable(job_class, folder, if_killed)
        cluster = open_whole(stack, lambda: _cluster(settings, job_class, config))
        _adapt(cluster, settings)
        watch = JobWatch(cluster, list_command, folder)
        yield Started(cluster.scheduler_address, security, watch.tend, wait_seconds=QUEUE_SECONDS)


def job_options(settings: Cluster, config: Path) -> dict[str, Any]:
    """Return dask-jobqueue's arguments for one job. It quotes nothing, so that is done here."""
    size = _workers_per_job(settings)
    variables = tuning.ONE_THREAD | {"DASK_CONFIG": str(config)}
    exports = [f"export {name}={shlex.quote(value)}" for name, value in variables.items()]
    in_minutes = settings.kind == "lsf"
    return {
        "job_name": "gdm-worker",
        "cores": size,
        "processes": size,
        "memory": str(size * (settings.worker_memory or 0)),
        "queue": settings.queue,
        "account" if settings.kind in ("slurm", "pbs") else "project": settings.account,
        "walltime": settings.walltime.rsplit(":", 1)[0] if in_minutes else settings.walltime,
        "job_extra_directives": ["-o /dev/null", "-e /dev/null", *settings.directives],
        "job_script_prologue": [*settings.prologue, *exports],
        "python": f"{shlex.quote(sys.executable)} -P",
        "worker_extra_args": tuning.NO_DASHBOARD_ARGUMENTS,
        "interface": settings.interface,
        "protocol": "tls",
    }


def accountable(job_class: Any, folder: Path, if_killed: Callable[[list[str]], None]) -> type:
    """Return a kind of job that logs to NAME.log, keeps a refusal and is known to the janitor."""

    class Job(job_class):
        refusal: Refusal | None = None

        def __init__(self, *args: Any, name: str, job_script_prologue: list, **more: Any) -> None:
            redirect = f"exec >{shlex.quote(str(folder / f'{name}.log'))} 2>&1"
            prologue = [redirect, *job_script_prologue]
            super().__init__(*args, name=name, job_script_prologue=prologue, **more)

        async def start(self) -> None:
            try:
                await super().start()
                if_killed([self.cancel_command, self.job_id])
            except (RuntimeError, ValueError) as error:
                self.refusal = Refusal(
                    str(error).rpartition("stderr:")[2].strip(), time.monotonic()
                )
                self.status = Status.running  # Or Dask would submit it again at every turn.

        async def close(self) -> None:
            await super().close()
            self.status = Status.closed

    return Job


def _workers_per_job(settings: Cluster) -> int:
    return min(settings.workers_per_job, settings.max_workers)


@contextmanager
def _private_folder(parent: str | None) -> Iterator[Path]:
    parent = parent or str(Path.home())
    if not (Path(parent).is_dir() and os.access(parent, os.W_OK)):
        raise InputError(
            f"Cannot write the run's keys to {parent}. "
            "Set `shared_folder` under [cluster] to a folder that all nodes see."
        )
    with tempfile.TemporaryDirectory(
        prefix=".gdm-", dir=parent, ignore_cleanup_errors=True
    ) as name:
        yield Path(name)


def _cluster(settings: Cluster, job_class: Any, config: Path) -> JobQueueCluster:
    try:
        return JobQueueCluster(
            job_cls=job_class,
            name="gdm",
            scheduler_options=tuning.NO_DASHBOARD,
            **job_options(settings, config),
        )
    except RuntimeError as error:
        raise RunError(f"Cannot start the scheduler: {error}") from None


def _adapt(cluster: JobQueueCluster, settings: Cluster) -> None:
    size = _workers_per_job(settings)

    class WholeJobs(Adaptive):
        async def target(self) -> int:
            # Part of a job too many would cancel a waiting job, only to queue it again.
            return size * math.ceil(await super().target() / size)

    cluster.adapt(
        Adaptive=WholeJobs,
        minimum=size,
        maximum=settings.max_workers // size * size,
        target_duration="100ms",  # A worker for each task: they are already batched.
        interval="1s",
        wait_count=IDLE_SECONDS,
        worker_key=_job_of if size > 1 else None,
    )


def _job_of(worker: Any) -> str:
    return worker.name.rsplit("-", 1)[0]
