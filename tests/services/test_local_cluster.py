import json
import os
import signal
import sys
import threading
import time
from contextlib import ExitStack
from types import SimpleNamespace

import psutil
import pytest
from distributed import Client
from processes import eventually

from gdm.errors import RunError
from gdm.flows.clusters.checks import check_workers
from gdm.flows.clusters.connect import connect
from gdm.flows.clusters.opening import open_whole
from gdm.flows.clusters.settings import Cluster

# No __main__ guard. The second round runs inside an event loop, as a notebook's cells do.
SCRIPT = """
import asyncio, json, os, sys, time
from gdm.flows.prefect_server import prefect_server
from gdm.flows.clusters.connect import connect
from gdm.flows.clusters.opening import open_whole
from gdm.flows.clusters.settings import Cluster

def threads():
    import numba, scipy.linalg, threadpoolctl, warnings
    print("noise" * 20_000)
    warnings.warn("noise")
    pools = threadpoolctl.threadpool_info()
    return [numba.config.NUMBA_NUM_THREADS, *(pool["num_threads"] for pool in pools)]

def study():
    with prefect_server() as ready, connect(Cluster(workers=1), ["numpy"]) as client:
        ready()
        import prefect
        stage = prefect.task(lambda: client.submit(threads).result())
        print(json.dumps(prefect.flow(lambda: stage())()), flush=True)
        if "wait" in sys.argv:
            time.sleep(600)

async def cell():
    study()

study()
asyncio.run(cell())
"""


@pytest.fixture
def script(tmp_path):
    for name in ("flows.py", "storage.py"):
        (tmp_path / name).write_text("raise SystemExit('the wrong module')")
    (tmp_path / "script.py").write_text(SCRIPT)
    (tmp_path / "tmp").mkdir()
    return tmp_path / "script.py"


def test_a_plain_script_runs_twice_quietly_in_a_hostile_environment(script, launch, tmp_path):
    hostile = {name: value for name, value in os.environ.items() if name != "PREFECT_HOME"} | {
        "HOME": "/dev/null/home",  # Not even root can write there.
        "TMPDIR": str(tmp_path / "tmp"),
        "OPENBLAS_NUM_THREADS": "2",
        "NUMBA_NUM_THREADS": "2",
        "http_proxy": "http://127.0.0.1:1",
        "no_proxy": "",
    }
    done = launch(sys.executable, script, cwd=tmp_path, env=hostile).finish()
    assert (done.returncode, done.stderr) == (0, "")
    first, second = map(json.loads, done.stdout.splitlines())
    assert first == second and len(first) > 1 and set(first) == {1}
    assert not list((tmp_path / "tmp").glob("gdm-*"))


def test_all_listens_on_loopback_and_nothing_outlives_a_killed_driver(script, launch, tmp_path):
    family = launch(
        sys.executable, script, "wait", env=os.environ | {"TMPDIR": str(tmp_path / "tmp")}
    )
    assert family.process.stdout.readline()
    assert len(family.members()) == 4  # The driver, the server, the pool and its worker.
    assert family.listening_on() == {"127.0.0.1"}
    family.process.kill()
    family.finish()
    assert not list((tmp_path / "tmp").glob("gdm-*"))


def test_a_killed_worker_or_pool_is_replaced_and_strangers_are_refused(tmp_path):
    with connect(Cluster(workers=1)) as client:
        check_workers(client, str(tmp_path), [__file__])
        for victim in (os.getpid, os.getppid):
            pid = client.submit(victim, pure=False).result()
            running = client.submit(time.sleep, 0.5, pure=False)
            os.kill(pid, signal.SIGKILL)
            running.result()
            assert client.submit(victim, pure=False).result() != pid
        with pytest.raises(OSError):
            Client(client.scheduler.address.replace("tls", "tcp"), timeout=1)
        worker = client.submit(os.getpid, pure=False).result()
    eventually(lambda: not psutil.pid_exists(worker), seconds=30)


def test_workers_that_cannot_start_end_the_run_with_their_reason(tmp_path):
    with (
        pytest.raises(RunError, match=r"keep stopping(.|\n)*No module named 'absent'"),
        connect(Cluster(workers=1), ["absent"]) as client,
    ):
        check_workers(client, str(tmp_path), [])


def test_ctrl_c_while_a_client_is_being_made_still_closes_it():
    closed = threading.Event()

    def make():
        time.sleep(0.2)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)
        time.sleep(0.2)
        return SimpleNamespace(close=closed.set)

    with ExitStack() as restore:
        usual = signal.signal(signal.SIGUSR1, signal.default_int_handler)
        restore.callback(signal.signal, signal.SIGUSR1, usual)
        with pytest.raises(KeyboardInterrupt), ExitStack() as stack:
            open_whole(stack, make)
    assert closed.is_set()
