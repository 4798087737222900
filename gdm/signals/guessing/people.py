"""Settle whose recording each file is and from which session, and say where that is doubtful."""

import re
from collections import Counter

from gdm.messages import listing
from gdm.signals.guessing.irregular import irregular_fields
from gdm.signals.guessing.names import regular_fields
from gdm.signals.guessing.words import is_date, is_occasion, without_stages
from gdm.signals.sessions import ONLY_SESSION

Row = dict[str, str]


def guess_fields(paths: list[str], guesses: list[str]) -> list[Row]:
    """Return each relative path's subject and session, and any group and run."""
    stems = [without_stages(path) for path in paths]
    rows = regular_fields(stems) or irregular_fields(stems)
    is_named = any(row.get("subject") for row in rows)
    if len(rows) > 1 and not is_named:
        guesses.append(
            "Doubtful: the names tell sessions or runs apart but name nobody, so all files are "
            "taken as one subject's. If they are not, change the manifest's subject column."
        )
    rows = [
        _completed(row, stem if is_named else "") for row, stem in zip(rows, stems, strict=True)
    ]
    _doubt_folders(rows, stems, guesses)
    if "group" in rows[0]:
        _part_groups(rows, guesses)
    for name in ("subject", "session"):
        _spell_alike(rows, name, guesses)
    _part_namesakes(rows)
    return rows


def _completed(row: Row, name: str) -> Row:
    defaults = {"subject": name.replace("/", "_").strip() or "1", "session": ONLY_SESSION}
    return defaults | row | {key: row.get(key, "").strip() or defaults[key] for key in defaults}


def _doubt_folders(rows: list[Row], stems: list[str], guesses: list[str]) -> None:
    """Folders above the subjects may as well hold groups that are each numbered from 1."""
    above = {
        row["session"]
        for row, stem in zip(rows, stems, strict=True)
        if f"/{row['session']}/" in f"/{stem}".rpartition(row["subject"])[0]
    }
    if len(above) > 1 and not any(is_occasion(name) or is_date(name) for name in above):
        guesses.append(
            f"Doubtful: the folders {listing(sorted(above))} are taken as sessions of the same "
            "people. If they hold different people, replace files with a manifest that has the "
            "columns file, subject and group, and give each person a subject of their own."
        )


def _part_groups(rows: list[Row], guesses: list[str]) -> None:
    groups = listing(sorted({row["group"] for row in rows}))
    guesses.append(f"The subjects are in the groups {groups}, kept as the coordinate group.")
    if len({(row["group"], row["subject"]) for row in rows}) > len({r["subject"] for r in rows}):
        guesses.append(
            "Doubtful: the same id in two groups is taken as two people. If it is one, give "
            "both files one subject in the manifest, and their group as the session."
        )
        for row in rows:
            row["subject"] = f"{row['group']}-{row['subject']}"


def _spell_alike(rows: list[Row], name: str, guesses: list[str]) -> None:
    """Sub_1 is a slip for sub01, and Pre for pre."""

    def plain(text: str) -> str:
        return re.sub(r"(?<=[^\W\d_])[-_ ]?0*(?=\d)", "", text.casefold())

    counts = Counter(row[name] for row in rows)
    usual = {plain(text): text for text, _ in reversed(counts.most_common())}
    if slips := [f"{t} as {usual[plain(t)]}" for t in counts if t != usual[plain(t)]]:
        guesses.append(f"Taken as another spelling of one {name}: {listing(slips)}.")
    for row in rows:
        row[name] = usual[plain(row[name])]


def _part_namesakes(rows: list[Row]) -> None:
    """Files are pooled only if they are called runs, and `exclude` must tell any two apart."""
    seen = set()
    for row in rows:
        while tuple(row.values()) in seen:
            row["session"] += "_again"
        seen.add(tuple(row.values()))
