"""The flow that a deployment runs, whether `gdm schedule` serves it or a work pool does."""

import os
import threading
from contextlib import suppress
from datetime import datetime

import psutil
from prefect import flow

from gdm.errors import InputError, RunError
from gdm.flows.runner import run
from gdm.flows.schedule import SERVER_PID


@flow(name="gdm-schedule")
def scheduled_study(
    study: str, store: str | None = None, workers: int | None = None, cluster: str | None = None
) -> None:
    """Compute what a study's store lacks. Fails if any recording does."""
    if SERVER_PID in os.environ:
        threading.Thread(target=_exit_with, args=[int(os.environ[SERVER_PID])], daemon=True).start()
    try:
        summary = run(study, store=store, workers=workers, cluster=cluster, quiet=True)
    except (InputError, RunError) as error:
        _say(f"The run failed. {error}")
        raise
    _say(str(summary))
    if summary.failures:
        raise RunError(str(summary))


def _say(text: str) -> None:
    print(f"{datetime.now():%Y-%m-%d %H:%M:%S}  {text}", flush=True)


def _exit_with(pid: int) -> None:
    with suppress(psutil.NoSuchProcess):
        psutil.Process(pid).wait()
    os._exit(1)
