"""`gdm compare`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from gdm.cli.output import Format, print_rows
from gdm.errors import InputError

ATOM_AXES = ("atom", "channel", "time")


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
    key: Annotated[str | None, typer.Option(help="The variable, if a file holds several.")] = None,
    axes: Annotated[
        str | None,
        typer.Option(help="The arrays' axes, such as time,atom. [default: atom,channel,time]"),
    ] = None,
    form: Annotated[Format, typer.Option("--format")] = Format.table,
) -> None:
    """Measure the distance between two dictionaries saved by any tool."""
    from gdm.metrics.tensor import distance_tensor

    grounds, metrics = ground or ["chordal"], metric or ["wasserstein"]
    a, b = ([_read_atoms(path, key, axes)] for path in (first, second))
    values = distance_tensor(a, b, grounds=grounds, metrics=metrics, p=p, rank=rank)[..., 0, 0]
    rows = [
        (ground_name, metric_name, value)
        for ground_name, row in zip(grounds, values.tolist(), strict=True)
        for metric_name, value in zip(metrics, row, strict=True)
    ]
    print_rows(("ground", "metric", "distance"), rows, form)


def _read_atoms(path: Path, key: str | None, axes: str | None) -> Any:
    from gdm.arrays import as_atoms
    from gdm.signals.arrays import read_array

    atoms = read_array(path, key)
    try:
        return as_atoms(_in_order(atoms, axes) if axes else atoms)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _in_order(atoms: Any, axes: str) -> Any:
    names = [name.strip().lower() for name in axes.split(",")]
    if sorted(names) not in (["atom", "time"], sorted(ATOM_AXES)):
        raise InputError(f"--axes must name atom, time and perhaps channel, not {axes!r}.")
    if isinstance(atoms, list):
        return [
            _in_order(atom[None], ",".join(sorted(names, key="atom".__ne__)))[0] for atom in atoms
        ]
    if atoms.ndim != len(names):
        raise InputError(f"--axes names {len(names)} axes, but the array has shape {atoms.shape}.")
    return atoms.transpose([names.index(name) for name in ATOM_AXES if name in names])
