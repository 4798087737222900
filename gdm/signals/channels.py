"""Channel names and types, which files spell in many ways."""

import re
from functools import cache

# Formats without channel types call everything EEG, so the name has to tell.
_TYPE_BY_NAME = {
    "eog": r".*eog.*|[lr]oc([^a-z].*)?",
    "ecg": r".*e[ck]g.*",
    "emg": r".*emg.*|chin.*",
    "stim": r"(status|trig(ger)?s?|stim?|markers?|events?)([^a-z].*)?",
    "misc": r"(exg|gsr|eda|erg|resp\w*|plet\w*|temp\w*|s[ap]o2|pulse|photic|aux|misc|acc\w*|gyro\w*"
    r"|counter|time\w*|battery|packet\w*|dc|ppg|bip)([^a-z].*)?",
}


def tidy(name: str) -> str:
    """Remove padding and clinical decoration: `Cz..` and `EEG Cz-REF` become `Cz`."""
    bare = re.sub(r"(?i)^EEG[ _:-]+(?=[a-z])|-REF$", "", name.strip().rstrip(". "))
    return bare or name


@cache
def key(name: str) -> str:
    """Return a text that is equal for two spellings of one channel."""
    return tidy(name).casefold()


def type_by_name(name: str) -> str:
    """Return the type of a channel that its file calls EEG."""
    matches = (kind for kind, names in _TYPE_BY_NAME.items() if re.fullmatch(names, key(name)))
    return next(matches, "eeg")
