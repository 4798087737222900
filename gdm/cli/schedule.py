"""`gdm schedule`."""

from pathlib import Path
from typing import Annotated

import typer


def schedule(
    study: Annotated[Path, typer.Argument(help="The study file.")],
    cron: Annotated[str, typer.Option(help='When to run: "0 2 * * *" is every night at two.')],
    timezone: Annotated[
        str | None, typer.Option(help="Such as Europe/Paris. Default: this machine's.")
    ] = None,
    store: Annotated[str | None, typer.Option(help="Use this store instead.")] = None,
    workers: Annotated[int | None, typer.Option(help="Use this many workers.")] = None,
    cluster: Annotated[str | None, typer.Option(help="A kind of cluster, or an address.")] = None,
) -> None:
    """Serve a study on a cron schedule. Each run computes only what new recordings add."""
    from gdm.flows.schedule import serve

    serve(
        study,
        cron,
        timezone=timezone,
        store=store,
        workers=workers,
        cluster=cluster,
        say=typer.echo,
    )
