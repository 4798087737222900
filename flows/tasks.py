"""Units of work, and the plain way to do them: here, one after another."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, Protocol

from gdm.compiled import on_compile
from gdm.flows.progress import Progress


@dataclass(frozen=True, eq=False)
class Task:
    """A call that any worker can make. It is passed the results of the tasks that it needs."""

    call: Callable[..., Any]
    needs: Sequence["Task"] = ()
    stage: str = ""
    seconds: float = 0.1
    """A rough cost, by which progress is measured."""
    if_killed: Callable[[], Any] | None = None
    """Gives the result if the task keeps killing its workers. Without it the run fails."""


Pending = Callable[[], list[Any]]


class Workers(Protocol):
    @property
    def count(self) -> int: ...

    def start(self, *groups: Sequence[Task]) -> list[Pending]:
        """Start the tasks and all they need. For each group, return a wait for its results."""


class Serial:
    """Workers without a cluster."""

    count = 1

    def __init__(self, progress: Progress | None = None) -> None:
        self._progress = progress

    def start(self, *groups: Sequence[Task]) -> list[Pending]:
        calls: dict[Task, Callable[[], Any]] = {}
        return [partial(_call_all, [self._defer(t, calls) for t in group]) for group in groups]

    def _defer(self, task: Task, calls: dict[Task, Callable[[], Any]]) -> Callable[[], Any]:
        if task not in calls:
            needs = [self._defer(need, calls) for need in task.needs]
            advance = self._progress and self._progress.expect(task.stage, task.seconds)

            @cache
            def call() -> Any:
                with on_compile(self._progress.compiling) if self._progress else nullcontext():
                    result = task.call(*_call_all(needs))
                if advance:
                    advance()
                return result

            calls[task] = call
        return calls[task]


def _call_all(calls: list[Callable[[], Any]]) -> list[Any]:
    return [call() for call in calls]
