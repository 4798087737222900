"""Read the subject, session and run from paths that have no common form, word by word."""

import re
from collections import defaultdict

from gdm.signals.guessing.words import GROUP, KEYWORDS, STAMP, are_groups, is_date, is_occasion

_NUMBERED = r"(?i:{})[-_ ]?\d+"
_ID = _NUMBERED.format(f"{KEYWORDS['subject']}|{GROUP}")
_RUN = _NUMBERED.format(KEYWORDS["run"])
_SESSION = _NUMBERED.format(KEYWORDS["session"])
_WORD = re.compile(rf"{STAMP}(?!\d)|{_ID}|{_RUN}|{_SESSION}|[^\s_/-]+")


def irregular_fields(stems: list[str]) -> list[dict[str, str]]:
    """Return each path's fields. Whatever is not its group, subject or run is its session."""
    parts = [stem.split("/") for stem in stems]
    while all(len(own) > 1 and own[0] == parts[0][0] for own in parts):
        parts = [own[1:] for own in parts]
    rows: list[dict[str, str]] = [{} for _ in parts]
    if all(len(own) > 1 for own in parts) and are_groups(own[0] for own in parts):
        rows = [{"group": own.pop(0)} for own in parts]
    words = [_WORD.findall("/".join(own)) for own in parts]
    shared = set(words[0]).intersection(*words)
    words = [[word for word in own if word not in shared] for own in words]
    subjects = _subjects(words, [own[:-1] for own in parts], shared)
    words = list(map(_without_subject, words, subjects))
    # A stray file without an id must not turn what all the others share into their session.
    usual = [set(own) for own, id_ in zip(words, subjects, strict=True) if re.fullmatch(_ID, id_)]
    if 2 * len(usual) > len(words):
        words = [[w for w in own if not all(w in other for other in usual)] for own in words]
    runs = _take_runs(words)
    return [
        row | {"subject": subject, "session": "_".join(own)} | ({"run": run} if any(runs) else {})
        for row, subject, own, run in zip(rows, subjects, words, runs, strict=True)
    ]


def _subjects(words: list[list[str]], folders: list[list[str]], shared: set[str]) -> list[str]:
    """An id such as sub3 if most paths have one, or else the first folder, or else a name."""
    ids = [next((word for word in own if re.fullmatch(_ID, word)), "") for own in words]
    if 2 * sum(map(bool, ids)) <= len(ids):
        # P300 is nobody's id.
        only = [w for w in sorted(shared) if re.fullmatch(_ID, w) and w[:2].isalpha()]
        ids = [only[0] if only else ""] * len(ids)
    return [
        own_id or next(filter(_may_be_a_name, own_folders), name)
        for own_id, own_folders, name in zip(ids, folders, _names(words), strict=True)
    ]


def _without_subject(words: list[str], subject: str) -> list[str]:
    """A name may come twice, in the folder and the file, but the second 2 of 2_2 is a session."""
    if subject.isdigit() and subject in words:
        place = words.index(subject)
        return words[:place] + words[place + 1 :]
    named = _WORD.findall(subject)
    return [word for word in words if word not in named]


def _may_be_a_name(word: str) -> bool:
    return not (is_date(word) or is_occasion(word) or re.fullmatch(_RUN, word))


def _names(words: list[list[str]]) -> list[str]:
    """The first word, and those that go with it always and with no other, as in anna_maria."""
    candidates = [list(filter(_may_be_a_name, own)) or [""] for own in words]
    files, owners = defaultdict(list), defaultdict(set)
    for own in candidates:
        files[own[0]].append(own)
        for word in own[1:]:
            owners[word].add(own[0])
    if len(files) == len(candidates):
        return ["_".join(own) for own in candidates]
    return [
        "_".join(
            [first, *(w for w in rest if len(owners[w]) == 1 and all(w in f for f in files[first]))]
        )
        for first, *rest in candidates
    ]


def _take_runs(words: list[list[str]]) -> list[str]:
    """Remove and return each path's run, with what only a few have after it, such as `redo`."""
    places = [
        next((i for i, w in enumerate(own) if re.fullmatch(_RUN, w)), len(own)) for own in words
    ]
    followed = sum(place + 1 < len(own) for own, place in zip(words, places, strict=True))
    runs = []
    for own, place in zip(words, places, strict=True):
        span = slice(place, None if 2 * followed < len(words) else place + 1)
        runs.append(re.sub(r"^\D+", "", "_".join(own[span])))
        del own[span]
    return runs
