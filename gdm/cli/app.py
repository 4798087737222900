"""The `gdm` command. Each subcommand imports what it needs only when it runs."""

import atexit
import gc
import signal
import sys
from typing import Annotated

import typer

import gdm
from gdm.cli.compare import compare
from gdm.cli.demo import demo
from gdm.cli.init import init
from gdm.cli.prune import prune
from gdm.cli.query import query
from gdm.cli.report import report
from gdm.cli.run import run
from gdm.cli.schedule import schedule
from gdm.cli.status import status
from gdm.cli.studies import studies
from gdm.errors import InputError, RunError

COMMANDS = (demo, init, run, status, query, report, compare, studies, schedule, prune)

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for command in COMMANDS:
    app.command()(command)


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"gdm {gdm.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Learn dictionaries from multichannel recordings, compare them and cluster them."""


def main() -> None:
    # Slurm and Kubernetes end a job with SIGTERM; clean up as after Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Most objects come from imports and never die, so looking for cycles among them is wasted.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    try:
        app(prog_name="gdm")
    except (InputError, RunError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(2 if isinstance(error, InputError) else 1)
