"""`gdm report`."""

from pathlib import Path
from typing import Annotated

import typer

from gdm.cli.options import RunNumber, Store
from gdm.errors import InputError


def report(
    store: Store,
    output: Annotated[Path, typer.Option("--output", "-o", help="The HTML file to write.")] = Path(
        "report.html"
    ),
    run: RunNumber = None,
) -> None:
    """Write a run's report as one self-contained HTML file."""
    from gdm.report.page import render
    from gdm.storage.objects import open_store
    from gdm.storage.results import open_variants
    from gdm.storage.runs import choose_run

    if output.is_dir() or not output.parent.is_dir():
        raise InputError(f"--output must name a file in a folder that exists, not {output}.")
    objects = open_store(store)
    record = choose_run(objects, run)
    output.write_text(render(open_variants(objects, record), record), encoding="utf-8")
    typer.echo(f"Report: {output.absolute()}")
