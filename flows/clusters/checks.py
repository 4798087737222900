"""Finding out, before any work starts, whether the workers can do it."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile

from distributed import Client

import gdm
from gdm import locations
from gdm.errors import RunError

SAMPLED_INPUTS = 20
SHOWN_PROBLEMS = 5
SECONDS_TO_REACH = 60


def check_workers(client: Client, store: str, inputs: list[str]) -> None:
    """Wait for a worker, then check all that are there. The store must exist by now.

    Raises RunError for a worker with another version of gdm, or one that cannot read the inputs
    or reach the store.
    """
    client.submit(os.getpid, pure=False).result()  # Also asks an adaptive cluster for a worker.
    sample = inputs[:: max(1, len(inputs) // SAMPLED_INPUTS)]
    # A file that the driver cannot read either is no fault of the workers, and fails on its own.
    readable = [name for name in sample if locations.is_remote(name) or os.access(name, os.R_OK)]
    with _token_in(store) as token:
        answers = client.run(_probe(), gdm.__version__, token, readable, on_error="return")
    # An exception means that the worker has just died, and the scheduler will do without it.
    problems = [
        f"  {who} {what}" for who, what in answers.items() if what and isinstance(what, str)
    ]
    if problems:
        raise RunError(
            f"{len(problems)} of {len(answers)} workers cannot run this study:\n"
            + "\n".join(problems[:SHOWN_PROBLEMS])
        )


@contextmanager
def _token_in(store: str) -> Iterator[str]:
    """Yield a bucket as it is, or a new file in a folder: a node's own /scratch must not pass."""
    if locations.is_remote(store):
        yield store
        return
    with NamedTemporaryFile(dir=store, prefix=".probe-") as file:
        yield file.name


def _probe() -> Callable[[str, str, list[str]], str | None]:
    # A nested function is pickled by value, so it runs where gdm is old or absent.
    def probe(version: str, token: str, inputs: list[str]) -> str | None:
        try:
            import gdm as installed
        except ImportError:
            return f"has no gdm. Install version {version} there."
        if installed.__version__ != version:
            return f"has gdm {installed.__version__}, and this is {version}. Install the same."
        from gdm.flows.clusters.checks import access_problem

        return access_problem(token, inputs)

    return probe


def access_problem(token: str, inputs: list[str]) -> str | None:
    """On a worker, say what it cannot reach."""
    advice = "Use a folder that all machines share, or object storage."
    try:
        if locations.is_remote(token):
            locations.check_reachable(token, SECONDS_TO_REACH)
        elif not (Path(token).exists() and os.access(Path(token).parent, os.W_OK)):
            return f"cannot write to the store {Path(token).parent}. {advice}"
        for location in inputs:
            if locations.is_remote(location):
                locations.check_reachable(location, SECONDS_TO_REACH)
            elif not os.access(location, os.R_OK):
                return f"cannot read {location}. {advice}"
    except RunError as error:
        return f"reports: {error}"
    return None
