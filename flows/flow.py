"""The Prefect flow of a study. It only awaits the stages, and shows them in Prefect's UI."""

import contextvars
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import httpx
from prefect import flow, task
from prefect.artifacts import (
    create_markdown_artifact,
    create_progress_artifact,
    update_progress_artifact,
)
from prefect.cache_policies import NONE
from prefect.states import Completed, Failed, State

from gdm.flows.progress import Progress
from gdm.flows.stages import Step
from gdm.flows.summary import Summary

SECONDS_BETWEEN_UPDATES = 5


def run_flow(
    name: str, steps: Iterator[Step], progress: Progress, summarise: Callable[[], Summary]
) -> None:
    """Await each step as a Prefect task, within one flow run."""
    errors: list[BaseException] = []

    @flow(name="gdm-study", flow_run_name=_literal(name), persist_result=False)
    def study() -> State:
        try:
            for step in steps:
                _await_as_task(step, progress)
        except Exception as error:
            errors.append(error)
            raise
        summary = summarise()
        lines = "".join(f"    {line}\n" for line in str(summary).splitlines())
        create_markdown_artifact(lines, key="gdm-summary")  # Indented, users' text stays text.
        return (Failed if summary.failures else Completed)(message=summary.headline)

    study(return_state=True)
    if errors:
        raise errors[0]


def _await_as_task(step: Step, progress: Progress) -> None:
    title = _literal(f"{step.stage} {step.variant}".strip())

    @task(name=step.stage, task_run_name=title, cache_policy=NONE, persist_result=False)
    def stage() -> None:
        with _progress_shown(progress, step.stage):
            step.wait()

    stage()


def _literal(text: str) -> str:
    """Prefect formats run names."""
    return text.replace("{", "{{").replace("}", "}}")


@contextmanager
def _progress_shown(progress: Progress, stage: str) -> Iterator[None]:
    """Keep a progress artifact up to date, once a stage has lasted long enough to need one."""
    finished = threading.Event()

    def update() -> None:
        if finished.wait(SECONDS_BETWEEN_UPDATES):
            return
        with suppress(httpx.HTTPError):  # The work goes on, whether or not it is shown.
            artifact: Any = create_progress_artifact(progress.percent(stage), description=stage)
            while not finished.wait(SECONDS_BETWEEN_UPDATES):
                update_progress_artifact(artifact, progress.percent(stage))
            update_progress_artifact(artifact, progress.percent(stage))

    thread = threading.Thread(target=contextvars.copy_context().run, args=(update,), daemon=True)
    thread.start()
    try:
        yield
    finally:
        finished.set()
    thread.join()
