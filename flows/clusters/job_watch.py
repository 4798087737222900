"""Noticing jobs that have left the queue: cancelled, out of time, or broken from the start."""

import getpass
import re
import subprocess
import time
from pathlib import Path
from typing import Any, NamedTuple

from gdm.errors import RunError
from gdm.flows.companion import last_lines

MAX_BARREN_JOBS = 3
MIN_PAUSE, MAX_PAUSE = 2, 60


class Refusal(NamedTuple):
    """Why and when the queue turned a job away."""

    reason: str
    when: float


class JobWatch:
    """Drops ended jobs from a cluster's plan, so that adaptive scaling submits new ones."""

    def __init__(self, cluster: Any, list_command: list[str], logs: Path) -> None:
        self._cluster, self._logs = cluster, logs
        self._list_command = [*list_command, getpass.getuser()]
        self._missing: set[str] = set()
        self._worked: set[str] = set()
        self._barren = 0  # Jobs in a row that ended without a worker ever joining.
        self._changed = self._asked = time.monotonic()

    def tend(self) -> None:
        planned = dict(self._cluster.workers)
        jobs = {name: job.job_id for name, job in planned.items() if not job.refusal}
        for name in planned.keys() - jobs:
            self._handle_refusal(name, planned[name].refusal, others=bool(jobs or self._worked))
        joined = self._cluster.sync(self._joined_jobs)
        if joined - self._worked:
            self._barren = 0
        self._worked |= joined
        missing = jobs.keys() - joined
        if missing != self._missing:
            self._missing, self._changed = missing, time.monotonic()
        if missing and self._due() and (queued := self._queued()) is not None:
            for name in missing:
                if jobs[name] not in queued:
                    self._drop(name, alone=not joined)

    def _handle_refusal(self, name: str, refusal: Refusal, others: bool) -> None:
        if not others:
            raise RunError(f"The queue refused a job. Check [cluster].\n{refusal.reason}")
        # As other jobs were accepted, this is a limit on their number, or a passing fault.
        if time.monotonic() - refusal.when > MAX_PAUSE:
            self._cluster.sync(self._cluster.scale_down, [name])

    async def _joined_jobs(self) -> set[str]:
        # A job is named gdm-3, and its workers gdm-3 or gdm-3-0, gdm-3-1 and so on.
        workers = self._cluster.scheduler.workers.values()
        return {"-".join(str(worker.name).split("-")[:2]) for worker in workers}

    def _due(self) -> bool:
        """Ask the queue, which everybody shares, less and less often while nothing changes."""
        now = time.monotonic()
        return now - self._asked >= min(max(self._asked - self._changed, MIN_PAUSE), MAX_PAUSE)

    def _queued(self) -> set[str] | None:
        """Return the ids of the user's jobs, or None if the queue does not answer."""
        self._asked = time.monotonic()
        try:
            listing = subprocess.run(
                self._list_command, capture_output=True, text=True, timeout=30, check=True
            )
        except (OSError, subprocess.SubprocessError):
            return None
        return set(re.findall(r"^\s*(\d+)", listing.stdout, re.MULTILINE))

    def _drop(self, name: str, alone: bool) -> None:
        self._barren += name not in self._worked
        if alone and self._barren >= MAX_BARREN_JOBS:
            log = self._logs / f"{name}.log"
            evidence = (
                f"The last one's log ends:\n{last_lines(log)}"
                if log.exists()
                else f"They left no log: can the nodes see {self._logs.parent} (`shared_folder`)?"
            )
            raise RunError(f"{self._barren} jobs ended before a worker joined. {evidence}")
        self._cluster.sync(self._cluster.scale_down, [name])
