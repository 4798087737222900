"""`gdm studies`."""

from importlib.resources import files
from typing import Annotated

import typer


def studies(
    name: Annotated[str | None, typer.Argument(help="The study to print.")] = None,
) -> None:
    """List the ready-made studies, or print one: gdm studies NAME > study.toml"""
    texts = {
        file.name.removesuffix(".toml"): file.read_text(encoding="utf-8")
        for file in sorted(files("gdm.studies").iterdir(), key=str)
        if file.name.endswith(".toml")
    }
    if name is None:
        for study, text in texts.items():
            typer.echo(f"{study:<{max(map(len, texts))}}  {text.splitlines()[0].lstrip('# ')}")
        return
    from gdm.metrics.names import look_up

    typer.echo(look_up(texts, name.removesuffix(".toml"), "study"), nl=False)
