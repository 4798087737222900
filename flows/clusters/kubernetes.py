"""Workers in pods, which the operator of dask-kubernetes starts and restarts.

Its `KubeCluster` cannot talk to a scheduler that requires TLS, so the DaskCluster is created here.
"""

import os
import socket
import sys
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from distributed import Security

from gdm.errors import InputError, RunError
from gdm.flows.clusters import kubernetes_specs as specs
from gdm.flows.clusters import tuning
from gdm.flows.clusters.janitor import janitor
from gdm.flows.clusters.kinds import Started
from gdm.flows.clusters.settings import Cluster

try:
    import httpx
    import kr8s
    from kr8s.objects import Secret, new_class
except ImportError:
    raise InputError('Kubernetes needs an extra: in gdm\'s folder, pip install ".[k8s]"') from None

DaskCluster: Any = new_class("DaskCluster", "kubernetes.dask.org/v1", asyncio=False)


@contextmanager
def start(settings: Cluster, preload: Sequence[str]) -> Iterator[Started]:
    name = f"gdm-{uuid.uuid4().hex[:10]}"
    security = Security.temporary()
    with ExitStack() as stack:
        if_killed = stack.enter_context(janitor())
        with _explained():
            namespace = settings.namespace or kr8s.api().namespace
            if_killed([sys.executable, "-P", "-m", __name__, name, namespace])
            cluster = DaskCluster(specs.dask_cluster(name, settings), namespace=namespace)
            cluster.create()
            stack.callback(delete, name, namespace)
            secret = Secret(specs.secret(name, tuning.config_file(security)), namespace=namespace)
            secret.raw["metadata"]["ownerReferences"] = [_reference(cluster)]
            secret.create()
            _tie_to_this_pod(cluster, namespace)
            pod = _ready_scheduler(name, namespace, settings.wait_seconds or Started.wait_seconds)
            if _in_a_pod():
                address = f"tls://{name}-scheduler.{namespace}:{specs.PORT}"
            else:
                port = stack.enter_context(pod.portforward(specs.PORT, local_port="auto"))
                address = f"tls://127.0.0.1:{port}"
        yield Started(address, security)


def delete(name: str, namespace: str) -> None:
    """Delete a cluster, and with it its pods, service and Secret."""
    with _explained(), suppress(kr8s.NotFoundError):
        DaskCluster({"metadata": {"name": name}}, namespace=namespace).delete()


def _in_a_pod() -> bool:
    return "KUBERNETES_SERVICE_HOST" in os.environ


def _tie_to_this_pod(cluster: Any, namespace: str) -> None:
    """If the driver's own pod is deleted, the janitor dies too, and Kubernetes must clean up."""
    if _in_a_pod():
        for pod in kr8s.get("pods", socket.gethostname(), namespace=namespace):
            cluster.patch({"metadata": {"ownerReferences": [_reference(pod)]}})


def _reference(owner: Any) -> dict[str, str]:
    uid = owner.metadata.uid
    return {"apiVersion": owner.version, "kind": owner.kind, "name": owner.name, "uid": uid}


def _ready_scheduler(name: str, namespace: str, seconds: float) -> Any:
    labels = {"dask.org/cluster-name": name, "dask.org/component": "scheduler"}
    state = "It has no pod: is Dask's operator running?"
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        pod: Any
        for pod in kr8s.get("pods", namespace=namespace, label_selector=labels):
            if pod.ready():
                return pod
            states = [status.state.to_dict() for status in pod.status.get("containerStatuses", [])]
            state = f"Its pod is {pod.status.phase}: {states}"
        time.sleep(1)
    raise RunError(f"The scheduler did not start within {seconds:g} s. {state}")


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (kr8s.ServerError, kr8s.APITimeoutError, httpx.HTTPError, ValueError) as error:
        reason = str(error).partition("\n")[0] or type(error).__name__
        raise RunError(
            f"Kubernetes refused or did not answer: {reason}. Check the kubectl context, "
            "your permissions, and that Dask's operator is installed."
        ) from None


if __name__ == "__main__":
    delete(*sys.argv[1:])
