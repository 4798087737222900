"""The one reader of users' CSV and TSV tables, as spreadsheets and people save them."""

import csv
import io
import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from gdm import locations
from gdm.errors import InputError
from gdm.messages import listing

MAX_BYTES = 64 * 2**20
MAX_TITLE_LINES = 50
MISSING = {"", "n/a", "na", "nan", "#n/a", "null", "none", "-", "–", "?", "."}
SUBJECT = ("subject", "subject_id", "participant_id", "participant", "subjects", "sub", "id")

Spellings = tuple[str, ...]

_NUMBER = {
    mark: re.compile(
        rf"[+-]?(([1-9]\d{{0,2}}([{group} ']\d{{3}})+|\d+)([{mark}]\d*)?|[{mark}]\d+)(e[+-]?\d+)?",
        re.ASCII | re.IGNORECASE,
    )
    for mark, group in (".,", ",.")
}


@dataclass(frozen=True)
class Table:
    """Cells as text. Column names are in lower case, with `_` for spaces."""

    location: str
    columns: dict[str, list[str]]
    lines: list[int]
    delimiter: str

    def place(self, row: int) -> str:
        return f"{self.location}, line {self.lines[row]}"

    def filled(self, column: str) -> list[str]:
        """Return a column that may have no empty cell."""
        cells = self.columns[column]
        if "" in cells:
            raise InputError(f"{self.place(cells.index(''))}: the {column} is empty")
        return cells

    def numbers(self, column: str) -> list[float | None]:
        """Return a column's numbers, with None where one is missing."""
        return [self._number(cell, row, column) for row, cell in enumerate(self.columns[column])]

    def _number(self, cell: str, row: int, column: str) -> float | None:
        if cell.casefold() in MISSING:
            return None
        readings = number_readings(cell)
        if len(set(readings.values())) == 1:
            return readings.popitem()[1]
        if not readings:
            raise InputError(f"{self.place(row)}: '{cell}' under {column} is not a number")
        if self._decimal_mark is None:
            raise InputError(
                f"{self.place(row)}: '{cell}' under {column} could be {readings['.']:g} or "
                f"{readings[',']:g}; write it with no thousands mark, or with another decimal"
            )
        return readings[self._decimal_mark]

    @cached_property
    def _decimal_mark(self) -> str | None:
        """The mark that the table's unambiguous numbers agree on."""
        cells = {cell for column in self.columns.values() for cell in column}
        readings = [(cell, number_readings(cell)) for cell in cells]
        marks = {next(iter(found)) for _, found in readings if len(found) == 1}
        if len(marks) == 1:
            return marks.pop()
        has_commas = any("," in cell and found for cell, found in readings)
        return None if marks or has_commas or self.delimiter == ";" else "."


def number_readings(cell: str) -> dict[str, float]:
    """Return the cell's value under each decimal mark that makes it a number."""
    text = unicodedata.normalize("NFKC", cell).replace("−", "-").replace("’", "'").rstrip("% ")
    readings = {
        mark: float(re.sub(rf"[^\deE+\-{mark}]", "", text).replace(",", "."))
        for mark, expression in _NUMBER.items()
        if expression.fullmatch(text)
    }
    return {mark: value for mark, value in readings.items() if math.isfinite(value)}


def read_text(location: str) -> str:
    """Return a file's text, with `\\n` ending each line."""
    from bs4 import UnicodeDammit

    try:
        with locations.local_copies([location]) as paths, paths[location].open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {location}: {error.strerror or error}") from error
    if len(content) > MAX_BYTES:
        raise InputError(f"{location} is larger than {MAX_BYTES >> 20} MB, the limit for a table")
    text = UnicodeDammit(content, user_encodings=["utf-8", "cp1252"]).unicode_markup or ""
    if "\0" in text:
        raise InputError(f"{location} is not text; save it as CSV")
    return re.sub(r"\r+\n?", "\n", text)


