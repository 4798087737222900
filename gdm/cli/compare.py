"""`gdm compare`."""

from pathlib import Path
from typing import Annotated

import typer

from gdm.cli.output import Format, print_columns
from gdm.errors import InputError


def compare(
    first: Annotated[Path, typer.Argument(help="A dictionary in a .npy, .npz or .mat file.")],
    second: Annotated[Path, typer.Argument(help="Another one.")],
    ground: Annotated[
        list[str] | None,
        typer.Option(help="Distance between atoms; repeatable. [default: chordal]"),
    ] = None,
    metric: Annotated[
        list[str] | None,
        typer.Option(help="wasserstein or hausdorff; repeatable. [default: wasserstein]"),
    ] = None,
    p: Annotated[float, typer.Option("--p", "-p", help="Wasserstein's order; may be inf.")] = 1.0,
    rank: Annotated[int | None, typer.Option(help="Keep this many directions an atom.")] = None,
    key: Annotated[
        list[str] | None,
        typer.Option(
            help="The variable, if a file holds several. Once for both, or once for each."
        ),
    ] = None,
    axes: Annotated[
        list[str] | None,
        typer.Option(help="The axes, such as time,atom, likewise. [default: atom,channel,time]"),
    ] = None,
    form: Annotated[Format, typer.Option("--format", "-f")] = Format.table,
) -> None:
    """Measure the distance between two dictionaries saved by any tool."""
    import numpy as np

    from gdm.cli.atom_files import check_orientation, describe, read_atoms
    from gdm.metrics.tensor import distance_tensor

    grounds, metrics = ground or ["chordal"], metric or ["wasserstein"]
    a, b = map(read_atoms, (first, second), _for_each(key, "--key"), _for_each(axes, "--axes"))
    if not axes:
        check_orientation(first, a, b[0].shape[1])
        check_orientation(second, b, a[0].shape[1])
    values = distance_tensor([a], [b], grounds=grounds, metrics=metrics, p=p, rank=rank)[..., 0, 0]
    if form is Format.table:
        typer.echo(f"{first}: {describe(a)}\n{second}: {describe(b)}", err=True)
    columns = np.repeat(grounds, len(metrics)), np.tile(metrics, len(grounds)), values.ravel()
    print_columns(("ground", "metric", "distance"), [columns], form)


def _for_each(values: list[str] | None, option: str) -> list[str | None]:
    """Return an option's value for each of the two files. An empty one means the default."""
    given = [value or None for value in values or [""]]
    if len(given) > 2:
        raise InputError(f"Give {option} once for both files, or once for each.")
    return [given[0], given[-1]]
