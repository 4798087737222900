"""One way into every kind of cluster."""

import importlib
import threading
import time
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

import dask
from distributed import Client
from distributed.versions import VersionMismatchWarning

from gdm.errors import RunError
from gdm.flows.clusters.kinds import KINDS, Started
from gdm.flows.clusters.opening import open_whole
from gdm.flows.clusters.settings import Cluster
from gdm.flows.clusters.tuning import DASK_CONFIG
from gdm.flows.quiet import muted


@contextmanager
def connect(settings: Cluster, preload: Sequence[str] = ()) -> Iterator[Client]:
    """Start or join the cluster, and yield a client as soon as its scheduler is up.

    Local workers import the modules in `preload` once between them. Raises RunError if the
    cluster cannot be started, or is left without workers; pending futures are then cancelled.
    """
    kind = importlib.import_module(KINDS[settings.kind])
    with ExitStack() as stack:
        stack.enter_context(muted("distributed", "dask_jobqueue", "tornado", "asyncio", "kr8s"))
        stack.enter_context(dask.config.set(DASK_CONFIG))
        stack.enter_context(warnings.catch_warnings())
        warnings.filterwarnings("ignore", module="distributed|dask")
        warnings.filterwarnings("ignore", category=VersionMismatchWarning)
        started = stack.enter_context(kind.start(settings, preload))
        client = open_whole(stack, lambda: _client(started))
        stack.enter_context(_watched(client, started, settings))
        started.prepare(client)
        yield client


def _client(started: Started) -> Client:
    try:
        return Client(started.address, security=started.security, set_as_default=False)
    except (OSError, RuntimeError, TypeError) as error:
        raise RunError(
            f"Cannot connect to the scheduler at {started.address}: {error.__cause__ or error}. "
            "Check the address, and `tls_ca_file`, `tls_cert` and `tls_key` under [cluster]."
        ) from None


@contextmanager
def _watched(client: Client, started: Started, settings: Cluster) -> Iterator[None]:
    """Turn a cluster that would leave the run waiting for ever into an error."""
    finished = threading.Event()
    failures: list[Exception] = []

    def watch() -> None:
        try:
            _tend_until(finished, client, started, settings.wait_seconds or started.wait_seconds)
        except Exception as failure:
            failures.append(failure)
            client.close()

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    except Exception:
        if not failures and client.status == "running":
            raise
        raise (failures[0] if failures else _lost(started)) from None
    finally:
        finished.set()
        watcher.join(timeout=5)  # It may be waiting for a scheduler that has frozen.


def _tend_until(finished: threading.Event, client: Client, started: Started, limit: float) -> None:
    last_seen = time.monotonic()
    while not finished.wait(1):
        started.tend()
        try:
            if client.nthreads():
                last_seen = time.monotonic()
        except (OSError, RuntimeError, AttributeError):  # A closed client has no `scheduler`.
            raise _lost(started) from None
        if time.monotonic() - last_seen > limit:
            raise RunError(
                f"The cluster had no worker for {limit:g} s. Check that workers can start and "
                "reach the scheduler, or raise `wait_seconds` under [cluster]."
            )


def _lost(started: Started) -> RunError:
    return RunError(
        f"The connection to the scheduler at {started.address} was lost. "
        "Run the study again: finished work is kept."
    )