def read_table(location: str, wanted: dict[str, Spellings], required: list[Spellings]) -> Table:
    """Read the table whose header is the first line that has every `required` column.

    `wanted` gives the spellings of some columns, best first; they are renamed to its keys.
    """
    text = read_text(location)
    delimiter, start = _find_header(text, required, location)
    reader = csv.reader(
        _lines(text)[start:],
        delimiter=delimiter,
        skipinitialspace=delimiter != "\t",
    )
    try:
        header = _header(next(reader), wanted, location)
        numbered = [(start + reader.line_num, [cell.strip() for cell in row]) for row in reader]
    except csv.Error as error:
        raise InputError(f"{location}, line {start + reader.line_num}: {error}") from error
    rows = {line: row for line, row in numbered if any(row)}
    _check_rows(rows, header, location)
    columns = {
        name: [row[index] if index < len(row) else "" for row in rows.values()]
        for index, name in enumerate(header)
        if name
    }
    return Table(location, columns, list(rows), delimiter)


def _lines(text: str) -> list[str]:
    return io.StringIO(text).readlines()


def _name(cell: str) -> str:
    return re.sub(r"\s+", "_", cell.strip().casefold())


def _find_header(text: str, required: list[Spellings], location: str) -> tuple[str, int]:
    """Return the delimiter and the header's line, under any title."""
    candidates = []
    for number, line in enumerate(_lines(text)[:MAX_TITLE_LINES]):
        for delimiter in "\t;,|":
            names = {_name(cell.strip(' "')) for cell in line.strip("\n").split(delimiter)}
            if all(names & set(spellings) for spellings in required):
                candidates.append((len(names - {""}) == 1, number, delimiter))
    if not candidates:
        wanted = " and ".join(f"'{spellings[0]}'" for spellings in required)
        raise InputError(f"{location} has no header line that names {wanted}")
    _, number, delimiter = min(candidates, key=lambda candidate: candidate[:2])
    return delimiter, number


def _header(cells: list[str], wanted: dict[str, Spellings], location: str) -> list[str]:
    names = [_name(cell) for cell in cells]
    if repeated := [name for name, count in Counter(names).items() if name and count > 1]:
        raise InputError(f"{location} has two columns named '{repeated[0]}'")
    for name, spellings in wanted.items():
        if found := [spelling for spelling in spellings if spelling in names]:
            names = [name if n == found[0] else "" if n == name else n for n in names]
    return names


def _check_rows(rows: dict[int, list[str]], header: list[str], location: str) -> None:
    if not rows:
        raise InputError(f"{location} has no rows under its header")
    width = max((index + 1 for index, name in enumerate(header) if name), default=0)
    for line, row in rows.items():
        if any(row[width:]):
            raise InputError(
                f"{location}, line {line}: more cells than the header's {width}; "
                "quote cells that contain the separator"
            )


def read_scores(location: str, subjects: Iterable[str] = ()) -> dict[str, dict[str, float]]:
    """Return each subject's numbers by column, without missing cells and columns of text.

    An id that differs from just one of `subjects` only in letter case, leading zeros or a `sub-`
    prefix, as after a trip through a spreadsheet, takes that subject's name.
    """
    table = read_table(location, {"subject": SUBJECT}, [SUBJECT])
    scores: dict[str, dict[str, float]] = {}
    for row, name in enumerate(_match_ids(table.filled("subject"), set(subjects))):
        if name in scores:
            raise InputError(f"{table.place(row)}: subject '{name}' has a row already")
        scores[name] = {}
    numeric = [
        name for name, cells in table.columns.items() if name != "subject" and _numeric(cells)
    ]
    if not numeric:
        raise InputError(f"{location} has no column of numbers among {listing(table.columns)}")
    for column in numeric:
        for own, value in zip(scores.values(), table.numbers(column), strict=True):
            if value is not None:
                own[column] = value
    return scores


def _numeric(cells: list[str]) -> bool:
    """Mostly numbers, so that one mistyped number is an error and not a lost column."""
    given = [bool(number_readings(cell)) for cell in cells if cell.casefold() not in MISSING]
    return 2 * sum(given) >= len(given) > 0


def _match_ids(ids: list[str], subjects: set[str]) -> list[str]:
    unclaimed = defaultdict(list)
    for subject in subjects - set(ids):
        unclaimed[_loose(subject)].append(subject)
    matches = [[] if name in subjects else unclaimed[_loose(name)] for name in ids]
    return [found[0] if len(found) == 1 else n for n, found in zip(ids, matches, strict=True)]


def _loose(name: str) -> str:
    name = unicodedata.normalize("NFC", name).casefold()
    return re.sub(r"^(subject|sub|s)[-_ ]?(?=\d)|^sub-|(?<!\d)0+(?=\d)", "", name)
