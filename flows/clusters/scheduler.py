"""A Dask scheduler that somebody else runs. It stays up after the study."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from distributed import Client, Security, WorkerPlugin

from gdm.errors import InputError
from gdm.flows.clusters.kinds import Started
from gdm.flows.clusters.settings import Cluster
from gdm.flows.clusters.tuning import ONE_THREAD


@contextmanager
def start(settings: Cluster, preload: Sequence[str]) -> Iterator[Started]:
    assert settings.address
    security = _security(settings)
    tls = security.get_tls_config_for_role("client")
    scheme = "tls" if tls["cert"] else "tcp"
    address = settings.address if "://" in settings.address else f"{scheme}://{settings.address}"
    if address.startswith("tls://") and not (tls["ca_file"] and tls["cert"]):
        raise InputError(f"{address} needs `tls_ca_file` and `tls_cert` under [cluster].")
    yield Started(address, security, prepare=_pin_threads)


def _security(settings: Cluster) -> Security:
    files = {
        "tls_ca_file": settings.tls_ca_file,
        "tls_client_cert": settings.tls_cert,
        "tls_client_key": settings.tls_key,
    }
    # With any of these, Dask refuses to connect unencrypted.
    security = Security(**{name: path for name, path in files.items() if path})
    try:
        security.get_connection_args("client")
    except OSError as error:
        named = ", ".join(filter(None, files.values())) or "Dask's configuration"
        raise InputError(f"Cannot load the TLS files ({named}): {error.strerror}.") from None
    return security


def _pin_threads(client: Client) -> None:
    # numba, whose threads gdm never starts, fails if its variable changes after its import.
    variables = {name: count for name, count in ONE_THREAD.items() if "NUMBA" not in name}

    # A nested class is pickled by value, so a worker without gdm lives to be reported as such.
    class OneThread(WorkerPlugin):
        name = "gdm-one-thread"
        idempotent = True

        def setup(self, worker: object) -> None:
            import importlib.util
            import os

            os.environ.update(variables)
            if importlib.util.find_spec("threadpoolctl"):
                importlib.import_module("threadpoolctl").threadpool_limits(1)

    client.register_plugin(OneThread())
