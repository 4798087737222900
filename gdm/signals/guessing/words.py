"""What the words in people's file names usually mean."""

import re
from collections.abc import Iterable

from gdm.signals.folders import split_suffix

STAMP = r"(?:19|20)\d\d[-._]?[01]\d[-._]?[0-3]\d(?:[-_T ]?\d\d[-.:_h]?\d\d(?:[-.:_m]?\d\d)?)?"
# Each announces the value that follows it.
KEYWORDS = {
    "subject": "subject|subj|sub|sbj|participant|patient|pat|id|vp|s|p",
    "session": "session|sess|ses|day|visit|night|week",
    "run": "run|block|part|r",
    "group": "group|grp|cohort|site",
}
GROUP = (
    r"patients?|controls?|ctrls?|ctl|hc|healthy|cases|young(?:er)?|elderly|adults|children"
    r"|(?:fe)?males?|(?:wo)?men|experts?|novices?|adhd|asd|mci|mdd|(?:group|cohort|site)[a-z]?"
)
_OCCASION = (
    r"(?:pre|post)(?:[-_ ]?(?:test|op|treatment|training))?|before|during|after|baseline"
    r"|follow[-_ ]?up|(?:re)?test|train(?:ing)?|eval(?:uation)?|calibration|morning|evening"
    r"|rest(?:ing)?|task|(?:eyes[-_ ]?)?(?:open|closed)|awake|sleep"
    rf"|(?:{KEYWORDS['session']})[-_ ]?\d+"
)
_STAGE = (
    r"(?i:raw|orig(?:inal)?|epo(?:chs|ched)?|filt(?:ered)?(?:[-_]?\d+-\d+(?:hz)?)?|clean(?:ed)?|ica"
    r"|pruned|(?:pre)?proc(?:essed)?|derivatives|t?sss|(?:re|down)sampled|reref|notch(?:ed)?)"
)


def are_groups(values: Iterable[str]) -> bool:
    """One known word is enough, since no list holds every diagnosis that controls stand beside."""
    distinct = set(values)
    known = any(re.search(rf"(?i)(?<![^\W_])(?:{GROUP})(?![^\W_])", v) for v in distinct)
    return known and not any(map(is_occasion, distinct))


def is_occasion(value: str) -> bool:
    """Say whether a word tells when, or in what state, someone was recorded."""
    return bool(re.fullmatch(_OCCASION, value, re.IGNORECASE))


def is_date(value: str) -> bool:
    return bool(re.fullmatch(STAMP, value))


def stages(path: str) -> list[str]:
    """Return the words that tell how far a file has been processed, in lower case."""
    return [word.lower() for word in re.findall(rf"(?<![^\W_]){_STAGE}(?![^\W_])", path)]


def without_stages(path: str) -> str:
    """Return what the versions of a recording share: the path without those words or a suffix."""
    stem = split_suffix(path)[0]
    bare = re.sub(rf"[-_ .]{_STAGE}(?![^\W_])", "", stem)
    bare = re.sub(rf"(?<![^/]){_STAGE}(?:[-_ .]|(?=/|$))", "", bare)
    bare = re.sub(r"[-_](?:eeg|meg)$", "", bare)
    return "/".join(filter(None, bare.split("/"))) or stem
