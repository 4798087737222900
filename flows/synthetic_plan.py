"""Planning a synthetic study. Combinations with atoms of one shape share a dataset."""

import json
from collections import defaultdict
from typing import Any

from gdm.flows.fits import Fit, Recipe, seed_of
from gdm.flows.study import Study
from gdm.flows.sweep import Combination
from gdm.flows.synthetic_fits import SyntheticSource
from gdm.flows.variant import VariantPlan, coordinate_name
from gdm.signals.synthetic_settings import Synthetic
from gdm.storage.keys import checksum, key_of

# Raise it when the same settings would give other signals or scores.
REVISION = 1
ALWAYS_COORDINATES = ("learn.algorithm", "synthetic.rotated", "synthetic.snr_db")
SHAPE_KEYS = {
    *(f"synthetic.{name}" for name in ("n_atoms", "n_channels", "n_times")),
    *(f"learn.{name}" for name in ("n_atoms", "atom_length")),
}


def plan_synthetic(combinations: list[Combination]) -> list[VariantPlan]:
    groups = defaultdict(list)
    for combination in combinations:
        groups[json.dumps(_variant_where(combination))].append(combination)
    return [_plan_variant(group) for group in groups.values()]


def _variant_where(combination: Combination) -> dict[str, Any]:
    where = combination.where
    return {key: where[key] for key in where if key in SHAPE_KEYS or key.startswith("compare.")}


def _plan_variant(group: list[Combination]) -> VariantPlan:
    study, where = group[0].study, _variant_where(group[0])
    swept = [key for key in group[0].where if key not in where]
    names = _coordinate_names([*ALWAYS_COORDINATES, *swept])
    settings = _synthetic(study)
    recipes = [_recipe(combination.study) for combination in group]
    shape = recipes[0].atom_shape(settings.n_channels, settings.n_times)
    n_signals = max(_synthetic(combination.study).n_signals for combination in group)
    fixed = study.model_dump(mode="json", include={"seed", "synthetic", "learn", "compare"})
    variant = VariantPlan(
        where=where,
        study=study,
        atom_shape=shape,
        signal_shape=(n_signals, settings.n_channels, settings.signal_length),
        max_rank=max(1, shape[2] // 2),
        recipes=recipes,
        axes={"channel": list(range(shape[1])), "time": list(range(shape[2]))},
        attributes={
            "kind": "synthetic",
            "settings": fixed,
            "swept": [names[key] for key in swept],
            "swept_settings": names,
        },
        labels={name: [] for name in [*names.values(), "repeat"]},
    )
    for combination, recipe in zip(group, recipes, strict=True):
        _add_repeats(variant, combination.study, recipe, names, swept)
    return variant


def _add_repeats(
    variant: VariantPlan, study: Study, recipe: Recipe, names: dict[str, str], swept: list[str]
) -> None:
    settings = _synthetic(study)
    values = {name: _value(study, key) for key, name in names.items()}
    prefix = "".join(f"{names[key]}={values[names[key]]}/" for key in swept)
    options = (study.learn.start == "truth", study.learn.curves)
    signals = settings.model_dump(mode="json", exclude={"repeats"})
    common = key_of(REVISION, signals, options, recipe.key, study.seed)
    seconds = recipe.seconds(settings.n_signals, settings.n_channels, settings.signal_length)
    for repeat in range(settings.repeats):
        # The seed ignores the learner and the noise level, so all of them meet the same signals.
        seed = seed_of(study.seed, repeat)
        key = checksum(f"{common}{repeat}".encode())
        fit = Fit(key, f"{prefix}repeat={repeat}", recipe, seed + 1, seconds)
        variant.jobs.append((SyntheticSource(settings, seed, *options), (fit,)))
        variant.keys[fit.id] = key
    for name, value in values.items():
        variant.labels[name] += [value] * settings.repeats
    variant.labels["repeat"] += range(settings.repeats)


def _recipe(study: Study) -> Recipe:
    settings = _synthetic(study)
    length = settings.n_times if settings.max_shift else None
    return Recipe.resolve(study.learn, settings.n_atoms, settings.sparsity, length)


def _synthetic(study: Study) -> Synthetic:
    assert study.synthetic
    return study.synthetic


def _value(study: Study, key: str) -> Any:
    section, _, name = key.partition(".")
    value = getattr(getattr(study, section), name) if name else getattr(study, section)
    return value if isinstance(value, str | bool | int | float) else json.dumps(value)


def _coordinate_names(keys: list[str]) -> dict[str, str]:
    """Name each by its last part, or in full where two would share one."""
    last = {key: key.rpartition(".")[2] for key in keys}
    parts = list(last.values())
    return {
        key: coordinate_name(name if parts.count(name) == 1 else key, key.partition(".")[0])
        for key, name in last.items()
    }
