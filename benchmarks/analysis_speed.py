"""Analysis and report, whole and in parts.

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

from timing import duration, seconds, show

sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))

import numpy as np
import xarray as xr
from cohorts import cohort_dataset, table


def write_cohort(folder: str, shape: tuple[int, ...]) -> None:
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


def parts(count: int, groups: int) -> None:
    from scipy.cluster.hierarchy import linkage
    from scipy.spatial.distance import cdist, squareform
    from skbio.stats import distance as skbio

    from gdm.analysis import hausdorff_linkage, permanova

    points = np.random.default_rng(0).normal(size=(count, 12))
    matrix, labels = cdist(points, points), np.arange(count) % groups
    repeats = 5 if count < 1000 else 1
    ours = permanova(matrix, labels)
    theirs = skbio.permanova(skbio.DistanceMatrix(matrix), labels, permutations=0)
    np.testing.assert_allclose(ours.f, theirs["test statistic"])
    show(
        f"PERMANOVA, {count:,} rows, {groups} groups, 999 permutations",
        seconds(lambda: permanova(matrix, labels), repeats, warm_up=False),
        "scikit-bio",
        seconds(lambda: skbio.permanova(skbio.DistanceMatrix(matrix), labels), repeats, False),
    )
    show(
        f"Hausdorff linkage, {count:,} rows",
        seconds(lambda: hausdorff_linkage(matrix), repeats, warm_up=False),
        "SciPy's complete linkage, a simpler job",
        seconds(lambda: linkage(squareform(matrix), "complete"), repeats, warm_up=False),
    )


if __name__ == "__main__":
    if len(sys.argv) > 1:
        whole_study(*map(int, sys.argv[1:]))
    else:
        whole_study(9, 2, 4)
        whole_study(90, 2, 4)
        for size, n_groups in ((72, 4), (720, 90), (3000, 4)):
            parts(size, n_groups)
