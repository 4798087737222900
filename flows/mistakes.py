"""Mistakes in a study file, put in the user's terms."""

import typing
from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import BaseModel, ValidationError

from gdm.messages import did_you_mean

MOST_SHOWN = 10


def suggestion(name: str, known: Iterable[str]) -> str:
    choices = sorted(known)
    return did_you_mean(name, choices).rstrip() or f"Choose from {', '.join(choices)}."


def describe(error: ValidationError, model: type[BaseModel]) -> list[str]:
    """Return one line for each wrong key."""
    problems: dict[str, list[str]] = {}
    for detail in error.errors():
        key, table = _follow(model, detail["loc"])
        problems.setdefault(key, []).append(_problem(detail, table, model))
    lines = [
        f"{key}: {'; or '.join(dict.fromkeys(texts))}".removeprefix(": ")
        for key, texts in problems.items()
    ]
    return lines[:MOST_SHOWN]


def _problem(detail: Mapping[str, Any], table: type[BaseModel], root: type[BaseModel]) -> str:
    if detail["type"] == "extra_forbidden":
        name = str(detail["loc"][-1])
        for section in root.model_fields:
            if (home := table_model(root, section)) and name in home.model_fields:
                return f"unknown key here. It belongs under [{section}]."
        if table is not root and name in root.model_fields:
            return "unknown key here. It belongs at the top of the file, before any [table]."
        return f"unknown key. {suggestion(name, table.model_fields)}"
    if detail["type"] == "missing":
        return "a value is missing"
    if detail["type"] == "value_error":
        return str(detail["ctx"]["error"])
    message = detail["msg"].replace("Input should", "should").replace("valid tuple", "list")
    return f"{message}, but is {detail['input']!r:.80}"


def _follow(model: type[BaseModel], path: tuple[int | str, ...]) -> tuple[str, type[BaseModel]]:
    """Return the dotted key of an error, without pydantic's union tags, and its table's model."""
    parts: list[str] = []
    within: type[BaseModel] | None = model
    for part in path:
        if within is None or isinstance(part, int):
            continue
        parts.append(part)
        model = within
        within = table_model(model, part)
    return ".".join(parts), model


def table_model(model: type[BaseModel], key: str) -> Any:
    """Return the model of the table at `key`, if that is one."""
    field = model.model_fields.get(key)
    kinds: tuple[Any, ...] = (field.annotation, *typing.get_args(field.annotation)) if field else ()
    return next((kind for kind in kinds if isinstance(kind, type(BaseModel))), None)
