"""Guess from paths alone which part of each is the subject, the session and the run."""

import re
from dataclasses import dataclass

from gdm.signals import patterns
from gdm.signals.folders import split_suffix
from gdm.signals.guessing.words import KEYWORDS, STAMP, are_groups, is_date, is_occasion

# From finest to coarsest: the first that cuts every name alike is used.
_CUTS = (rf"{STAMP}(?!\d)|\d+|[^\W\d_]+|.", r"[^_\- ]+|.", r"[^_]+|.", r".+")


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
    if len(suffixes) > 1 or not (columns := _named_columns(stems)):
        return None
    spelled = map(_spell, columns, [*columns[1:], None])
    return "".join(spelled) + patterns.escape(suffixes.pop())


def regular_fields(stems: list[str]) -> list[dict[str, str]] | None:
    """Return each path's fields, or None unless the names agree word for word in their form."""
    lengths = {len(re.findall(_CUTS[0], stem.rpartition("/")[2], re.DOTALL)) for stem in stems}
    if len(lengths) > 1 or not (columns := _named_columns(stems)):
        return None
    named = {column.name: column.values for column in columns if column.name in KEYWORDS}
    return [{str(name): own[row] for name, own in named.items()} for row in range(len(stems))]


def _named_columns(stems: list[str]) -> list[_Column] | None:
    if len({stem.count("/") for stem in stems}) > 1:
        return None
    columns: list[_Column] = []
    for names in zip(*(stem.split("/") for stem in stems), strict=True):
        columns += [*_cut(list(names)), _Column(["/"] * len(stems))]
    del columns[-1]
    _name_sittings(columns)
    _name_by_keyword(columns, shortest=3)
    if not _name_the_rest(columns):
        return None
    if not _named(columns, "subject"):
        _name_by_keyword(columns, shortest=1)
    return columns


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


def _name_sittings(columns: list[_Column]) -> None:
    """In anna_s1, the s is for session if there are more names than numbers."""
    for index in range(len(columns) - 3):
        who, mark, letter, number = columns[index : index + 4]
        is_marked = {*mark.values} <= {"_", "-"} and {*letter.values} <= {"s", "S"}
        is_other = are_groups(who.values) or any(is_occasion(v) or is_date(v) for v in who.values)
        if is_marked and not is_other and len({*who.values}) > len({*number.values}):
            who.name, number.name = "subject", "session"
            numbers = (c for c in columns[index + 4 :] if c.varies and c.values[0].isdigit())
            if "/" not in {c.values[0] for c in columns[index:]} and (run := next(numbers, None)):
                run.name = "run"
            return


def _name_by_keyword(columns: list[_Column], shortest: int) -> None:
    """A number that never changes needs a keyword of `shortest` letters, or P300 would be one."""
    for name, keywords in KEYWORDS.items():
        for keyword in keywords.split("|"):
            for index, column in enumerate(columns):
                before = "".join("\0" if c.varies else c.values[0] for c in columns[:index])
                follows = re.search(rf"(?i)(?<![a-z]){keyword}[-_ ]?$", before)
                is_value = column.varies or (
                    column.values[0].isdigit() and len(keyword) >= shortest and name != "group"
                )
                if follows and is_value and not column.name and not _named(columns, name):
                    column.name = name


def _named(columns: list[_Column], name: str) -> _Column | None:
    return next((column for column in columns if column.name == name), None)


def _name_the_rest(columns: list[_Column]) -> bool:
    """Say whether it worked. Files are pooled only if they are called runs."""
    unnamed = [column for column in columns if column.varies and not column.name]
    if not _named(columns, "subject") and (subject := _likely_subject(unnamed)):
        subject.name = "subject"
    if not _named(columns, "group") and (group := _likely_group(columns)):
        group.name = "group"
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


def _likely_subject(columns: list[_Column]) -> _Column | None:
    """The first that is no occasion or date, unless it is a word that groups those after it."""
    columns = [c for c in columns if not all(map(is_occasion, c.values))]
    columns = [c for c in columns if not is_date(c.values[0])] or columns
    if not columns:
        return None
    first, *later = [c for c in columns if not are_groups(c.values)] or columns
    ids = [c for c in (first, *later) if re.search(r"\d", c.values[0])]
    return ids[0] if ids and _follows_from(first, ids[:1]) else first


def _likely_group(columns: list[_Column]) -> _Column | None:
    """A word that several subjects share. Only a known one may have the same ids as another."""
    if not (subject := _named(columns, "subject")):
        return None
    is_before = True
    for column in columns:
        is_before &= column is not subject
        if column.name or not column.varies or re.search(r"\d", "".join(column.values)):
            continue
        is_fixed, is_known = _follows_from(column, [subject]), are_groups(column.values)
        is_shared = is_fixed and not _follows_from(subject, [column])
        if (is_known and (is_before or is_fixed)) or (is_before and is_shared):
            return column
    return None


def _follows_from(column: _Column, others: list[_Column]) -> bool:
    rows = set(zip(column.values, *(other.values for other in others), strict=True))
    return len(rows) == len({row[1:] for row in rows})


def _spell(column: _Column, after: _Column | None) -> str:
    if not column.name:
        return patterns.escape(column.values[0])
    width = f":{len(column.values[0])}" if after and after.name else ""
    return f"{{{column.name}{width}}}"
