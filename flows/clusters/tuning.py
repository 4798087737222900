"""How every scheduler and worker that we start is configured."""

from typing import Any

# Each worker is one process with one thread. Results then do not depend on the number of cores.
ONE_THREAD = dict.fromkeys(
    (
        "OMP_NUM_THREADS",
        "OPENBLAS_NUM_THREADS",
        "MKL_NUM_THREADS",
        "BLIS_NUM_THREADS",
        "VECLIB_MAXIMUM_THREADS",
        "NUMBA_NUM_THREADS",
    ),
    "1",
)

DASK_CONFIG: dict[str, Any] = {
    # Dask always listens for HTTP. With no routes, it serves nothing.
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    # A worker that paused for memory which it cannot spill would hang the run.
    "distributed.worker.memory.pause": False,
    # These feed only the dashboard, and take time from the work.
    "distributed.worker.profile.enabled": False,
    "distributed.admin.system-monitor.gil.enabled": False,
    "distributed.admin.system-monitor.disk": False,
    "distributed.admin.tick.interval": "500ms",
    # The scheduler's memory would otherwise grow with the number of tasks.
    "distributed.admin.low-level-log-length": 0,
}

NO_DASHBOARD: dict[str, Any] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
