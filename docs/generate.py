"""Writes the reference pages from the code: python docs/generate.py"""

import inspect
import json
import re
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from pydantic import BaseModel
from typer.testing import CliRunner

import gdm
from gdm.cli.app import COMMANDS, app
from gdm.flows.mistakes import table_model
from gdm.flows.study import Study

NOTICE = "<!-- Generated from the code by `make reference`. -->"
STUDY_INTRODUCTION = """\
A study is a TOML file, checked before any work starts. Paths are relative to the file and times
are in seconds. `gdm init` writes one for your recordings, and `gdm studies` prints ready-made ones.
"""


def pages() -> dict[str, str]:
    parts = {"study-file.md": study_file(), "api.md": api(), "commands.md": commands()}
    return {name: "\n\n".join([NOTICE, *lines]) + "\n" for name, lines in parts.items()}


def study_file() -> Iterator[str]:
    yield from ("# The study file", STUDY_INTRODUCTION.strip())
    yield from _table("Top level", Study)
    for name in Study.model_fields:
        if model := table_model(Study, name):
            yield from _table(f"[{name}]", model)


def _table(title: str, model: type[BaseModel]) -> Iterator[str]:
    yield from (f"## {title}", inspect.cleandoc(model.__doc__ or ""))
    rows = ["| Key | Default | Meaning |", "|---|---|---|"]
    for name, field in model.model_fields.items():
        if not table_model(model, name):
            default = field.get_default(call_default_factory=True)
            shown = json.dumps(default).replace("Infinity", "inf")
            shown = "" if default in (None, [], (), {}) else f"`{shown}`"
            meaning = " ".join((field.description or "").split()).replace("|", "\\|")
            rows.append(f"| `{name}` | {shown} | {meaning} |")
    yield "\n".join(rows)


def api() -> Iterator[str]:
    yield "# Python reference"
    modules = [getattr(gdm, name) for name in gdm.__all__]
    for module in [gdm, *filter(inspect.ismodule, modules)]:
        yield f"## {module.__name__}"
        for name in module.__all__:
            if not isinstance(value := getattr(module, name), ModuleType) and callable(value):
                yield from _entry(f"{module.__name__}.{name}", value)
    yield "## What every learner shares"
    yield from _entry("Learner", gdm.MDLA.__base__)
    yield from _entry("Code", inspect.signature(gdm.sparse_encode).return_annotation)
    yield from _entry("Summary", inspect.signature(gdm.run).return_annotation)


def _entry(name: str, value: Any, level: str = "###") -> Iterator[str]:
    yield f"{level} {name}"
    if not (inspect.isclass(value) and issubclass(value, Exception)):
        yield f"`{name}({_parameters(value)})`"
    yield _as_markdown(inspect.cleandoc(value.__doc__ or ""))
    for method, function in vars(value).items() if inspect.isclass(value) else ():
        if inspect.isfunction(function) and function.__doc__ and not method.startswith("_"):
            yield from _entry(f"{name}.{method}", function, "####")


def _parameters(value: Any) -> str:
    signature = inspect.signature(value)
    plain = [
        p.replace(annotation=p.empty) for p in signature.parameters.values() if p.name != "self"
    ]
    return str(inspect.Signature(plain))[1:-1]


def _as_markdown(docstring: str) -> str:
    """Turn the indented `name: text` lines of a section into a list."""
    return re.sub(r"(?m)^    (\w+): ", r"- `\1`: ", docstring)


def commands() -> Iterator[str]:
    yield "# Commands"
    yield "The exit status is 0 on success, 1 if work failed and 2 if the input is wrong."
    for command in COMMANDS:
        words = [command.__name__, "--help"]
        text = CliRunner().invoke(app, words, prog_name="gdm", terminal_width=100).output
        yield from (f"## gdm {command.__name__}", f"```text\n{text}```")


if __name__ == "__main__":
    for name, text in pages().items():
        Path(__file__).with_name(name).write_text(text, encoding="utf-8")
