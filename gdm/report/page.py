"""The report: one HTML file that needs no network."""

import json
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import jinja2
import numpy as np
from matplotlib.figure import Figure

from gdm.analysis.cohort import Cohort, NotApplicable
from gdm.analysis.designs import NOUNS
from gdm.analysis.matrices import distance_names, loaded_if_small
from gdm.analysis.permutations import SIGNIFICANCE
from gdm.report import cluster_figures, distance_figures, recovery_figures, wording
from gdm.report.atom_figures import plot_signal
from gdm.report.cautions import duplicates, is_noise
from gdm.report.findings import findings, groups_of
from gdm.report.gallery import gallery_data
from gdm.report.setups import all_setups
from gdm.report.style import as_image, colour
from gdm.report.sweep_findings import recovery_findings, variant_findings
from gdm.report.sweeps import plot_variants, standing
from gdm.report.trials import trial_tables
from gdm.report.wording import Finding
from gdm.storage.results import Variant
from gdm.storage.runs import Run

# Beyond this many variants, the rest get findings and tables but no figures or atoms.
MOST_ILLUSTRATED = 6
_GALLERY_BYTES = 6_000_000
_FIGURE_BYTES = 5_000_000

_ANALYSIS_FIGURES = {
    "identification": distance_figures.plot_identification,
    "dendrograms": cluster_figures.plot_dendrograms,
    "scores": cluster_figures.plot_scores,
    "purity": cluster_figures.plot_purity,
    "eigenmaps": cluster_figures.plot_eigenmaps,
    "classes": cluster_figures.plot_class_clusters,
}


def render(variants: Sequence[Variant], run: Run) -> str:
    """Return the HTML report of a run's variants. The same input gives the same text."""
    synthetic = variants[0].dataset.attrs["kind"] == "synthetic"
    content = _synthetic(variants) if synthetic else _recordings(variants)
    if run.failures:
        headline = f"The run is partial: {len(run.failures):,} failed."
        detail = wording.listing((failure.what for failure in run.failures), 4)
        content["findings"].insert(0, Finding("warning", headline, f"Missing below: {detail}."))
    stored_notes = [json.loads(one.dataset.attrs.get("notes", "[]")) for one in variants]
    notes = dict.fromkeys(note for notes in [run.notes, *stored_notes] for note in notes)
    template = _environment().get_template("synthetic.html" if synthetic else "recordings.html")
    return template.render(run=run, notes=list(notes), **content)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("gdm.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    for name in ("percent", "figure", "p_value", "counted", "listing", "setting_value"):
        environment.filters[name] = getattr(wording, name)
    environment.globals.update(
        NOUNS=NOUNS,
        SIGNIFICANCE=SIGNIFICANCE,
        colour=colour,
        groups_of=groups_of,
        is_noise=is_noise,
    )
    return environment


def _image(plot: Callable[..., Figure], *arguments: Any) -> str | None:
    try:
        return as_image(plot(*arguments))
    except NotApplicable:
        return None


def _recordings(variants: Sequence[Variant]) -> dict[str, Any]:
    standings = [standing(variant) for variant in variants]
    ranked = np.argsort([one.held_out for one in standings], kind="stable").tolist()
    sections = _sections(variants, [one.name for one in standings], ranked)
    swept = len(variants) > 1
    opening = sections[0]["findings"]
    if swept:
        copies = duplicates(variants[0].analysis) if variants[0].analysis else ()
        opening = [*copies, *variant_findings(standings)] or opening
    cohort = Cohort.of(variants[0].dataset)
    return {
        "facts": [
            wording.counted(len(cohort.subject), "subject"),
            wording.counted(cohort.n_recordings, "recording"),
            wording.counted(len(cohort.label), "class", "classes"),
            wording.counted(cohort.size, "dictionary", "dictionaries"),
            *([wording.counted(len(variants), "variant")] if swept else []),
        ],
        "findings": opening,
        "standings": standings,
        "comparison": _image(plot_variants, variants) if swept else None,
        "sections": sections,
        "best": ranked[0],
    }


def _sections(variants: Sequence[Variant], names: list[str], ranked: list[int]) -> list[dict]:
    """Gather each variant's content, with figures for the best ranked while there is room."""
    budget = _GALLERY_BYTES // min(len(variants), MOST_ILLUSTRATED)
    sections, spent = {}, 0
    for rank, index in enumerate(ranked):
        room = rank < MOST_ILLUSTRATED and spent < _FIGURE_BYTES
        sections[index] = _section(variants[index], names[index], budget if room else None)
        spent += sum(len(image or "") for image in sections[index]["images"].values())
    return [sections[index] for index in range(len(variants))]


def _section(variant: Variant, name: str, budget: int | None) -> dict[str, Any]:
    """Gather one variant's content. Without a budget for atoms, it has no figures either."""
    dataset, analysis = loaded_if_small(variant.dataset), variant.analysis
    images: dict[str, str | None] = dict.fromkeys([*_ANALYSIS_FIGURES, "distances", "trial"])
    if budget and analysis:
        images |= {key: _image(plot, analysis) for key, plot in _ANALYSIS_FIGURES.items()}
    if budget:
        images["distances"] = _image(distance_figures.plot_distances, dataset, analysis)
    if budget and "example_trial" in dataset:
        images["trial"] = _image(plot_signal, dataset["example_trial"])
    off = Finding(
        "none", "The analysis is turned off.", "Set analysis.enabled = true for findings."
    )
    return {
        "name": name,
        "dataset": dataset,
        "analysis": analysis,
        "findings": findings(analysis) if analysis else [off],
        "images": images,
        "heat_map_side": distance_figures.heat_map_side(len(distance_names(dataset)) or 1),
        "gallery": gallery_data(dataset, budget) if budget else None,
        "trials": trial_tables(dataset),
    }


def _synthetic(variants: Sequence[Variant]) -> dict[str, Any]:
    setups = all_setups(variants)
    noise_swept = len({setup["where"].get("snr_db") for setup in setups}) > 1
    curves = [
        (wording.settings_text(one.where), _image(recovery_figures.plot_recovery, one.dataset))
        for one in variants[:MOST_ILLUSTRATED]
    ]
    return {
        "facts": [
            "synthetic signals",
            wording.counted(len(setups), "set-up"),
            wording.counted(sum(setup["repeats"] for setup in setups), "fit"),
        ],
        "findings": list(recovery_findings(setups)),
        "setups": setups,
        "final": _image(recovery_figures.plot_final_scores, variants),
        "noise": noise_swept and _image(recovery_figures.plot_final_measures, variants, "snr_db"),
        "curves": [(name, image) for name, image in curves if image],
    }
