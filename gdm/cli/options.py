"""Arguments and options that several commands share."""

import tomllib
from typing import Annotated, Any

import typer

from gdm.errors import InputError

Store = Annotated[str, typer.Argument(help="A store: a folder, or a URL such as s3://bucket/name.")]
RunNumber = Annotated[
    int | None, typer.Option("--run", help="An earlier run, by its number in `gdm status`.")
]
Workers = Annotated[
    int | None,
    typer.Option(
        min=0, help="Number of workers. 0 works in this process, without Dask or Prefect."
    ),
]
Where = Annotated[
    list[str] | None,
    typer.Option(metavar="KEY=VALUE", help="The variant, as in learn.sparsity=4. Repeatable."),
]


def parse_where(items: list[str] | None) -> dict[str, Any]:
    """Read KEY=VALUE items. A value is TOML where it can be, and otherwise text."""
    where = {}
    for item in items or []:
        key, equals, text = (part.strip() for part in item.partition("="))
        if not equals:
            raise InputError(f"--where takes KEY=VALUE, as in learn.sparsity=4, not {item!r}.")
        text = text.lower() if text.lower() in ("true", "false") else text
        try:
            where[key] = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            where[key] = text
    return where
