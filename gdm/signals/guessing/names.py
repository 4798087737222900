"""Guess from paths alone which part of each is the subject, the session and the run."""

import re
from dataclasses import dataclass

from gdm.signals import patterns
from gdm.signals.folders import split_suffix

_STAMP = r"(?:19|20)\d\d[-._]?[01]\d[-._]?[0-3]\d(?:[-_T ]?\d\d[-.:_h]?\d\d(?:[-.:_m]?\d\d)?)?"
# From finest to coarsest: the first that cuts every name alike is used.
_CUTS = (rf"{_STAMP}(?!\d)|\d+|[^\W\d_]+|.", r"[^_\- ]+|.", r"[^_]+|.", r".+")
_KEYWORDS = {
    "subject": "subject|subj|sub|sbj|participant|patient|pat|id|vp|s|p",
    "session": "session|sess|ses|day|visit|night|week",
    "run": "run|block|part|r",
}


@dataclass
class _Column:
    """What each path has at one place."""

    values: list[str]
    name: str | None = None

    @property
    def varies(self) -> bool:
        return len(set(self.values)) > 1


def guess_pattern(paths: list[str]) -> str | None:
    """Return a pattern for these relative paths, or None if they have no common form."""
    stems = [split_suffix(path)[0] for path in paths]
    suffixes = {path[len(stem) :] for path, stem in zip(paths, stems, strict=True)}
    if len(suffixes) > 1 or len({stem.count("/") for stem in stems}) > 1:
        return None
    columns: list[_Column] = []
    for names in zip(*(stem.split("/") for stem in stems), strict=True):
        columns += [*_cut(list(names)), _Column(["/"] * len(paths))]
    columns[-1] = _Column([suffixes.pop()] * len(paths))
    _name_by_keyword(columns, shortest=3)
    if not _name_the_rest(columns):
        return None
    if not _named(columns, "subject"):
        _name_by_keyword(columns, shortest=1)
    return "".join(
        _spell(column, after) for column, after in zip(columns, [*columns[1:], None], strict=True)
    )


def _cut(names: list[str]) -> list[_Column]:
    for cut in _CUTS:
        pieces = [re.findall(cut, name, re.DOTALL) for name in names]
        if len({len(own) for own in pieces}) == 1:
            columns = [_Column(list(values)) for values in zip(*pieces, strict=True)]
            if not any(c.varies and not c.values[0][0].isalnum() for c in columns):
                return _join_neighbours(columns)
    return [_Column(names)]


def _join_neighbours(columns: list[_Column]) -> list[_Column]:
    """P01 beside C01 is one id, whereas A01T beside A02E is an id and a session."""
    joined = columns[:1]
    for column in columns[1:]:
        last = joined[-1].values
        is_number = all(value.isdigit() for value in last) and len(set(map(len, last))) == 1
        goes_on = column.values[0].isdigit() or (column.varies and column.values[0][0].isalnum())
        if joined[-1].varies and goes_on and not is_number:
            joined[-1] = _Column([a + b for a, b in zip(last, column.values, strict=True)])
        else:
            joined.append(column)
    return joined


def _name_by_keyword(columns: list[_Column], shortest: int) -> None:
    """A number that never changes needs a keyword of `shortest` letters, or P300 would be one."""
    for name, keywords in _KEYWORDS.items():
        for keyword in keywords.split("|"):
            for index, column in enumerate(columns):
                before = "".join("\0" if c.varies else c.values[0] for c in columns[:index])
                follows = re.search(rf"(?i)(?<![a-z]){keyword}[-_ ]?$", before)
                is_value = column.varies or (
                    column.values[0].isdigit() and len(keyword) >= shortest
                )
                if follows and is_value and not column.name and not _named(columns, name):
                    column.name = name


def _named(columns: list[_Column], name: str) -> _Column | None:
    return next((column for column in columns if column.name == name), None)


def _name_the_rest(columns: list[_Column]) -> bool:
    """Say whether it worked. Files are pooled only if they are called runs."""
    unnamed = [column for column in columns if column.varies and not column.name]
    if not _named(columns, "subject") and unnamed:
        _likely_subject(unnamed).name = "subject"
    for number, column in enumerate(unnamed, 1):
        named = [other for other in columns if other.name]
        if column.name:
            continue
        if twin := next((other for other in named if other.values == column.values), None):
            column.name = twin.name
        elif _follows_from(column, named):
            column.name = f"part{number}"
        elif _named(columns, "session"):
            return False
        else:
            column.name = "session"
    return True


def _likely_subject(columns: list[_Column]) -> _Column:
    """The first that is no date, unless it is a word that only groups the ids after it."""
    first, *later = [c for c in columns if not re.fullmatch(_STAMP, c.values[0])] or columns
    ids = [c for c in (first, *later) if re.search(r"\d", c.values[0])]
    return ids[0] if ids and _follows_from(first, ids[:1]) else first


def _follows_from(column: _Column, others: list[_Column]) -> bool:
    rows = set(zip(column.values, *(other.values for other in others), strict=True))
    return len(rows) == len({row[1:] for row in rows})


def _spell(column: _Column, after: _Column | None) -> str:
    if not column.name:
        return patterns.escape(column.values[0])
    width = f":{len(column.values[0])}" if after and after.name else ""
    return f"{{{column.name}{width}}}"


def guess_fields(paths: list[str]) -> list[dict[str, str]]:
    """For paths with no common form: the first folder is the subject, and the rest the session."""
    parts = [split_suffix(path)[0].split("/") for path in paths]
    while all(len(own) > 1 and own[0] == parts[0][0] for own in parts):
        parts = [own[1:] for own in parts]
    if all(len(own) == 1 for own in parts):
        parts = [re.split(r"(?<=\d)[_ ]", own[0], maxsplit=1) for own in parts]
    return [{"subject": own[0], "session": "-".join(own[1:]) or "1"} for own in parts]
