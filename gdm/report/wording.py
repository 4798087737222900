"""How numbers, lists and settings are written, in sentences, tables and figures alike."""

import math
from collections.abc import Iterable, Mapping
from typing import Any, Literal, NamedTuple

from gdm.analysis.matrices import BASELINE

MISSING = "–"


class Finding(NamedTuple):
    """`kind` says whether something was found, was not found, or needs attention."""

    kind: Literal["found", "none", "warning"]
    headline: str
    detail: str = ""


def percent(share: float | None) -> str:
    return MISSING if share is None or math.isnan(share) else f"{round(100 * share)}%"


def figure(value: float | None, form: str = ".3g") -> str:
    return MISSING if value is None or math.isnan(value) else format(value, form)


def p_value(p: float) -> str:
    return f"{p:.2f}" if p >= 0.095 else f"{p:.3f}" if p >= 0.001 else f"{p:.1g}"


def p_equals(p: float) -> str:
    return f"p\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}{p_value(p)}"


def counted(count: int, singular: str, plural: str | None = None) -> str:
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"


def listing(names: Iterable[str], most: int = 8) -> str:
    """Join as in "a, b and c", or "a, b and 5 more"."""
    names = list(names)
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def distance_name(ground: str, metric: str) -> str:
    return f"{ground} {BASELINE}" if metric == BASELINE else f"{ground}/{metric.capitalize()}"


def setting_value(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(setting_value, value))}]"
    if isinstance(value, Mapping):
        return f"{{{', '.join(f'{key} = {setting_value(v)}' for key, v in value.items())}}}"
    return f"{value:g}" if isinstance(value, float) else str(value)


def settings_text(where: Mapping[str, Any]) -> str:
    """Name a variant or a set-up by its swept settings. An algorithm's name says what it is."""
    names = {key.rpartition(".")[2]: setting_value(value) for key, value in where.items()}
    if len(names) < len(where):
        names = {key: setting_value(value) for key, value in where.items()}
    parts = [text if name == "algorithm" else f"{name} = {text}" for name, text in names.items()]
    return ", ".join(parts)
