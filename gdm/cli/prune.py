"""`gdm prune`."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from gdm.cli.options import Store

if TYPE_CHECKING:
    from gdm.storage.pruning import Unused


def prune(
    store: Store,
    keep: Annotated[int, typer.Option(min=1, help="How many of the latest results to keep.")],
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Delete without asking.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only list.")] = False,
) -> None:
    """List, then delete, what the last runs do not refer to."""
    from rich.filesize import decimal

    from gdm.storage import pruning
    from gdm.storage.objects import open_store

    def confirm(unused: list["Unused"]) -> bool:
        for item in unused:
            typer.echo(f"{decimal(item.size):>10}  {item.name}")
        if not unused or dry_run:
            return False
        size = decimal(sum(item.size for item in unused))
        try:
            return yes or typer.confirm(f"Delete these {len(unused)} ({size})?")
        except typer.Abort:
            if sys.stdin.isatty():
                raise
            typer.echo("\nNobody answered. Pass --yes to delete without asking.")
            return False

    deleted = pruning.prune(open_store(store), keep, confirm)
    freed = decimal(sum(item.size for item in deleted))
    typer.echo(f"Deleted {len(deleted)} ({freed})." if deleted else "Nothing was deleted.")
