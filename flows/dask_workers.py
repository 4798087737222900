"""Tasks as plain Dask futures."""

import itertools
import pickle
import uuid
from collections.abc import Sequence
from functools import partial
from typing import Any

from distributed import Client, Future, KilledWorker, get_worker

import gdm
from gdm.compiled import on_compile
from gdm.errors import RunError
from gdm.flows.progress import Progress
from gdm.flows.tasks import Pending, Task


class DaskWorkers:
    def __init__(self, client: Client, count: int, progress: Progress) -> None:
        self.count = count
        self._client = client
        self._progress = progress
        self._name = f"gdm-{uuid.uuid4().hex}"
        self._numbers = itertools.count()
        client.subscribe_topic(self._name, lambda _event: progress.compiling())

    def start(self, *groups: Sequence[Task]) -> list[Pending]:
        futures: dict[Task, Future] = {}
        # Only the groups' own futures outlive this call, so Dask frees a tile once it is written.
        return [
            partial(_results, {task: self._submit(task, futures) for task in group})
            for group in groups
        ]

    def _submit(self, task: Task, futures: dict[Task, Future]) -> Future:
        if task not in futures:
            needs = [self._submit(need, futures) for need in task.needs]
            number = next(self._numbers)
            future = self._client.submit(
                # As bytes, or the scheduler would rebuild every fit and entry in its own memory.
                partial(_call, gdm.__version__, self._name, pickle.dumps(task.call)),
                *needs,
                key=(f"{task.stage}-{self._name}", number),
                priority=-number,
            )
            advance = self._progress.expect(task.stage, task.seconds)
            future.add_done_callback(lambda _future: advance())
            futures[task] = future
        return futures[task]


def _call(version: str, topic: str, call: bytes, *needs: Any) -> Any:
    if version != gdm.__version__:  # It joined after the workers were checked.
        raise RunError(f"A worker has gdm {gdm.__version__}, and the driver has {version}.")
    with on_compile(partial(get_worker().log_event, topic, "compiling")):
        return pickle.loads(call)(*needs)


def _results(futures: dict[Task, Future]) -> list[Any]:
    return [_result(task, future) for task, future in futures.items()]


def _result(task: Task, future: Future) -> Any:
    try:
        return future.result()
    except KilledWorker:
        if task.if_killed:
            return task.if_killed()
        raise RunError(
            f"A task of the {task.stage} stage killed several workers, most likely for lack of "
            "memory. Raise `memory` or lower `workers` under [cluster]; finished work is kept."
        ) from None
