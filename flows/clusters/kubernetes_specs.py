"""The Kubernetes objects of one run: a DaskCluster for Dask's operator, and its Secret."""

from typing import Any

from gdm.flows.clusters import tuning
from gdm.flows.clusters.settings import Cluster

PORT = 8786
CONFIG_FOLDER = "/etc/gdm"
SCHEDULER_MEMORY = 4 * 10**9


def dask_cluster(name: str, settings: Cluster) -> dict[str, Any]:
    """Return a cluster whose one open port speaks TLS."""
    scheduler = _pod(name, settings, "scheduler", SCHEDULER_MEMORY, ["--port", str(PORT)])
    scheduler["containers"][0] |= {
        "ports": [{"name": "tcp-comm", "containerPort": PORT, "protocol": "TCP"}],
        "readinessProbe": {"tcpSocket": {"port": "tcp-comm"}, "periodSeconds": 2},
    }
    memory = settings.worker_memory or 0
    options = ["--nthreads", "1", "--memory-limit", str(memory)]
    worker = _pod(name, settings, "worker", memory, [f"tls://{name}-scheduler:{PORT}", *options])
    if settings.secret:
        worker["containers"][0]["envFrom"] = [{"secretRef": {"name": settings.secret}}]
    service = {
        "type": "ClusterIP",
        "selector": {"dask.org/cluster-name": name, "dask.org/component": "scheduler"},
        "ports": [{"name": "tcp-comm", "protocol": "TCP", "port": PORT, "targetPort": "tcp-comm"}],
    }
    return {
        "apiVersion": "kubernetes.dask.org/v1",
        "kind": "DaskCluster",
        "metadata": {"name": name},
        "spec": {
            "scheduler": {"spec": scheduler, "service": service},
            "worker": {"replicas": settings.max_workers, "spec": worker},
        },
    }


def secret(name: str, config: str) -> dict[str, Any]:
    """Return the Secret that brings the pods their Dask configuration and TLS key."""
    return {
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": name},
        "stringData": {"dask.yaml": config},
    }


def _pod(name: str, settings: Cluster, role: str, memory: int, more: list[str]) -> dict[str, Any]:
    variables = tuning.ONE_THREAD | {"DASK_CONFIG": CONFIG_FOLDER}
    container = {
        "name": role,
        "image": settings.image,
        "command": ["dask", role, *more, "--protocol", "tls", *tuning.NO_DASHBOARD_ARGUMENTS],
        "env": [{"name": variable, "value": value} for variable, value in variables.items()],
        "resources": {
            "requests": {"cpu": "1", "memory": str(memory)},
            "limits": {"memory": str(memory)},
        },
        "volumeMounts": [{"name": "config", "mountPath": CONFIG_FOLDER, "readOnly": True}],
    }
    return {
        "containers": [container],
        "volumes": [{"name": "config", "secret": {"secretName": name}}],
    }
