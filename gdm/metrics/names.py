"""Finding a ground or a set metric by its name."""

from difflib import get_close_matches
from typing import TypeVar

from gdm.errors import InputError

Entry = TypeVar("Entry")


def look_up(table: dict[str, Entry], name: object, kind: str) -> Entry:
    """Return `table[name]`, or raise `InputError` with the nearest name and all the valid ones."""
    if isinstance(name, str) and name in table:
        return table[name]
    nearest = get_close_matches(str(name).lower(), table, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    raise InputError(f"Unknown {kind} {name!r}.{hint} Choose from: {', '.join(table)}.")
