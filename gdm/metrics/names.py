"""Finding a ground or a set metric by its name."""

from typing import TypeVar

from gdm.errors import InputError
from gdm.messages import did_you_mean

Entry = TypeVar("Entry")


def look_up(table: dict[str, Entry], name: object, kind: str) -> Entry:
    """Return `table[name]`, or raise `InputError` with the nearest name and all the valid ones."""
    if isinstance(name, str) and name in table:
        return table[name]
    hint = did_you_mean(str(name), table)
    raise InputError(f"Unknown {kind} {name!r}. {hint}Choose from: {', '.join(table)}.")
