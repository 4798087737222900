"""The kinds of cluster. To add one, write a module with a `start` and name it in KINDS.

`start(settings, preload)` is a context manager that yields a `Started` and leaves nothing running.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from distributed import Client, Security

KINDS = {
    "local": "gdm.flows.clusters.local",
    "scheduler": "gdm.flows.clusters.scheduler",
    "slurm": "gdm.flows.clusters.jobs",
    "pbs": "gdm.flows.clusters.jobs",
    "sge": "gdm.flows.clusters.jobs",
    "lsf": "gdm.flows.clusters.jobs",
    "kubernetes": "gdm.flows.clusters.kubernetes",
}


@dataclass(frozen=True)
class Started:
    """A scheduler that is up. Its workers may still be on their way."""

    address: str
    security: "Security"
    tend: Callable[[], None] = lambda: None
    """Called every second. Replaces lost workers, or raises RunError if none will ever come."""
    prepare: Callable[["Client"], None] = lambda client: None
    """Called once, when the client has connected."""
    wait_seconds: float = 600
    """How long it is normal to go without a worker."""
