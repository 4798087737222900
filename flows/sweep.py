"""From a study file to the validated settings of each combination in its sweep."""

import itertools
import math
import os
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from gdm.errors import InputError
from gdm.flows.mistakes import describe, suggestion
from gdm.flows.study import Study
from gdm.signals.settings import SIDE_FILES, SOURCES

MAX_FILE_BYTES = 2**20
MAX_COMBINATIONS = 10_000
SWEPT_SECTIONS = ("recordings", "synthetic", "preprocess", "learn", "compare")
PATH_KEYS = {"recordings": (*SOURCES, *SIDE_FILES, "download_to"), "analysis": ("scores",)}

StudySource = str | os.PathLike[str] | Mapping[str, Any]


@dataclass(frozen=True)
class Combination:
    where: dict[str, Any]
    study: Study


@dataclass(frozen=True)
class Sweep:
    """A whole study, with the settings of each combination."""

    name: str
    combinations: list[Combination]
    recorded: dict[str, Any]
    """The settings as a run records them, and its report shows them."""

    @property
    def study(self) -> Study:
        """The first combination, for the settings that cannot be swept."""
        return self.combinations[0].study


def load_sweep(source: StudySource, **replaced: Any) -> Sweep:
    """Read and validate a study file, or the same tables as a dict. `replaced` sets more keys."""
    if isinstance(source, Mapping):
        path, tables, label = Path("study"), _as_toml(source), "The study"
    else:
        path = Path(source).expanduser()
        tables, label = read_tables(path), str(path)
    written = dict(tables)
    for key, value in replaced.items():
        own = tables.get(key)
        tables[key] = {**value, **own} if isinstance(own, Mapping) and key != "store" else value
    swept = tables.get("sweep", {})
    if not isinstance(swept, Mapping):
        raise InputError(f"{label}: sweep: should be a table, but is {swept!r:.80}")
    combinations = []
    for where in _combinations(swept, label):
        study = _validate(_apply(tables, where), path.parent, label, where)
        combinations.append(Combination(_as_validated(study, where), study))
    distinct = {repr(combination.where): combination for combination in combinations}
    return Sweep(path.stem, list(distinct.values()), _recorded(combinations[0].study, written))


def read_tables(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path} is over {MAX_FILE_BYTES >> 20} MiB, so not a study file.")
        text = path.read_text(encoding="utf-8-sig")
        return tomllib.loads(text)
    except OSError as error:
        raise InputError(f"Cannot read the study file {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text, which TOML must be.") from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        hint = " Write paths with /, or in 'single quotes'." if "\\" in text else ""
        raise InputError(f"{path} is not valid TOML: {error}.{hint}") from error


def _as_toml(value: Any) -> Any:
    """Turn paths, NumPy values and ranges into what a study file would hold."""
    if isinstance(value, Mapping):
        return {key: _as_toml(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [_as_toml(item) for item in value]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value.tolist() if hasattr(value, "tolist") else value


def _recorded(study: Study, written: dict[str, Any]) -> dict[str, Any]:
    """Keep paths as they were written, and leave out [cluster], whose prologue may hold secrets."""
    settings = study.model_dump(mode="json", exclude={"cluster", "store"})
    for section, keys in PATH_KEYS.items():
        for key in keys if settings[section] else ():
            settings[section][key] = dict(written.get(section) or {}).get(key)
    return settings


def _combinations(swept: Mapping[str, Any], label: str) -> list[dict[str, Any]]:
    axes = dict(_dotted({key: values for key, values in swept.items() if key != "skip"}))
    for key, values in axes.items():
        section, _, name = key.partition(".")
        if key != "seed" and not (section in SWEPT_SECTIONS and name):
            raise InputError(
                f'{label}: sweep."{key}": a swept key is "seed" or "section.setting". '
                + suggestion(section, SWEPT_SECTIONS)
            )
        if not isinstance(values, list | tuple) or not values:
            raise InputError(f'{label}: sweep."{key}": should list values, but is {values!r:.80}')
    if (count := math.prod(map(len, axes.values()))) > MAX_COMBINATIONS:
        raise InputError(
            f"{label}: sweep: {count:,} combinations; the limit is {MAX_COMBINATIONS:,}."
        )
    skips = _skips(swept.get("skip", []), axes, label)
    combinations = (dict(zip(axes, v, strict=True)) for v in itertools.product(*axes.values()))
    kept = [c for c in combinations if not any(skip.items() <= c.items() for skip in skips)]
    if not kept:
        raise InputError(f"{label}: sweep.skip: it leaves no combination to run.")
    return kept


def _skips(tables: Any, axes: dict[str, Any], label: str) -> list[dict[str, Any]]:
    if not isinstance(tables, list) or not all(isinstance(table, Mapping) for table in tables):
        raise InputError(f"{label}: sweep.skip: should be a list of tables, but is {tables!r:.80}")
    skips = [dict(_dotted(table)) for table in tables]
    for key, value in (item for skip in skips for item in skip.items()):
        if value not in axes.get(key, ()):
            raise InputError(f"{label}: sweep.skip: {key} = {value!r:.80} is not in the sweep.")
    return skips


def _dotted(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Treat `learn.sparsity`, which TOML nests, like `"learn.sparsity"`."""
    for key, value in table.items():
        if isinstance(value, Mapping):
            yield from _dotted(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _apply(tables: dict[str, Any], where: dict[str, Any]) -> dict[str, Any]:
    tables = dict(tables)
    for key, value in where.items():
        section, _, name = key.partition(".")
        if not name:
            tables[key] = value
        elif isinstance(table := tables.get(section, {}), Mapping):
            tables[section] = {**table, name: value}
    return tables


def _validate(tables: dict[str, Any], folder: Path, label: str, where: dict[str, Any]) -> Study:
    try:
        return Study.model_validate(tables, context={"folder": folder})
    except ValidationError as error:
        lines = [
            f"{line} (in [sweep])" if line.split(":")[0] in where else line
            for line in describe(error, Study)
        ]
        raise InputError("\n".join(f"{label}: {line}" for line in lines)) from None


def _as_validated(study: Study, where: dict[str, Any]) -> dict[str, Any]:
    """Return the swept values as the settings hold them, so that 10 and 10.0 are one variant."""
    settings = study.model_dump(mode="json", include={key.partition(".")[0] for key in where})
    keys = (key.partition(".") for key in where)
    return {a + dot + b: settings[a][b] if b else settings[a] for a, dot, b in keys}
