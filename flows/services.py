"""The cluster and the Prefect server of one run, started only if there is work for them."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import cached_property

from gdm.flows.clusters.settings import Cluster
from gdm.flows.plan import Inputs
from gdm.flows.prefect_server import prefect_server
from gdm.flows.progress import Progress
from gdm.flows.stages import Step
from gdm.flows.summary import Summary
from gdm.flows.tasks import Workers
from gdm.learning.registry import LEARNERS


class Services:
    def __init__(
        self, stack: ExitStack, inputs: Inputs, cluster: Cluster, progress: Progress
    ) -> None:
        self._stack = stack
        self._inputs = inputs
        self._cluster = cluster
        self._progress = progress

    @cached_property
    def workers(self) -> Workers:
        # The server starts first, as it is the slowest, and the work does not wait for it.
        self._prefect_ready = self._stack.enter_context(prefect_server())
        from gdm.flows.clusters.checks import check_workers
        from gdm.flows.clusters.connect import connect
        from gdm.flows.dask_workers import DaskWorkers

        started = self._progress.expect("start", 1)
        client = self._stack.enter_context(connect(self._cluster, self._modules()))
        if self._cluster.kind != "local":
            check_workers(client, self._inputs.sweep.study.store, self._inputs.samples)
        started()
        return DaskWorkers(client, self._cluster.max_workers, self._progress)

    def conduct(self, steps: Iterator[Step], summarise: Callable[[], Summary]) -> None:
        """Await the steps within a Prefect flow."""
        self._prefect_ready()
        from gdm.flows.flow import run_flow

        run_flow(self._inputs.sweep.name, steps, self._progress, summarise)

    def _modules(self) -> list[str]:
        """Return what every worker is about to import."""
        sweep = self._inputs.sweep
        algorithms = {combination.study.learn.algorithm for combination in sweep.combinations}
        learners = [LEARNERS[name].target.partition(":")[0] for name in sorted(algorithms)]
        reading = ["gdm.signals.trials", "scipy.signal"] if sweep.study.recordings else []
        return ["gdm.flows.stages", "gdm.flows.dask_workers", *learners, *reading]
