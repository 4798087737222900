"""Numbered records of runs: one written at the start, one at the end."""

import re
from datetime import UTC, datetime
from typing import Any, Literal

from pydantic import BaseModel, Field, ValidationError

from gdm.errors import InputError
from gdm.storage import leases
from gdm.storage.objects import FORMAT_VERSION, DamagedStoreError, Objects, check_format

RUN_NAME = re.compile(r"runs/(?P<number>\d+)(?P<start>\.start)?\.json")


class Failure(BaseModel, frozen=True):
    what: str
    reason: str


class Output(BaseModel):
    """What a run made of one variant."""

    name: str
    where: dict[str, Any]
    dataset: str
    analysis: str | None = None
    n_dictionaries: int
    comparisons: dict[str, tuple[int, int]] = {}
    """Where each distance matrix is, by the key under which later runs look for it."""


class _Versioned(BaseModel):
    format_version: int


def timestamp() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


class Run(BaseModel, ser_json_inf_nan="strings"):
    format_version: int = FORMAT_VERSION
    number: int = 0
    status: Literal["running", "interrupted", "complete", "partial", "failed"] = "running"
    started: str = Field(default_factory=timestamp)
    finished: str | None = None
    lease: str = ""
    study: dict[str, Any] = {}
    versions: dict[str, str] = {}
    outputs: list[Output] = []
    packs: list[str] = []
    report: str | None = None
    failures: list[Failure] = []
    notes: list[str] = []

    @property
    def has_results(self) -> bool:
        return self.status in ("complete", "partial")

    @property
    def outcome(self) -> str:
        """Equal for two runs that differ only in when they ran."""
        return self.model_dump_json(include={"outputs", "failures", "notes", "packs"})


def start_run(objects: Objects, run: Run) -> Run:
    """Claim the next free number."""
    number = max(_latest_records(objects), default=0) + 1
    run = run.model_copy(update={"number": number, "status": "running"})
    while True:
        name = f"runs/{run.number:06d}.start.json"
        # A write that was cut off and repeated finds its own record there.
        if objects.create(name, _encode(run)) or objects.read(name) == _encode(run):
            return run
        run.number += 1


def finish_run(objects: Objects, run: Run) -> None:
    objects.create(f"runs/{run.number:06d}.json", _encode(run))


def read_runs(objects: Objects) -> list[Run]:
    """Return every run, oldest first."""
    runs = [_read(objects, name) for name in _latest_records(objects).values()]
    live = leases.holders(objects)
    for run in runs:
        if run.status == "running" and run.lease not in live:
            run.status = "interrupted"
    return runs


def recent_runs(objects: Objects, count: int) -> list[Run]:
    """Return up to `count` runs that have results, newest first."""
    runs: list[Run] = []
    for name in reversed(_latest_records(objects).values()):
        if len(runs) == count:
            break
        if (run := _read(objects, name)).has_results:
            runs.append(run)
    return runs


def choose_run(objects: Objects, number: int | None) -> Run:
    """Return the run of that number, or else the current one."""
    if number is None:
        if current := recent_runs(objects, 1):
            return current[0]
        raise InputError(f"The store {objects.location} has no finished run.")
    records = _latest_records(objects)
    if number not in records:
        known = ", ".join(map(str, records)) or "none"
        raise InputError(f"The store {objects.location} has no run {number}. It has: {known}.")
    run = _read(objects, records[number])
    if not run.has_results:
        raise InputError(f"Run {number} of {objects.location} has no results.")
    return run


def _latest_records(objects: Objects) -> dict[int, str]:
    records: dict[int, str] = {}
    for match in filter(None, map(RUN_NAME.fullmatch, objects.list("runs"))):
        if not match["start"] or int(match["number"]) not in records:
            records[int(match["number"])] = match[0]
    return dict(sorted(records.items()))


def _encode(run: Run) -> bytes:
    return run.model_dump_json(indent=1).encode()


def _read(objects: Objects, name: str) -> Run:
    content = objects.read(name)
    try:
        check_format(_Versioned.model_validate_json(content).format_version, objects.url(name))
        return Run.model_validate_json(content)
    except ValidationError as error:
        raise DamagedStoreError(
            f"The run record {objects.url(name)} is damaged. Delete it and run the study again."
        ) from error
