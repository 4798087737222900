"""Events from a trigger channel."""

from collections import defaultdict

import mne
import numpy as np

from gdm.errors import InputError
from gdm.messages import listing
from gdm.signals import channels
from gdm.signals.events import spellings
from gdm.signals.recording import Event, Recording

# An annotation this near to a pulse of its code is that pulse, perhaps corrected for a delay.
SAME_EVENT_SECONDS = 0.25


def from_trigger(recording: Recording, trigger: str | None, overruled: bool) -> list[Event]:
    """Return the trigger channel's codes, except those that the annotations have too.

    If it is `overruled`, as by a BIDS table, it adds no pulse of a code that is annotated.
    """
    annotated, pulses = defaultdict(list), defaultdict(list)
    for event in recording.events:
        for code in spellings(event.text) | {event.code}:
            annotated[code].append(event.sample)
    for pulse in _pulses(recording, trigger):
        pulses[pulse.text].append(pulse)
    found = []
    for code, own in pulses.items():
        if not (samples := np.array(annotated[code])).size:
            found += own
        elif len(samples) < len(own) and not overruled:
            reach = SAME_EVENT_SECONDS * recording.sfreq
            found += (extra := [p for p in own if np.abs(samples - p.sample).min() > reach])
            recording.notes.append(
                f"Event {code} is in {len(samples)} of its annotations and in {len(extra)} further "
                "pulses of its trigger channel. All count."
            )
    return found


def _pulses(recording: Recording, trigger: str | None) -> list[Event]:
    source = recording.trigger or recording.raw
    index = 0 if recording.trigger else _trigger_index(recording, trigger)
    if index is None or source is None:
        return []
    values = np.nan_to_num(source.get_data([index])[0])
    if 0 < np.abs(values).max() < 0.1:  # Filed as microvolts, and so read as volts.
        values *= 1e6
    codes = np.rint(values).astype(np.int64)
    if isinstance(source, mne.io.edf.edf.RawBDF):
        codes &= 0xFFFF  # BioSemi keeps the amplifier's state in the bits above.
    edges = np.append(np.flatnonzero(np.diff(codes, prepend=0)), len(codes))
    levels = codes[edges[:-1]]
    held = np.mean(codes == 0) <= 0.5
    cues = (levels != 0) if held else _are_cues(levels, np.diff(edges))
    times = np.rint(edges * recording.sfreq / source.info["sfreq"]).astype(int)
    found = times[:-1][cues].tolist(), np.diff(times)[cues].tolist(), map(str, levels[cues])
    return list(map(Event, *found))


def _are_cues(levels: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Tell pulses from the levels that their bits pass through, as they overlap, rise and fall."""
    padded, spans = np.pad(levels, (2, 1)), np.pad(lengths, 1)
    earlier, before, after = padded[:-3], padded[1:-2], padded[3:]
    # Fewer bits are a new pulse only after a lone one, and if they last about as long as it did.
    falling = ((levels & before) == levels) & ((earlier != 0) | (2 * lengths <= spans[:-2]))
    rising = ((levels & after) == levels) & (lengths == 1) & (spans[2:] > 2)
    return (levels != 0) & ~falling & ~rising


def _trigger_index(recording: Recording, trigger: str | None) -> int | None:
    keys = [channels.key(name) for name in recording.names]
    if trigger is not None:
        if channels.key(trigger) not in keys:
            raise InputError(f"it has no channel '{trigger}'; it has {listing(recording.names)}")
        index = keys.index(channels.key(trigger))
        recording.types[index] = "stim"
        return index
    found = [index for index, kind in enumerate(recording.types) if kind == "stim"]
    combined = [index for index in found if keys[index] in ("sti101", "sti 014", "status")]
    return next(iter(combined or found), None)
