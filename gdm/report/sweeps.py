"""A sweep's variants side by side, to choose atom count, length and sparsity."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure

from gdm.analysis.designs import NOUNS
from gdm.report.entries import best_distance, entry_name
from gdm.report.style import ACCENT, GREY, INK, legend_below, panels, plain, styled
from gdm.report.wording import percent, settings_text
from gdm.storage.objects import StoreLocation, open_store
from gdm.storage.results import Variant, open_variants
from gdm.storage.runs import choose_run

FACTORS = ("subject", "label")

_TRIALS = ("recordings.", "preprocess.")


@dataclass(frozen=True)
class Standing:
    """A variant's shares of energy left unexplained, and its best distance for each factor.

    `signals` names the swept settings that change the trials; errors compare only within it.
    """

    name: str
    signals: str
    training_error: float
    held_out: float
    standard_error: float
    best: dict[str, tuple[str, float]]


def variants_of(results: Sequence[Variant] | StoreLocation) -> Sequence[Variant]:
    """Return the given variants, or those of a store's current run."""
    if not isinstance(results, str | os.PathLike):
        return results
    objects = open_store(results)
    return open_variants(objects, choose_run(objects, None))


def standing(variant: Variant) -> Standing:
    dataset = variant.dataset
    errors = dataset["held_out"].values if "held_out" in dataset else np.empty(0)
    errors = errors[np.isfinite(errors)].astype(float)
    explained = dataset["explained"]
    if errors.size:
        explained = explained.sel(dictionary=dataset["sampled"].values)
    best = {}
    for factor in FACTORS:
        if variant.analysis and (entry := best_distance(variant.analysis, factor)):
            best[factor] = entry_name(entry), entry["identification"][factor]["accuracy"]
    return Standing(
        name=settings_text(variant.where) or variant.name,
        signals=settings_text({k: v for k, v in variant.where.items() if k.startswith(_TRIALS)}),
        training_error=1 - float(explained.values.mean()),
        held_out=errors.mean() if errors.size else np.nan,
        standard_error=errors.std(ddof=1) / np.sqrt(errors.size) if errors.size > 1 else np.nan,
        best=best,
    )


@styled
def plot_variants(results: Sequence[Variant] | StoreLocation) -> Figure:
    """Compare a store's variants by held-out error, with its standard error, and identification."""
    standings = [standing(variant) for variant in variants_of(results)]
    factors = [factor for factor in FACTORS if any(factor in one.best for one in standings)]
    figure, axes = panels(1 + len(factors), 1.2 + 0.27 * len(standings), width=7)
    rows = range(len(standings))
    held_out, margin = np.array([(one.held_out, one.standard_error) for one in standings]).T
    axes[0].hlines(rows, 100 * (held_out - margin), 100 * (held_out + margin), color=ACCENT)
    training = [100 * one.training_error for one in standings]
    keys = {
        "held-out trials": axes[0].plot(100 * held_out, rows, "o", color=ACCENT, markersize=6)[0],
        "training trials": axes[0].plot(training, rows, "o", color=GREY, fillstyle="none")[0],
    }
    axes[0].set_title("Energy left unexplained (%)", loc="left")
    axes[0].grid()
    for axis, factor in zip(axes[1:], factors, strict=True):
        accuracies = [one.best.get(factor, ("", np.nan))[1] for one in standings]
        axis.barh(rows, accuracies, 0.65, color=ACCENT)
        for row, accuracy in enumerate(accuracies):
            axis.text(np.nan_to_num(accuracy) + 0.02, row, percent(accuracy), va="center", c=INK)
        axis.set(xlim=(0, 1.18), xticks=[], yticks=[])
        axis.set_title(f"Which {NOUNS[factor]}? Best ground", loc="left")
        axis.spines["bottom"].set_visible(False)
    for axis in axes:
        axis.set_ylim(len(standings) - 0.4, -0.6)
    axes[0].set_yticks(rows, [plain(one.name, 60) for one in standings])
    legend_below(figure, keys)
    return figure
