"""`gdm run`."""

from pathlib import Path
from typing import Annotated

import typer

import gdm
from gdm.cli.options import Workers


def run(
    study: Annotated[Path, typer.Argument(help="The study file.")] = Path("study.toml"),
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show the plan and its needs; change nothing.")
    ] = False,
    workers: Workers = None,
    cluster: Annotated[
        str | None, typer.Option(help="local, slurm, pbs, sge, lsf, kubernetes or an address.")
    ] = None,
    store: Annotated[str | None, typer.Option(help="Use this store, not the study's.")] = None,
    verify: Annotated[
        bool, typer.Option("--verify", help="Read back large objects too; rebuild damaged ones.")
    ] = False,
) -> None:
    """Compute what a study's store lacks."""
    try:
        summary = gdm.run(
            study, store=store, workers=workers, cluster=cluster, dry_run=dry_run, verify=verify
        )
    except KeyboardInterrupt:
        typer.echo("Interrupted. Finished work is kept, and another run resumes from it.", err=True)
        raise
    if summary.failures:
        raise typer.Exit(1)
