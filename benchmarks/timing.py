"""What every benchmark shares. Import it first: it pins numerical libraries to one thread."""

import os
import time
from collections.abc import Callable
from pathlib import Path

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", NUMBA_NUM_THREADS="1")
os.environ.pop("OPENBLAS_CORETYPE", None)
os.environ.pop("OPENBLAS_L2_SIZE", None)

# Peers live in environments of their own, made by `make peers`.
TOOLS = Path(__file__).parents[1] / ".tools"


def seconds(work: Callable[[], object], repeats: int = 5, warm_up: bool = True) -> float:
    """Return the least processor time that `work` took."""
    if warm_up:
        work()
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def timed(work: Callable[[], object]) -> float:
    """Time quick work many times, and slow work once. Its kernels must be compiled already."""
    once = seconds(work, repeats=1, warm_up=False)
    return once if once > 1 else min(once, seconds(work, min(int(0.1 / once) + 1, 50), False))


def show(job: str, ours: float, peer: str, theirs: float) -> None:
    """Print one row of a Markdown table: job, our time, peer, its time, and the ratio."""
    cells = [job, duration(ours), peer, duration(theirs), f"{theirs / ours:,.2f}x"]
    print(f"| {' | '.join(cells)} |", flush=True)


def show_limit(job: str, ours: float, limit: str, least: float) -> None:
    """Print a row that sets our time against a part of the job that no version can skip."""
    print(f"| {job} | {duration(ours)} | {limit} | {duration(least)} | {ours / least:.2f} of it |")


def show_alone(job: str, ours: float) -> None:
    """Print a row for work that nothing else does. Rows of several sizes show how it grows."""
    print(f"| {job} | {duration(ours)} | | | |", flush=True)


def duration(value: float) -> str:
    for unit, scale in (("µs", 1e-6), ("ms", 1e-3)):
        if value < 1000 * scale:
            return f"{value / scale:.3g} {unit}"
    return f"{value:,.2f} s"
