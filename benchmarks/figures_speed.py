"""Each figure drawn and saved, and the whole report, at three sizes. They have no peer.

Usage: python benchmarks/figures_speed.py [NAME...]
"""

from races import growth  # isort: skip

from functools import partial

import numpy as np
from cohorts import cohort_dataset, synthetic_dataset, table

from gdm import report
from gdm.analysis import Analysis, analyse
from gdm.report.style import as_image
from gdm.storage.results import Variant
from gdm.storage.runs import Run

rng = np.random.default_rng(0)


def study(subjects):
    dataset = cohort_dataset(table(subjects, 2, 4), metrics=["wasserstein"])
    scores = {name: {"kappa": rng.random()} for name in dataset["subject"].values}
    return Variant("default", {}, dataset, analyse(dataset, Analysis(permutations=99), scores))


def dictionary(dataset, n_atoms, n_times):
    return dataset.isel(atom=np.arange(n_atoms) % 5, time=np.arange(n_times) % 64)


def saved(name, *arguments):
    return as_image(getattr(report, name)(*arguments))


if __name__ == "__main__":
    studies = {f"{8 * subjects:,} dictionaries": study(subjects) for subjects in (4, 40, 400)}
    small = studies["32 dictionaries"]
    analyses = {size: (one.analysis,) for size, one in studies.items()}
    sweeps = {
        f"{2 * count} set-ups": (synthetic_dataset(algorithm=["a", "b"], snr_db=range(count)),)
        for count in (2, 6, 60)
    }
    figures = {
        **dict.fromkeys(["plot_identification", "plot_dendrograms", "plot_scores"], analyses),
        **dict.fromkeys(["plot_purity", "plot_eigenmaps", "plot_class_clusters"], analyses),
        **dict.fromkeys(["plot_recovery", "plot_final_measures", "plot_final_scores"], sweeps),
        "plot_distances": {size: (one.dataset, one.analysis) for size, one in studies.items()},
        "plot_variants": {f"{count} variants": ([small] * count,) for count in (2, 8, 80)},
        "plot_signal": {
            f"{shape[0]} x {shape[1]:,}": (rng.normal(size=shape).cumsum(axis=1),)
            for shape in ((1, 100), (64, 1000), (306, 10_000))
        },
        "plot_atoms": {
            f"{shape[0]} of {shape[1]:,} samples": (dictionary(small.dataset, *shape),)
            for shape in ((2, 16), (5, 128), (50, 1000))
        },
    }
    for name, inputs in figures.items():
        growth(f"`{name}`", {size: partial(saved, name, *given) for size, given in inputs.items()})
    growth(
        "`render`", {size: partial(report.render, [one], Run()) for size, one in studies.items()}
    )
