"""Rows that set our work beside its fastest peer, a bound or itself at other sizes."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from timing import duration, show, show_limit, timed  # isort: skip

import numpy as np

# The simulated cohorts of the tests serve here too.
sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))

Work = Callable[[], Any]


def close(ours: Any, theirs: Any) -> bool:
    return np.allclose(ours, theirs, rtol=1e-4, atol=1e-6)


def unchecked(ours: Any, theirs: Any) -> bool:
    """For a peer whose answer differs by design, or comes in another form."""
    return True


def race(job: str, ours: Work, peers: dict[str, Work], agree: Callable = close, share=1.0) -> None:
    """Show our time beside the fastest peer's. A slow peer may do only a `share` of the job."""
    if not _chosen(job):
        return
    answer, times = ours(), {}
    for name, work in peers.items():
        answers = {}
        times[name] = timed(lambda: answers.update(last=work())) / share  # noqa: B023
        assert agree(answer, answers["last"]), f"{name} gives another answer for {job}"
    name = min(times, key=times.__getitem__)
    show(job, timed(ours), name if share == 1 else f"{name}, from a sample", times[name])


def bound(job: str, ours: Work, name: str, least: Work) -> None:
    """Show our time beside the one library call that it comes down to."""
    if _chosen(job):
        ours()
        show_limit(job, timed(ours), name, timed(least))


def growth(job: str, works: dict[str, Work]) -> None:
    """Show the time at each size, for work that has no peer."""
    if _chosen(job):
        next(iter(works.values()))()
        cells = [f"{size}: {duration(timed(work))}" for size, work in works.items()]
        print(f"| {job} | {' | '.join(cells)} |", flush=True)


def _chosen(job: str) -> bool:
    """A script's arguments, if there are any, pick rows by a part of their names."""
    return not sys.argv[1:] or any(part in job for part in sys.argv[1:])
