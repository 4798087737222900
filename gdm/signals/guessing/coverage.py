"""Say what the guessed classes leave out, and what the files do not tell."""

from collections import Counter, defaultdict

from gdm.messages import listing
from gdm.signals import events
from gdm.signals.cues import class_events
from gdm.signals.folders import natural
from gdm.signals.guessing.trials import MAX_NAMED, Look
from gdm.signals.settings import Preprocess, Recordings


def left_out(looks: list[Look], recordings: Recordings) -> list[str]:
    """Return a sentence for each kind of omission."""
    notes = _unused_events(looks, recordings)
    if not recordings.classes:
        return notes
    classes = [_classes_in(look, recordings) for look in looks]
    if empty := [look.file.location for look, own in zip(looks, classes, strict=True) if not own]:
        notes.append(
            f"{len(empty)} of {len(looks)} files have no event of any class, and give no trial: "
            f"{listing(empty, MAX_NAMED)}."
        )
    by_subject: dict[str, set[str]] = defaultdict(set)
    for look, own in zip(looks, classes, strict=True):
        by_subject[look.file.fields["subject"]] |= own
    return notes + _uneven(by_subject, list(recordings.classes))


def unsaid(looks: list[Look]) -> list[str]:
    """Arrays need not tell their rate or their channels, and the defaults may mislead."""
    notes, headers = [], {look.file.location: look.header for look in looks}
    if files := [file for file, header in headers.items() if header["sfreq"] == 1]:
        notes.append(f"Times count samples until you set sfreq: no rate is in {listing(files, 3)}.")
    if files := [
        file
        for file, header in headers.items()
        if [name for name, _ in header["channels"][:2]] == ["1", "2"]
    ]:
        notes.append(f"Channels are matched by position: no names are in {listing(files, 3)}.")
    return notes


def _unused_events(looks: list[Look], recordings: Recordings) -> list[str]:
    unused: Counter[str] = Counter()
    defaults = Preprocess()
    for look in looks:
        wanted = class_events(recordings, look.file.fields).values()
        names = recordings.cues if look.labels else [n for own in wanted for n in own or ()]
        texts = [event.text for event in look.events if not events.is_warning(event, defaults)]
        if recordings.classes and not look.continuous and not look.labels:
            texts = list(Counter(look.header["events"]).elements())
        unused.update(text for text in texts if not events.has_name((text,), names))
    counted = [f"{text} ({unused[text]})" for text in sorted(unused, key=natural)]
    note = f"Events in no class, with their counts: {listing(counted, MAX_NAMED)}."
    return [f"{note} To use one, add it to classes."] if unused else []


def _classes_in(look: Look, recordings: Recordings) -> set[str]:
    texts = tuple(set(look.labels or look.header["events"]))
    return {
        label
        for label, names in class_events(recordings, look.file.fields).items()
        if names is None or events.has_name(texts, names)
    }


def _uneven(by_subject: dict[str, set[str]], labels: list[str]) -> list[str]:
    """Classes that only some subjects have are often one class under two names."""
    lacking = defaultdict(list)
    for label in labels:
        if who := tuple(s for s, own in by_subject.items() if own and label not in own):
            lacking[who].append(label)
    cases = "; ".join(f"no {listing(own)} in {listing(who)}" for who, own in lacking.items())
    advice = 'If two events mean the same, list both in one class, as in a = ["a", "b"].'
    return [f"Some subjects lack classes: {cases}. {advice}"] if lacking else []
