"""A whole analysis and its report.

Usage: python benchmarks/analysis_speed.py [SUBJECTS SESSIONS CLASSES]

With a cohort's shape, it times that cohort alone, from a store on disk, with its peak memory.
"""

import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from timing import duration

sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))

import numpy as np
import xarray as xr
from cohorts import cohort_dataset, table


def write_cohort(folder: str, shape: tuple[int, ...]) -> None:
    from gdm.analysis import analyse

    analyse(cohort_dataset())  # Compiles the kernels.
    dataset = cohort_dataset(table(*shape))
    chunks = {"distance": {"chunks": (1, 1, 1024, 1024), "compressors": None}}
    dataset.to_zarr(folder, encoding=chunks, zarr_format=2)


def whole_study(*shape: int) -> None:
    """Write and analyse in new processes, so that imports count and memory is the analysis's."""
    with tempfile.TemporaryDirectory() as folder:
        for work, arguments in ((write_cohort, (folder, shape)), (analyse_store, (folder,))):
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                pool.submit(work, *arguments).result()


def analyse_store(folder: str) -> None:
    dataset = xr.open_zarr(folder, chunks=None)
    start = time.process_time()
    from gdm.analysis import analyse
    from gdm.report import render
    from gdm.storage.results import Variant
    from gdm.storage.runs import Run

    imported = time.process_time()
    analysis = analyse(dataset)
    analysed = time.process_time()
    page = render([Variant("default", {}, dataset, analysis)], Run())
    stages = imported - start, analysed - imported, time.process_time() - analysed
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    groups = np.bincount(analysis["subjects"]["clusters"]["spatial"]["labels"]).tolist()
    cells = [
        f"Imports + analysis + report, {dataset.sizes['dictionary']:,} dictionaries",
        " + ".join(map(duration, stages)),
        f"{peak:.2f} GB",
        f"file of {len(page.encode()) / 1e6:.1f} MB",
        f"3 equal groups found as {groups}",
    ]
    print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    if len(sys.argv) > 1:
        whole_study(*map(int, sys.argv[1:]))
    else:
        whole_study(9, 2, 4)
        whole_study(90, 2, 4)
        whole_study(375, 2, 4)
