"""Expiring leases, which keep pruning and running apart.

Each side takes its lease first and then looks for the other's, so they cannot both go ahead.
Ages come from the store's own time stamps, so the machines' clocks need not agree.
"""

import itertools
import re
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta

from gdm.errors import RunError
from gdm.storage.objects import Objects

LEASE_NAME = re.compile(r"leases/(?P<holder>(run|prune)-[0-9a-f]{32})\.\d+")
RENEWAL = timedelta(minutes=1)
LIFETIME = timedelta(minutes=10)


@contextmanager
def run_lease(objects: Objects) -> Iterator[str]:
    """Hold a run's lease, once any pruning has ended. Yields the holder's id."""
    with lease(objects, "run") as holder:
        while any(other.startswith("prune") for other in holders(objects, holder)):
            time.sleep(1)
        yield holder


@contextmanager
def lease(objects: Objects, purpose: str) -> Iterator[str]:
    """Hold a lease and renew it in the background. Yields the holder's id."""
    holder = f"{purpose}-{uuid.uuid4().hex}"
    names = (f"leases/{holder}.{count}" for count in itertools.count())
    held = [next(names)]
    objects.create(held[0], holder.encode())
    released = threading.Event()

    def renew() -> None:
        while not released.wait(RENEWAL.total_seconds()):
            with suppress(RunError):  # The lease outlasts a short outage of the store.
                held.append(next(names))
                objects.create(held[-1], holder.encode())
                objects.delete(held[:-1])
                del held[:-1]

    threading.Thread(target=renew, daemon=True).start()
    try:
        yield holder
    finally:
        released.set()
        with suppress(RunError):
            objects.delete(held)


def holders(objects: Objects, own: str | None = None) -> set[str]:
    """Return who holds a live lease. `own`, a lease just taken, tells the store's time."""
    renewed: dict[str, datetime] = {}
    for name, listed in objects.list("leases").items():
        if match := LEASE_NAME.fullmatch(name):
            renewed[match["holder"]] = max(listed.written, renewed.get(match["holder"], listed[1]))
    now = renewed.get(own or "", datetime.now(UTC))
    return {holder for holder, written in renewed.items() if now - written < LIFETIME}
