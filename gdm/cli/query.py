"""`gdm query`."""

import itertools
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import gdm
from gdm.cli.options import RunNumber, Store, Where, parse_where
from gdm.cli.output import Format, print_columns
from gdm.errors import InputError

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

Values = Annotated[list[str] | None, typer.Option(help="Keep only these. Repeatable.")]
Others = Annotated[list[str] | None, typer.Option(help="The same for the other side of a pair.")]
DICTIONARY_SUFFIXES = (".npy", ".npz", ".mat")


def query(
    store: Store,
    subject: Values = None,
    session: Values = None,
    label: Values = None,
    dictionary: Values = None,
    ground: Values = None,
    metric: Values = None,
    other_subject: Others = None,
    other_session: Others = None,
    other_label: Others = None,
    nearest: Annotated[
        int | None, typer.Option(min=1, metavar="K", help="List each one's K nearest neighbours.")
    ] = None,
    mean_by: Annotated[
        str | None, typer.Option(metavar="NAME", help="Average by a coordinate, such as subject.")
    ] = None,
    against: Annotated[
        Path | None,
        typer.Option(help="Rank the cohort against a recording, or atoms in .npy, .npz or .mat."),
    ] = None,
    events: Annotated[Path | None, typer.Option(help="That recording's event file.")] = None,
    labels: Annotated[Path | None, typer.Option(help="That recording's label file.")] = None,
    key: Annotated[str | None, typer.Option(help="Those atoms' variable, among several.")] = None,
    axes: Annotated[str | None, typer.Option(help="Their axes, as in `gdm compare`.")] = None,
    where: Where = None,
    run: RunNumber = None,
    form: Annotated[Format, typer.Option("--format", "-f")] = Format.table,
) -> None:
    """Print distances, nearest neighbours or group means, as a table, CSV or JSON."""
    from gdm.storage import queries

    if mean_by and (nearest or against):
        raise InputError("--mean-by cannot be combined with --nearest or --against.")
    if (events or labels or key or axes) and not against:
        raise InputError("--events, --labels, --key and --axes describe the file after --against.")
    planes = _given(ground=ground, metric=metric)
    own = _given(subject=subject, session=session, label=label, dictionary=dictionary)
    other = _given(subject=other_subject, session=other_session, label=other_label)
    with _plain_warnings():
        results = gdm.open_results(store, parse_where(where), run)
    tables: Iterable[pd.DataFrame]
    if against:
        options = {"count": nearest, "other": own | other, **planes}
        sides = {"events": events, "labels": labels}
        with _plain_warnings():
            tables = [_rank(results, against, sides, key, axes, options)]
    elif mean_by:
        tables = [queries.group_means(results, mean_by, other, **own, **planes)]
    else:
        tables = queries.pair_tables(results, nearest, other, own | planes)
    _print(iter(tables), form)


def _given(**options: list[str] | None) -> dict[str, Any]:
    return {name: values for name, values in options.items() if values}


@contextmanager
def _plain_warnings() -> Iterator[None]:
    with warnings.catch_warnings(record=True) as caught:
        yield
    for warning in caught:
        typer.echo(f"Warning: {warning.message}", err=True)


def _rank(
    results: "xr.Dataset",
    path: Path,
    sides: dict[str, Path | None],
    key: str | None,
    axes: str | None,
    options: dict[str, Any],
) -> "pd.DataFrame":
    from gdm.cli.atom_files import check_orientation, read_atoms
    from gdm.signals.patterns import escape

    if path.suffix.lower() in DICTIONARY_SUFFIXES:
        atoms = read_atoms(path, key, axes)
        if not axes:
            check_orientation(path, atoms, results.sizes["time"])
        return gdm.rank_dictionary(results, atoms, **options)
    recordings = {kind: escape(str(file)) for kind, file in sides.items() if file}
    return gdm.rank_recording(results, path, recordings, **options)


def _print(tables: Any, form: Format) -> None:
    first = next(tables)
    # A dictionary's id already spells out its subject, session and label.
    repeated = {
        f"{side}{name}" for side in ("", "other_") for name in ("subject", "session", "label")
    }
    hidden = repeated if form is Format.table and "dictionary" in first else set()
    header = [name for name in first if name not in hidden]
    every = itertools.chain([first], tables)
    print_columns(header, ([table[name].to_numpy() for name in header] for table in every), form)
