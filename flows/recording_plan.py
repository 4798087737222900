"""Planning a study of recordings: one dictionary for each subject, session and class."""

import heapq
import math
from typing import Any, NamedTuple

from gdm.errors import InputError
from gdm.flows.fits import Fit, Recipe, seed_of
from gdm.flows.inspection import Inspected, Inspector, recording_settings
from gdm.flows.recording_fits import EXAMPLE_SAMPLES, RecordingSource
from gdm.flows.study import Study
from gdm.flows.sweep import Combination
from gdm.flows.variant import VariantPlan, coordinate_name
from gdm.signals.bids import table_of
from gdm.signals.layout import Layout, class_settings, resolve_layout, with_equal_counts
from gdm.signals.sessions import Session, find_sessions
from gdm.signals.settings import REVISION, Recordings
from gdm.storage.keys import key_of
from gdm.storage.runs import Failure

DEFAULT_ATOMS, DEFAULT_SPARSITY = 5, 1
MOST_PROBLEMS_SHOWN = 5


class Cohort(NamedTuple):
    combination: Combination
    recordings: Recordings
    sessions: list[Session]
    notes: list[str]


def find_cohorts(combinations: list[Combination]) -> list[Cohort]:
    found: dict[str, tuple[list[Session], list[str]]] = {}
    cohorts = []
    for combination in combinations:
        recordings = combination.study.recordings
        assert recordings
        if (key := recordings.model_dump_json()) not in found:
            notes: list[str] = []
            found[key] = find_sessions(recordings, notes), notes
        cohorts.append(Cohort(combination, recordings, *found[key]))
    return cohorts


def plan_recordings(cohorts: list[Cohort], inspector: Inspector) -> list[VariantPlan]:
    # Variants with equal trials share their sources, and so each reading of a recording.
    sources: dict[str, RecordingSource] = {}
    return [_plan_variant(cohort, inspector, sources) for cohort in cohorts]


def recipe_for(study: Study, layout: Layout) -> Recipe:
    seconds = study.learn.atom_seconds
    length = round(seconds * layout.sfreq) if seconds else None
    if length is not None and length < 2:
        raise InputError(
            f"learn.atom_seconds: {seconds:g} s is under two samples at {layout.sfreq:g} Hz. "
            "Arrays need their rate in recordings.sfreq."
        )
    if length and length > layout.n_times:
        raise InputError(
            f"learn.atom_seconds: atoms of {seconds:g} s ({length} samples) are longer than trials "
            f"of {layout.n_times / layout.sfreq:g} s ({layout.n_times} samples)."
        )
    return Recipe.resolve(study.learn, DEFAULT_ATOMS, DEFAULT_SPARSITY, length)


def _plan_variant(
    cohort: Cohort, inspector: Inspector, sources: dict[str, RecordingSource]
) -> VariantPlan:
    study, recordings = cohort.combination.study, cohort.recordings
    inspected = inspector.inspect(cohort.sessions, study)
    headers = {session: found.header for session, found in inspected.items() if found.header}
    failures = [
        Failure(what=_id(session.subject, session.session), reason=found.problem)
        for session, found in inspected.items()
        if found.problem
    ]
    if not headers:
        problems = "".join(f"\n  {failure.reason}" for failure in failures[:MOST_PROBLEMS_SHOWN])
        raise InputError(f"None of the {len(failures)} sessions could be read:{problems}")
    layout = resolve_layout(headers, recordings, study.preprocess)
    if study.preprocess.equalize is True:  # A session that fails here will fail to load too.
        again = inspector.inspect(list(headers), study, layout).values()
        if counted := [found.header for found in again if found.header]:
            layout = with_equal_counts(layout, counted, recordings)
    variant = _empty_variant(cohort, layout, headers)
    variant.failures = failures
    trials = _trial_settings(cohort, layout)
    trial_keys = {label: key_of(REVISION, trials[label]) for label in layout.labels}
    sample, common = _sample(study, headers), key_of(trial_keys)
    for session in headers:
        source = RecordingSource(session, recordings, study.preprocess, layout)
        identity = key_of(common, inspected[session].key, session.subject, session.session)
        fits = _fits(variant, session, inspected[session], trial_keys, sample)
        variant.jobs.append((sources.setdefault(identity, source), fits))
    columns = dict.fromkeys(column for session in headers for column in session.coordinates)
    rows = [(session, label) for session in headers for label in layout.labels]
    variant.labels = {
        "subject": [session.subject for session, _ in rows],
        "session": [session.session for session, _ in rows],
        "label": [label for _, label in rows],
    }
    for column in columns:
        values = [session.coordinates.get(column, "") for session, _ in rows]
        variant.labels[coordinate_name(column, "manifest", variant.labels)] = values
    return variant


