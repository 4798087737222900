import importlib

import pytest
from pydantic import ValidationError

from gdm.errors import InputError
from gdm.flows.clusters.kinds import KINDS
from gdm.flows.clusters.settings import Cluster


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_can_be_started(kind):
    assert callable(importlib.import_module(KINDS[kind]).start)


def test_options_override_the_study_file():
    slurm = Cluster(kind="Slurm", workers=500, memory="8 GB", queue="long")
    assert slurm.override(None, None) == slurm
    assert (slurm.kind, slurm.worker_memory) == ("slurm", 8 * 10**9)
    assert slurm.override("pbs", 3).model_dump(include={"kind", "workers", "queue"}) == {
        "kind": "pbs",
        "workers": 3,
        "queue": "long",
    }
    assert slurm.override("local", None) == Cluster()
    assert slurm.override("local", 1).max_workers == 1
    assert slurm.override("tls://head:8786", None).kind == "scheduler"
    assert Cluster(address="tls://head:8786").worker_memory is None


@pytest.mark.parametrize(
    ("cluster", "workers", "message"),
    [
        ("slrum", None, "--cluster: .*Did you mean 'slurm'"),
        ("scheduler", None, "needs an `address`"),
        ("kubernetes", None, "needs the `image`"),
        (None, 0, "--workers"),
    ],
)
def test_a_wrong_option_is_named(cluster, workers, message):
    with pytest.raises(InputError, match=message):
        Cluster().override(cluster, workers)


@pytest.mark.parametrize(
    "table",
    [
        {"queue": "debug\ntouch x"},
        {"queue": "debug\n"},
        {"account": "a b"},
        {"interface": "ib0;id"},
        {"walltime": "1:00"},
        {"directives": ["--qos=long\ntouch x"]},
        {"memory": 4},
        {"kind": "slurm", "address": "tls://head:8786"},
    ],
)
def test_what_would_break_a_job_script_or_be_ignored_is_refused(table):
    with pytest.raises(ValidationError):
        Cluster(**table)
