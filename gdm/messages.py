"""Wording that messages share."""

from collections.abc import Iterable
from difflib import get_close_matches


def listing(items: Iterable[object], limit: int = 12) -> str:
    """Return the items with commas between them, cut short if there are many."""
    texts = [str(item) for item in items]
    more = f" and {len(texts) - limit} more" if len(texts) > limit else ""
    return ", ".join(texts[:limit]) + more or "none"


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """Return a question that offers the nearest known name and ends in a space, or else ""."""
    return "".join(f"Did you mean {near!r}? " for near in get_close_matches(name.lower(), known, 1))
