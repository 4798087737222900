"""Rows as a table, CSV or JSON. Users' text stays text in each."""

import csv
import itertools
import json
import sys
from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import Any

TABLE_ROWS = 1000

Rows = Iterable[Sequence[Any]]


class Format(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"


def print_rows(header: Sequence[str], rows: Rows, form: Format) -> None:
    {Format.table: print_table, Format.csv: _print_csv, Format.json: _print_json}[form](
        header, rows
    )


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


def _print_csv(header: Sequence[str], rows: Rows) -> None:
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerows(map(_no_formula, row) for row in itertools.chain([header], rows))


def _no_formula(cell: Any) -> Any:
    """A spreadsheet would run text that starts like a formula; an apostrophe keeps it text."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r")) else cell


def _print_json(header: Sequence[str], rows: Rows) -> None:
    print("[", end="")
    for number, row in enumerate(rows):
        cells = (_finite(cell) if isinstance(cell, float) else cell for cell in row)
        record = json.dumps(dict(zip(header, cells, strict=True)))
        print(f"{',' if number else ''}\n {record}", end="")
    print("\n]")


def _finite(number: float) -> float | str:
    """JSON has no infinity."""
    return number if number - number == 0 else str(number)
