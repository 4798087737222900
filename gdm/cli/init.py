"""`gdm init`."""

import shlex
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gdm.errors import InputError
from gdm.messages import listing

if TYPE_CHECKING:
    from gdm.signals.guessing.study import Proposal

MAX_ROWS = 30


def init(
    folder: Annotated[str, typer.Argument(help="The folder of recordings.")] = ".",
    output: Annotated[Path, typer.Option("--output", "-o", help="The study file to write.")] = Path(
        "study.toml"
    ),
    force: Annotated[bool, typer.Option(help="Replace the study file and its manifest.")] = False,
) -> None:
    """Look at a folder of recordings, and write a commented study file for them."""
    from gdm.signals.guessing.write import write_study

    if output.exists() and not force:
        raise InputError(f"{output} exists. Pass --force to replace it, or choose with --output.")
    _show(write_study(folder, output, force))
    typer.echo(f"Wrote {output}. Next: gdm run {shlex.quote(str(output))}")


def _show(proposal: "Proposal") -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table

    from gdm.signals.folders import natural, split

    names = ("Subject", "Session", "Files (pooled)", "Channels", "Hz", "Events")
    table = Table(*(Column(name, overflow="fold") for name in names), box=box.SIMPLE_HEAD)
    for session, looks in list(proposal.looks.items())[:MAX_ROWS]:
        events = sum((Counter(look.header["events"]) for look in looks), Counter())
        table.add_row(
            session.subject,
            session.session,
            "\n".join(split(look.file.location)[1] for look in looks),
            listing({len(look.header["channels"]) for look in looks}),
            listing({f"{look.header['sfreq']:g}" for look in looks}),
            listing(
                f"{text}\N{MULTIPLICATION SIGN}{events[text]}"
                for text in sorted(events, key=natural)
            ),
        )
    console = Console(markup=False, highlight=False, emoji=False)
    console.print(table)
    subjects = {session.subject for session in proposal.looks}
    files = sum(map(len, proposal.looks.values()))
    shown = f" (the first {MAX_ROWS} are shown)" if len(proposal.looks) > MAX_ROWS else ""
    console.print(
        f"Subjects: {len(subjects)}. Sessions: {len(proposal.looks)}{shown}. Files: {files}."
    )
    console.print(f"Channels: {len(proposal.channels)} ({listing(proposal.channels)}).\n\nGuessed:")
    for guess in proposal.guesses:
        console.print(f"- {guess}", soft_wrap=True)
    console.print()
