"""Rows as a table, CSV or JSON. Users' text stays text in each."""

import csv
import io
import itertools
import json
import math
import sys
from collections.abc import Callable, Iterable, Sequence
from enum import StrEnum
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import numpy as np

TABLE_ROWS = 1000

Rows = Iterable[Sequence[Any]]
# Each block holds some rows, as an array for each column.
Blocks = Iterable[Sequence["np.ndarray"]]


class Format(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"


def print_columns(header: Sequence[str], blocks: Blocks, form: Format) -> None:
    if form is Format.table:
        shown = ([column[: TABLE_ROWS + 1].tolist() for column in block] for block in blocks)
        print_table(header, (row for block in shown for row in zip(*block, strict=True)))
    else:
        (_print_csv if form is Format.csv else _print_json)(header, blocks)


def print_table(header: Sequence[str], rows: Rows) -> None:
    shown = [list(map(_readable, row)) for row in itertools.islice(rows, TABLE_ROWS + 1)]
    lines = [header, *shown[:TABLE_ROWS]]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(map(str.ljust, line, widths)).rstrip())
    if len(shown) > TABLE_ROWS:
        print(f"These are the first {TABLE_ROWS:,} rows. Select fewer, or use --format csv.")


def _readable(cell: Any) -> str:
    text = f"{cell:.6g}" if isinstance(cell, float) else str(cell)
    return text if text.isprintable() else repr(text)


def _print_csv(header: Sequence[str], blocks: Blocks) -> None:
    print(",".join(map(_csv_cell, header)))
    for block in blocks:
        columns = (_spelled(column, _csv_cell) for column in block)
        sys.stdout.write("\n".join([*map(",".join, zip(*columns, strict=True)), ""]))


def _csv_cell(cell: Any) -> str:
    """A spreadsheet would run text that starts like a formula; an apostrophe keeps it text."""
    is_formula = isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r"))
    csv.writer(text := io.StringIO()).writerow([f"'{cell}" if is_formula else cell])
    return text.getvalue().removesuffix("\r\n")


def _print_json(header: Sequence[str], blocks: Blocks) -> None:
    fields = ", ".join(f"{json.dumps(name).replace('%', '%%')}: %s" for name in header)
    separator = "\n "
    sys.stdout.write("[")
    for block in blocks:
        rows = zip(*(_spelled(column, _json_cell) for column in block), strict=True)
        if records := list(map(f"{{{fields}}}".__mod__, rows)):
            sys.stdout.write(separator + ",\n ".join(records))
            separator = ",\n "
    print("\n]")


def _json_cell(cell: Any) -> str:
    """JSON has no infinity."""
    return json.dumps(str(cell) if isinstance(cell, float) and not math.isfinite(cell) else cell)


def _spelled(column: "np.ndarray", spell: Callable[[Any], str]) -> list[str]:
    """Spell each distinct cell once. A finite float shows the digits that it has and no more."""
    if column.dtype.kind == "f" and (abs(column) < math.inf).all():
        return column.astype(str).tolist()
    cells = column.tolist()
    return list(map({cell: spell(cell) for cell in set(cells)}.__getitem__, cells))
