"""A cluster on this machine: the scheduler in the driver, the workers under a companion."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from typing import Any

from distributed import Scheduler, Security, SpecCluster

from gdm.errors import RunError
from gdm.flows.clusters.kinds import Started
from gdm.flows.clusters.opening import open_whole
from gdm.flows.clusters.settings import Cluster
from gdm.flows.clusters.tuning import NO_DASHBOARD, ONE_THREAD, secure_config
from gdm.flows.companion import Companion

MAX_STARTS = 3


@contextmanager
def start(settings: Cluster, preload: Sequence[str]) -> Iterator[Started]:
    # A scheduler runs whatever it is sent, and every user of a login node can reach loopback.
    security = Security.temporary()
    options = {"host": "127.0.0.1", "protocol": "tls", "security": security, **NO_DASHBOARD}
    scheduler = {"cls": Scheduler, "options": options}
    with ExitStack() as stack:
        cluster = open_whole(stack, lambda: SpecCluster(scheduler=scheduler, security=security))
        orders = {
            "address": cluster.scheduler_address,
            "config": secure_config(security),
            "workers": settings.max_workers,
            "memory": settings.worker_memory,
            "preload": list(preload),
        }
        pool = stack.enter_context(closing(_Pool(orders)))
        yield Started(cluster.scheduler_address, security, pool.tend)


class _Pool:
    """The companion that holds the workers, started again if something kills it."""

    def __init__(self, orders: dict[str, Any]) -> None:
        self._orders = orders
        self._starts = 0
        self._start()

    def _start(self) -> None:
        self._starts += 1
        self._companion = Companion("gdm.flows.clusters.pool", os.environ | ONE_THREAD)
        self._companion.send(self._orders)

    def tend(self) -> None:
        if self._companion.process.poll() is None:
            return
        if self._starts == MAX_STARTS:
            raise RunError(f"The local workers keep stopping:\n{self._companion.last_words()}")
        self.close()
        self._start()

    def close(self) -> None:
        self._companion.close()
