"""Each fault hits the real command, and must end in the results of an undisturbed run."""

import os
import random
import re
import signal
import subprocess
import time

import pytest
from processes import eventually
from seaweed import KEY, SECRET
from small_study import GDM, assert_same, names_in, succeeded, wait_until_learning, write_study

import gdm
from gdm import locations

pytestmark = [pytest.mark.xdist_group("services"), pytest.mark.usefixtures("prefect")]
KILLS = int(os.environ.get("GDM_TEST_KILLS", "2"))


@pytest.fixture
def study(tmp_path):
    return write_study(tmp_path, "workers = 1")


@pytest.fixture
def store(tmp_path):
    return tmp_path / "results"


def test_a_killed_worker(launch, study, store, undisturbed):
    run = launch(*GDM, "run", study, "--workers", "2")
    wait_until_learning(run, store)
    workers = [each for each in run.members() if run.process.pid not in (each.pid, each.ppid())]
    assert len(workers) == 2
    workers[0].kill()
    succeeded(run)
    assert_same(store, undisturbed)


@pytest.mark.parametrize("seed", range(KILLS))
def test_a_driver_killed_at_a_random_moment(seed, launch, study, store, undisturbed):
    # Counted in files written, moments spread over the stages however busy the machine is.
    rng = random.Random(seed)
    files = rng.randrange(12) if seed % 2 else rng.randrange(12, 62)
    run = launch(*GDM, "run", study)

    def far_enough():
        return sum(len(names) for _, _, names in os.walk(store)) >= files

    eventually(lambda: far_enough() or run.process.poll() is not None, pause=0.005)
    time.sleep(rng.uniform(0, 0.2) if seed % 2 else 0)
    run.process.kill()
    run.finish()
    succeeded(launch(*GDM, "run", study))
    assert_same(store, undisturbed)


def test_ctrl_c(launch, study, store, undisturbed):
    run = launch(*GDM, "run", study)
    wait_until_learning(run, store)
    run.press_ctrl_c()
    stopped = run.finish()
    # Python ends by the signal itself if that arrived during an `exec`. A shell shows both as 130.
    assert stopped.returncode in (130, -signal.SIGINT)
    assert "Interrupted" in stopped.stderr and "Traceback" not in stopped.stderr
    assert not [name for name in names_in(store) if name.startswith("leases/")]
    assert gdm.run(study, workers=0, quiet=True).learned < undisturbed.sizes["dictionary"]
    assert_same(store, undisturbed)


def test_two_runs_at_once_while_somebody_reads(launch, tmp_path, store, undisturbed):
    gdm.run(write_study(tmp_path, repeats=3), workers=0, quiet=True)
    earlier = gdm.open_results(store).load()
    study = write_study(tmp_path, "workers = 1")
    runs = [launch(*GDM, "run", study), launch(*GDM, "run", study)]
    sizes = []
    while any(run.process.poll() is None for run in runs):
        seen = gdm.open_results(store)
        sizes.append(seen.sizes["dictionary"])
        whole = earlier if sizes[-1] == 3 else undisturbed
        assert (seen.distance.values == whole.distance.values).all()
        assert (seen.atoms.values == whole.atoms.values).all()
        time.sleep(0.5)
    assert sizes[0] == 3 and sizes == sorted(sizes)
    for run in runs:
        succeeded(run)
    assert_same(store, undisturbed)


def test_s3_down_for_a_while(launch, study, bucket, relay, undisturbed):
    run = launch(*GDM, "run", study, "--store", bucket)
    for written in (rb"\.pack", rb"distance/c/"):
        relay.refused, relay.cut_at = 0, re.compile(rb"^PUT \S*" + written)
        eventually(lambda: relay.refused >= 12 or run.process.poll() is not None)
        assert run.process.poll() is None, run.finish()
        relay.down.clear()
    done = succeeded(run)
    assert_same(bucket, undisturbed)
    objects = locations.open_objects(bucket)
    everything = b"".join(objects.get(name).bytes().to_bytes() for name in names_in(bucket))
    everything += (done.stdout + done.stderr).encode()
    assert KEY.encode() not in everything and SECRET.encode() not in everything


@pytest.fixture
def small_disk(store):
    """Make the store a file system of its own. Yields a function that resizes it."""
    store.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "tmpfs", store], capture_output=True).returncode:
        pytest.skip("mounting a small disk needs root")
    yield lambda size: subprocess.run(["mount", "-o", f"remount,size={size}", store], check=True)
    subprocess.run(["umount", "--lazy", store], check=True)


def test_a_disk_that_fills_during_the_run(launch, study, store, small_disk, undisturbed):
    run = launch(*GDM, "run", study)
    eventually(lambda: any(store.glob("runs/*")) or run.process.poll() is not None, pause=0.01)
    small_disk("700k")  # Enough for the dictionaries, but not for the dataset too.
    stopped = run.finish()
    assert stopped.returncode == 1 and "Traceback" not in stopped.stderr
    assert "No space left" in stopped.stderr
    small_disk("100m")
    assert gdm.run(study, workers=0, quiet=True).learned == 0
    assert_same(store, undisturbed)
