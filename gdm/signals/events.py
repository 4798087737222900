"""What an event's text means."""

import math
import re
import unicodedata
from functools import cache

from gdm.signals.recording import Event
from gdm.signals.settings import Preprocess

# How MNE, EEGLAB, BrainVision and GDF mark a place where the recording was interrupted.
_BREAK = re.compile(r"(?i)edge\b.*|edge_.*|(bad[ _])?boundary|new segment/.*|32766|-99(\.0)?")
# Such a type says only that something happened, and its value says what.
GENERIC = re.compile(r"(?i)stim(ulus)?|event|trigger|status|cue|marker")


def event_at(position: float, duration: float, text: str, code: str = "") -> Event:
    """Round to samples. EEGLAB puts a break between two, and the later one starts anew."""
    sample = math.ceil(position - 0.25) if names_a_break(text) else round(position)
    return Event(sample, round(duration), text, code)


def names_a_break(text: str) -> bool:
    return bool(_BREAK.fullmatch(text))


def is_break(event: Event) -> bool:
    return names_a_break(event.text)


def is_bad(event: Event) -> bool:
    return event.text.casefold().startswith("bad") and not is_break(event)


def is_marker(event: Event, preprocess: Preprocess) -> bool:
    return has_name((event.text,), preprocess.reject_markers)


def is_warning(event: Event, preprocess: Preprocess) -> bool:
    """Say whether an event tells against the data, and so counts even beside an event file."""
    return is_break(event) or is_bad(event) or is_marker(event, preprocess)


def is_named(event: Event, names: list) -> bool:
    """Say whether one of the names is an event's text, `text/code`, or a code that stands alone.

    A word in a table's `value` may be the answer to a cue, and so is not that cue.
    """
    stands_alone = event.code.lstrip("-").isdigit() or GENERIC.fullmatch(event.text)
    coded = {canonical(f"{event.text}/{event.code}"), *([event.code] if stands_alone else [])}
    is_coded = bool(event.code) and not coded.isdisjoint(map(canonical, names))
    return is_coded or has_name((event.text,), names)


def has_name(texts: tuple[str, ...], names: list) -> bool:
    """Say whether an event with these texts answers to one of the names, or has all its tags."""
    return any(_answers(text, name) for text in texts for name in names)


@cache
def _answers(text: str, name: str) -> bool:
    own = spellings(text)
    return canonical(name) in own or own.issuperset(map(canonical, name.split("/")))


@cache
def canonical(text: str) -> str:
    """Return the text with single spaces, and a whole number without its decimals."""
    return re.sub(r"^(-?\d+)\.0*$", r"\1", " ".join(unicodedata.normalize("NFC", text).split()))


@cache
def spellings(text: str) -> frozenset[str]:
    """The text, each of its `/` tags, and the code of a BrainVision stimulus."""
    code = re.fullmatch(r"(?:Stimulus/)?S\s*(\d+)", text)
    return frozenset(map(canonical, [text, *text.split("/"), *(code.groups() if code else ())]))
