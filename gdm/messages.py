"""Wording that messages share."""

from collections.abc import Iterable


def listing(items: Iterable[object], limit: int = 12) -> str:
    """Return the items with commas between them, cut short if there are many."""
    texts = [str(item) for item in items]
    more = f" and {len(texts) - limit} more" if len(texts) > limit else ""
    return ", ".join(texts[:limit]) + more or "none"
