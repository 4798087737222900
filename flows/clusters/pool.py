"""A companion that imports the heavy libraries once, forks Dask workers, and replaces dead ones."""

import asyncio
import gc
import importlib
import json
import multiprocessing
import os
import sys
import threading
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from typing import Any

from gdm.flows import companion
from gdm.flows.clusters.tuning import NO_DASHBOARD

# Forking is safe here: this process has one thread, no event loop and single-threaded BLAS.
# macOS's system libraries do not survive a fork.
PROCESSES: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
FAILED_TO_START = 3
DRIVER = 0  # Standard input, which becomes readable when the driver hangs up.


def main() -> None:
    os.dup2(2, 1)  # Nobody reads the pipe on standard output, so a task that prints could block.
    orders = json.loads(sys.stdin.readline() or companion.leave())
    gc.disable()
    for module in ("distributed", *orders["preload"]):
        importlib.import_module(module)
        if wait([DRIVER], timeout=0):
            companion.leave()
    gc.freeze()  # The workers' collectors then leave these pages shared.
    gc.enable()
    supervise(orders)


def supervise(orders: dict[str, Any]) -> None:
    """Keep the ordered number of workers alive until the driver hangs up."""
    workers: list[BaseProcess] = []
    while True:
        if any(worker.exitcode == FAILED_TO_START for worker in workers):
            os._exit(FAILED_TO_START)
        workers = [worker for worker in workers if worker.is_alive()]
        while len(workers) < orders["workers"]:
            workers.append(PROCESSES.Process(target=run_worker, args=(orders,)))
            workers[-1].start()
        if DRIVER in wait([DRIVER, *(worker.sentinel for worker in workers)]):
            break
    for worker in workers:
        worker.kill()
    for worker in workers:
        worker.join()
    companion.leave()


def run_worker(orders: dict[str, Any]) -> None:
    threading.Thread(target=exit_with_pool, daemon=True).start()
    asyncio.run(work(orders))


def exit_with_pool() -> None:
    pool = multiprocessing.parent_process()
    assert pool
    pool.join()
    os._exit(0)


async def work(orders: dict[str, Any]) -> None:
    import dask
    from distributed import Worker

    dask.config.set(orders["config"])
    try:
        worker = await Worker(
            orders["address"],
            host="127.0.0.1",
            protocol="tls",
            nthreads=1,
            memory_limit=orders["memory"],
            **NO_DASHBOARD,
        )
    except Exception as error:
        print(error, file=sys.stderr, flush=True)
        os._exit(FAILED_TO_START)
    await worker.finished()
    os._exit(0)


if __name__ == "__main__":
    main()
