"""Units of work, and the plain way to do them: here, one after another."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol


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

    def start(self, *groups: Sequence[Task]) -> list[Pending]:
        results: dict[Task, Any] = {}

        def result(task: Task) -> Any:
            if task not in results:
                results[task] = task.call(*map(result, task.needs))
            return results[task]

        def pending(group: Sequence[Task]) -> Pending:
            return lambda: [result(task) for task in group]

        return [pending(group) for group in groups]
