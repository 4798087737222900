"""How every scheduler and worker that we start is configured."""

import json
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from distributed import Security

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
NO_DASHBOARD_ARGUMENTS = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def secure_config(security: "Security") -> dict[str, Any]:
    """Return DASK_CONFIG with a run's own TLS key, which every role shares. Keep it private."""
    tls = security.get_tls_config_for_role("worker")
    pair = {"cert": tls["cert"], "key": tls["key"]}
    return DASK_CONFIG | {
        "distributed.comm.require-encryption": True,
        "distributed.comm.default-scheme": "tls",
        "distributed.comm.tls.ca-file": tls["ca_file"],
        **{f"distributed.comm.tls.{role}": pair for role in ("scheduler", "worker", "client")},
    }


def config_file(security: "Security") -> str:
    """Return `secure_config` as the text of a file for the DASK_CONFIG variable to name."""
    import dask.config

    nested: dict[str, Any] = {}
    dask.config.set(secure_config(security), config=nested)
    return json.dumps(nested)
