"""A scheduler and a worker in processes of their own, started with the commands of our pods."""

import os
import sys
from subprocess import DEVNULL
from types import SimpleNamespace

import dask
import pytest
import threadpoolctl
from distributed import Client, Security
from processes import Family, eventually, free_ports
from small_study import GDM, assert_same, succeeded, write_study

import gdm
from gdm.errors import InputError, RunError
from gdm.flows.clusters import kubernetes_specs, tuning
from gdm.flows.clusters.checks import check_workers
from gdm.flows.clusters.connect import connect
from gdm.flows.clusters.settings import Cluster

pytestmark = pytest.mark.xdist_group("services")


def write_keys(folder, security):
    (folder / "cert.pem").write_text(security.tls_client_cert)
    (folder / "key.pem").write_text(security.tls_client_key)
    return {"tls_cert": str(folder / "cert.pem"), "tls_key": str(folder / "key.pem")}


@pytest.fixture(scope="module")
def remote(tmp_path_factory):
    folder = tmp_path_factory.mktemp("remote")
    security = Security.temporary()
    (folder / "dask.yaml").write_text(tuning.config_file(security))
    [port] = free_ports(1)
    address = f"tls://127.0.0.1:{port}"
    pods = kubernetes_specs.dask_cluster("test", Cluster(kind="kubernetes", image="gdm"))["spec"]
    here = {"8786": port, "tls://test-scheduler:8786": address}
    environment = os.environ | {
        "DASK_CONFIG": str(folder / "dask.yaml"),
        "OPENBLAS_NUM_THREADS": "2",
    }

    def start(role):
        words = [here.get(word, word) for word in pods[role]["spec"]["containers"][0]["command"]]
        command = [sys.executable, "-m", *words, "--host", "127.0.0.1"]
        return Family(command, environment, cwd=folder, stdout=DEVNULL, stderr=DEVNULL)

    files = write_keys(folder, security)
    table = {"address": address, "tls_ca_file": files["tls_cert"], **files}
    with start("scheduler") as scheduler:
        eventually(scheduler.listening_on)
        with start("worker"):
            with Client(address, security=security, timeout=240) as client:
                client.wait_for_workers(1)
            yield SimpleNamespace(table=table, scheduler=scheduler)


def test_a_study_runs_there(remote, launch, tmp_path, undisturbed, prefect):
    files = "\n".join(f"{key} = '{path}'" for key, path in remote.table.items() if "tls_" in key)
    study = write_study(tmp_path, files)
    succeeded(launch(*GDM, "run", study, "--cluster", remote.table["address"]))
    assert_same(tmp_path / "results", undisturbed)
    assert remote.scheduler.process.poll() is None


def test_a_client_without_the_certificate_is_refused(remote, tmp_path):
    address = remote.table["address"]
    with pytest.raises(InputError, match="tls_cert"), connect(Cluster(address=address)):
        pass
    absent = Cluster(**remote.table | {"tls_key": str(tmp_path / "absent.pem")})
    with pytest.raises(InputError, match=r"absent\.pem"), connect(absent):
        pass
    stranger = Cluster(**remote.table | write_keys(tmp_path, Security.temporary()))
    for settings in (stranger, Cluster(address=address.replace("tls", "tcp"))):
        with (
            dask.config.set({"distributed.comm.timeouts.connect": "1s"}),
            pytest.raises(RunError, match="Cannot connect"),
            connect(settings),
        ):
            pass


def test_its_threads_are_pinned(remote):
    with connect(Cluster(**remote.table)) as client:
        pools = client.submit(threadpoolctl.threadpool_info, pure=False).result()
    assert {pool["num_threads"] for pool in pools} == {1}


def test_another_version_is_reported(remote, tmp_path, monkeypatch):
    installed = gdm.__version__
    monkeypatch.setattr(gdm, "__version__", "99.0")
    with (
        pytest.raises(RunError, match=f"has gdm {installed}, and this is 99.0"),
        connect(Cluster(**remote.table)) as client,
    ):
        check_workers(client, str(tmp_path), [])


def test_a_store_or_data_that_only_the_driver_sees_is_reported(remote, tmp_path, monkeypatch):
    # This path is another folder for the worker, as a node's own scratch disk would be.
    own = "/proc/self/cwd"
    monkeypatch.chdir(tmp_path)
    (tmp_path / "recording.edf").touch()
    with connect(Cluster(**remote.table)) as client:
        with pytest.raises(RunError, match=r"1 of 1 workers.*\n.*cannot read \S*recording\.edf"):
            check_workers(client, str(tmp_path), [f"{own}/recording.edf"])
        with pytest.raises(RunError, match="cannot write to the store"):
            check_workers(client, own, [])


def test_a_scheduler_without_workers_or_that_dies_ends_the_run(launch, tmp_path):
    [port] = free_ports(1)
    options = ["--host", "127.0.0.1", "--port", port, *tuning.NO_DASHBOARD_ARGUMENTS]
    scheduler = launch(sys.executable, "-m", "dask", "scheduler", *options)
    eventually(scheduler.listening_on)
    impatient = Cluster(address=f"127.0.0.1:{port}", wait_seconds=1)
    with pytest.raises(RunError, match="no worker for 1 s"), connect(impatient) as client:
        check_workers(client, str(tmp_path), [])
    with (
        pytest.raises(RunError, match="was lost"),
        connect(Cluster(address=impatient.address)) as client,
    ):
        waiting = client.submit(os.getpid)
        scheduler.process.kill()
        waiting.result()
