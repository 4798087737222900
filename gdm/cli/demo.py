"""`gdm demo`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from gdm.cli.options import Workers
from gdm.cli.run import run
from gdm.errors import InputError


def demo(
    folder: Annotated[Path, typer.Argument(help="Where to write it.")] = Path("gdm-demo"),
    workers: Workers = None,
) -> None:
    """Simulate a cohort, run a study on it and write the report."""
    from gdm.signals.cohort import write_cohort

    study, marker = folder / "study.toml", folder / ".gdm-demo"
    if marker.exists() and study.exists():
        typer.echo(f"Using the simulated cohort in {folder}.")
    elif folder.exists() and not marker.exists() and any(folder.iterdir()):
        raise InputError(f"{folder} already holds other files. Name an empty or new folder.")
    else:
        typer.echo(f"Writing a simulated cohort with known groups to {folder}.")
        folder.mkdir(parents=True, exist_ok=True)
        marker.touch()
        write_cohort(folder)
    run(study, workers=workers)
    typer.echo(f"Try: gdm query {shlex.quote(str(folder / 'results'))} --subject 01 --nearest 3")
