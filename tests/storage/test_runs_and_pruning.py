import os
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from studies import SYNTHETIC, changed, files_of, run

import gdm
from gdm.storage import leases
from gdm.storage.cache import Cache, read_records, write_records
from gdm.storage.objects import open_store
from gdm.storage.pruning import prune
from gdm.storage.runs import Run, read_runs, start_run


@pytest.fixture
def three_runs(tmp_path):
    for seed in range(3):
        run(changed(SYNTHETIC, {"seed": seed, "synthetic.repeats": 2}), tmp_path)
    return tmp_path


def test_racing_runs_get_distinct_numbers(tmp_path):
    with ThreadPoolExecutor(8) as threads:
        runs = threads.map(lambda n: start_run(open_store(tmp_path), Run(lease=str(n))), range(24))
    assert sorted(record.number for record in runs) == list(range(1, 25))
    assert {record.status for record in read_runs(open_store(tmp_path))} == {"interrupted"}


def test_a_task_run_twice_leaves_one_pack(tmp_path):
    objects = open_store(tmp_path)
    items = [(f"key{n}", {"values": np.arange(n, dtype="f4"), "n": n}, (n,)) for n in range(3)]
    write_records(objects, items)
    once = files_of(tmp_path)
    write_records(objects, items)
    assert files_of(tmp_path) == once and len(once) == 1
    entries = Cache(objects).entries
    last, first = read_records(objects, [entries["key2"], entries["key0"]])
    assert (last["values"].tolist(), first["n"], entries["key1"].facts) == ([0, 1], 0, (1,))


def test_pruning_keeps_whole_runs_and_users_own_files(three_runs):
    own = ["notes.txt", "cache/notes.txt", "reports/mine.html", "mine.zarr/zarr.json"]
    for name in own:
        (three_runs / name).parent.mkdir(exist_ok=True)
        (three_runs / name).write_text("mine")
    before = files_of(three_runs)
    assert prune(open_store(three_runs), 2, confirm=lambda unused: False) == []
    assert files_of(three_runs) == before
    listed = prune(open_store(three_runs), 2, confirm=lambda unused: True)
    gone = before.keys() - files_of(three_runs).keys()
    assert gone == {name for item in listed for name in item.objects}
    assert not gone.intersection(own)
    assert len(list(three_runs.glob("default-*.zarr"))) == 2
    for number in (2, 3):
        assert gdm.open_results(three_runs, run=number).load().sizes["dictionary"] == 2
    with pytest.raises(ValueError, match=r"no run 1\. It has: 2, 3"):
        gdm.open_results(three_runs, run=1)
    again = [changed(SYNTHETIC, {"seed": seed, "synthetic.repeats": 2}) for seed in (1, 0)]
    assert [(s.run, s.learned) for s in (run(a, three_runs) for a in again)] == [(4, 0), (5, 2)]


def test_pruning_respects_a_lease_until_it_lapses(three_runs):
    objects = open_store(three_runs)
    with leases.run_lease(objects):
        before = files_of(three_runs)
        with pytest.raises(gdm.RunError, match="in progress"):
            prune(objects, 1, confirm=lambda unused: True)
        assert files_of(three_runs) == before
        [lease] = (three_runs / "leases").iterdir()
        os.utime(lease, (0, time.time() - leases.LIFETIME.total_seconds() - 1))
        assert prune(objects, 1, confirm=lambda unused: True)
        assert not lease.exists()


def test_a_run_waits_for_pruning(tmp_path):
    with ThreadPoolExecutor(1) as thread:
        with leases.lease(open_store(tmp_path), "prune"):
            running = thread.submit(run, SYNTHETIC, tmp_path)
            while len(list((tmp_path / "leases").iterdir())) < 2:
                time.sleep(0.05)
            time.sleep(0.5)
            assert not (tmp_path / "runs").exists()
        assert running.result().status == "complete"
