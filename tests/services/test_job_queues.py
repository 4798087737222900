import getpass
import json
import shutil
import subprocess
import sys
import time

import pytest
from processes import eventually
from small_study import GDM, assert_same, succeeded, wait_until_learning, write_study

from gdm.errors import RunError
from gdm.flows.clusters import jobs
from gdm.flows.clusters.checks import check_workers
from gdm.flows.clusters.connect import connect
from gdm.flows.clusters.settings import Cluster

AWKWARD = "it's a $(touch injected); folder"
needs_slurm = pytest.mark.skipif(not shutil.which("sbatch"), reason="there is no Slurm here")
pytestmark = pytest.mark.xdist_group("services")


@pytest.mark.parametrize(
    ("kind", "directives"),
    [
        ("slurm", ["#SBATCH -p long", "#SBATCH -A lab", "#SBATCH -t 02:30:00", "#SBATCH --mem=4G"]),
        ("pbs", ["#PBS -q long", "#PBS -A lab", "#PBS -l walltime=02:30:00"]),
        ("sge", ["#$ -q long", "#$ -P lab", "#$ -l h_rt=02:30:00"]),
        ("lsf", ["#BSUB -q long", '#BSUB -P "lab"', "#BSUB -W 02:30", "#BSUB -n 2"]),
    ],
)
def test_a_job_script_keeps_awkward_paths_as_text(kind, directives, tmp_path, monkeypatch):
    folder = tmp_path / AWKWARD
    folder.mkdir()
    python = folder / "python"
    python.write_text('#!/bin/sh\nprintf "%s\\n" "$DASK_CONFIG" "$OPENBLAS_NUM_THREADS" "$@"\n')
    python.chmod(0o700)
    monkeypatch.setattr(sys, "executable", str(python))
    settings = Cluster(
        kind=kind,
        queue="long",
        account="lab",
        walltime="02:30:00",
        workers_per_job=2,
        memory="2GiB",
        prologue=["export OPENBLAS_NUM_THREADS=64"],
    )
    job_class = jobs.accountable(jobs.SYSTEMS[kind][0], folder, print)
    options = jobs.job_options(settings, folder / "dask.yaml")
    more = {"use_stdin": True, "lsf_units": "mb"} if kind == "lsf" else {}
    script = job_class("tls://127.0.0.1:1", name="gdm-0", **options, **more).job_script()
    assert set(directives) <= set(script.splitlines())
    subprocess.run(["bash", "-c", script], cwd=tmp_path, check=True)
    config, threads, *arguments = (folder / "gdm-0.log").read_text().splitlines()
    assert (config, threads) == (str(folder / "dask.yaml"), "1")
    assert {"tls://127.0.0.1:1", "--no-dashboard"} <= set(arguments)
    assert not (tmp_path / "injected").exists()


def test_a_machine_without_the_queue_says_so(monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(RunError, match="no `qsub` command"), connect(Cluster(kind="pbs")):
        pass


@pytest.fixture
def our_jobs():
    """List this test's jobs, and leave the user's others alone."""

    def listed():
        command = ["squeue", "-h", "-u", getpass.getuser(), "-n", "gdm-worker", "-o", "%i"]
        return set(subprocess.check_output(command, text=True).split())

    others = listed()
    return lambda: listed() - others


@pytest.fixture
def shared(tmp_path):
    """On a cluster of several nodes, point pytest's --basetemp at a shared disk."""
    (tmp_path / AWKWARD).mkdir()
    return tmp_path / AWKWARD


@needs_slurm
def test_slurm_replaces_a_cancelled_job(launch, tmp_path, shared, our_jobs, undisturbed, prefect):
    cluster = (
        "kind = 'slurm'\nworkers = 2\nworkers_per_job = 2\nmemory = '1GB'\n"
        f"shared_folder = {json.dumps(str(shared))}"
    )
    run = launch(*GDM, "run", write_study(tmp_path, cluster))
    wait_until_learning(run, tmp_path / "results")
    [first] = our_jobs()
    [keys] = shared.glob(".gdm-*/dask.yaml")
    assert (keys.stat().st_mode | keys.parent.stat().st_mode) & 0o077 == 0
    subprocess.run(["scancel", first], check=True)
    eventually(lambda: our_jobs() - {first}, pause=0.5)
    succeeded(run)
    assert_same(tmp_path / "results", undisturbed)
    eventually(lambda: not our_jobs(), pause=0.5)
    assert not list(shared.iterdir())


@needs_slurm
def test_slurm_jobs_follow_the_work(shared, our_jobs, monkeypatch):
    monkeypatch.setattr(jobs, "IDLE_SECONDS", 2)
    settings = Cluster(kind="slurm", workers=3, memory="1GB", shared_folder=str(shared))
    with connect(settings) as client:
        check_workers(client, str(shared), [])
        assert len(our_jobs()) == 1
        stop = shared / "stop"

        def wait(_):
            while not stop.exists():
                time.sleep(0.1)

        futures = client.map(wait, range(6))
        client.wait_for_workers(3)
        assert len(our_jobs()) == 3
        assert all(address.startswith("tls://") for address in client.nthreads())
        stop.touch()
        client.gather(futures)
        eventually(lambda: len(our_jobs()) == 1, pause=0.5)
    eventually(lambda: not our_jobs(), pause=0.5)


@needs_slurm
@pytest.mark.parametrize("blow", ["kill", "ctrl-c"])
def test_no_waiting_job_outlives_its_driver(blow, launch, tmp_path, shared, our_jobs, prefect):
    cluster = (
        "kind = 'slurm'\nworkers = 1\ndirectives = ['--hold']\n"
        f"shared_folder = {json.dumps(str(shared))}"
    )
    run = launch(*GDM, "run", write_study(tmp_path, cluster))
    eventually(our_jobs, pause=0.5)
    time.sleep(2)  # A driver that dies while sbatch runs never learns the job's number.
    run.process.kill() if blow == "kill" else run.press_ctrl_c()
    run.finish()
    assert not our_jobs() and not list(shared.iterdir())


@needs_slurm
@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ({"queue": "no-such-partition"}, r"refused a job(.|\n)*(?i:invalid partition)"),
        (
            {"prologue": ["echo no such module; exit 1"]},
            r"before a worker joined(.|\n)*no such module",
        ),
    ],
)
def test_jobs_that_cannot_run_are_explained(mistake, message, shared, our_jobs):
    settings = Cluster(kind="slurm", memory="1GB", shared_folder=str(shared), **mistake)
    with pytest.raises(RunError, match=message), connect(settings) as client:
        check_workers(client, str(shared), [])
    eventually(lambda: not our_jobs(), pause=0.5)