def _empty_variant(cohort: Cohort, layout: Layout, headers: dict[Session, Any]) -> VariantPlan:
    study = cohort.combination.study
    recipe = recipe_for(study, layout)
    shape = recipe.atom_shape(len(layout.channels), layout.n_times)
    low, high = study.preprocess.band or (0, math.inf)
    bandwidth = min(high, layout.sfreq / 2) - low
    settings = study.model_dump(mode="json", include={"seed", "preprocess", "learn", "compare"})
    settings["recordings"] = recording_settings(cohort.recordings)
    example = range(min(layout.n_times, EXAMPLE_SAMPLES))
    most_trials = max(sum(header["trials"].values()) for header in headers.values())
    return VariantPlan(
        where=cohort.combination.where,
        study=study,
        atom_shape=shape,
        signal_shape=(most_trials, len(layout.channels), layout.n_times),
        # An atom of T seconds in B Hz has 2BT dimensions; two spans of half that need not meet.
        max_rank=max(1, math.floor(bandwidth * shape[2] / layout.sfreq + 1e-9)),
        recipes=[recipe],
        axes={
            "channel": layout.channels,
            "time": [sample / layout.sfreq for sample in range(shape[2])],
            "trial_time": [layout.window_start + sample / layout.sfreq for sample in example],
        },
        attributes={
            "kind": "recordings",
            "sfreq": layout.sfreq,
            "settings": settings,
            "side_files": _side_files(cohort),
            "layout": layout.model_dump(mode="json", exclude={"notes"}),
        },
        notes=layout.notes,
        file_notes=cohort.notes
        + ([] if cohort.recordings.manifest else _pooling_notes([*headers])),
    )


def _side_files(cohort: Cohort) -> list[str]:
    """Return the kinds of files, beside the recordings, that say how to read them."""
    files = [file for session in cohort.sessions for file in session.parts]
    kinds = {kind for file in files for kind in file.side_files}
    if not cohort.recordings.fixed_windows and any(table_of(file, "events") for file in files):
        kinds.add("events")
    return sorted(kinds & {"events", "labels"}) + ["bids"] * bool(cohort.recordings.bids)


def _trial_settings(cohort: Cohort, layout: Layout) -> dict[str, Any]:
    """Return all that decides each class's trials, besides the files."""
    shape = layout.model_dump(mode="json", exclude={"notes", "labels"})
    preprocess = cohort.combination.study.preprocess.model_dump(mode="json")
    return {
        label: (class_settings(cohort.recordings, label), preprocess, shape)
        for label in layout.labels
    }


def _fits(
    variant: VariantPlan,
    session: Session,
    inspected: Inspected,
    trial_keys: dict[str, str],
    sample: set[str],
) -> list[Fit]:
    assert inspected.header
    [recipe], fits = variant.recipes, []
    for label, trial_key in trial_keys.items():
        id_ = _id(session.subject, session.session, label)
        seed = seed_of(variant.study.seed, id_)
        variant.keys[id_] = key_of(inspected.key, trial_key, recipe.key, id_, variant.study.seed)
        seconds = recipe.seconds(
            inspected.header["trials"].get(label, 0), *variant.signal_shape[1:]
        )
        fits.append(Fit(variant.keys[id_], id_, recipe, seed, seconds, label))
        if id_ in sample:
            variant.half_keys[id_] = key_of(variant.keys[id_], "halves")
            fits.append(Fit(variant.half_keys[id_], id_, recipe, seed + 1, seconds, label, True))
    return fits


def _sample(study: Study, headers: dict[Session, Any]) -> set[str]:
    """Choose by hash, so that a growing cohort never draws an old dictionary into the sample."""
    ids = [
        _id(session.subject, session.session, label)
        for session, header in headers.items()
        for label, count in header["trials"].items()
        if count > 1
    ]
    size = study.analysis.halves if study.analysis.enabled else 0
    return set(heapq.nsmallest(size, ids, key=lambda id_: seed_of(study.seed, id_, "sample")))


def _pooling_notes(sessions: list[Session]) -> list[str]:
    pooled = [session for session in sessions if len(session.files) > 1]
    if not pooled:
        return []
    files = pooled[0].files
    depth = 1 if len({location.rpartition("/")[2] for location in files}) == len(files) else 2
    names = ", ".join("/".join(location.split("/")[-depth:]) for location in files)
    first = _id(pooled[0].subject, pooled[0].session)
    return [f"{len(pooled)} of {len(sessions)} sessions pool several files, as {first}: {names}."]


def _id(*names: str) -> str:
    """Join the names readably, yet so that different names never give one id."""
    return "/".join(name.replace("%", "%25").replace("/", "%2F") for name in names)
