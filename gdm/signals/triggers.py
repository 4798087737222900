"""Events from a trigger channel."""

import re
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

    Annotations for half a code's pulses or more are a choice among them, and stand for all. So do
    any, if the channel is `overruled`, as by a BIDS table.
    """
    annotated, pulses = defaultdict(list), defaultdict(list)
    for event in recording.events:
        for code in spellings(event.text) | {event.code}:
            annotated[code].append(event.sample)
    for pulse in _pulses(recording, trigger):
        pulses[pulse.text].append(pulse)
    found, reach = [], SAME_EVENT_SECONDS * recording.sfreq
    for code, own in pulses.items():
        if not (samples := np.array(annotated[code] or annotated[own[0].code or code])).size:
            found += own
        elif len(samples) < len(own) and not overruled:
            are_few = 2 * len(samples) < len(own)
            found += [p for p in own if are_few and np.abs(samples - p.sample).min() > reach]
            recording.notes.append(
                f"Event {code} is in {len(samples)} annotations and {len(own)} trigger pulses. "
                + ("Both count." if are_few else "The annotations count.")
            )
    return found


def _pulses(recording: Recording, trigger: str | None) -> list[Event]:
    source = recording.trigger or recording.raw
    indices = [0] if recording.trigger else _trigger_indices(recording, trigger)
    if not indices or source is None:
        return []
    codes = _codes(source, indices)
    edges = np.append(np.flatnonzero(np.diff(codes, prepend=codes[0] + 1)), len(codes))
    if trigger is None and len(edges) > len(codes) / 2:
        return []  # A signal that is merely named like a trigger.
    whole, lengths = codes[edges[:-1]], np.diff(edges)
    # Above a port's 8 bits, some are set throughout, and others by a button that is held.
    levels = whole & ~(np.bitwise_and.reduce(whole) & ~0xFF if len({*whole & 0xFF}) > 1 else 0)
    is_held = lengths[levels == 0].sum() <= len(codes) / 2
    cues = (levels != 0) if is_held else _are_cues(levels, lengths)
    before = np.append(0, levels[:-1])
    is_pressed = (before & 0xFF == 0) & (levels & ~0xFF == before) & (not is_held)
    own = np.where(is_pressed, levels & 0xFF, levels)
    times = np.rint(edges * recording.sfreq / source.info["sfreq"]).astype(int).tolist()
    return [
        Event(times[i], times[i + 1] - times[i], str(own[i]), "" if own[i] == code else str(code))
        for i, code in enumerate(whole)
        if cues[i]
    ]


def _codes(source: mne.io.BaseRaw, indices: list[int]) -> np.ndarray:
    if len(indices) > 1:  # Each line is one bit.
        bits = [2 ** (int(source.ch_names[index][-2:]) - 1) for index in indices]
        return bits @ (source.get_data(indices) > 0.5)
    values = np.nan_to_num(source.get_data(indices)[0])
    if 0 < np.abs(values).max() < 0.1:  # Filed as microvolts, and so read as volts.
        values *= 1e6
    codes = np.rint(values).astype(np.int64)
    # BioSemi keeps the amplifier's state in the bits above.
    return codes & 0xFFFF if isinstance(source, mne.io.edf.edf.RawBDF) else codes


def _are_cues(levels: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Tell pulses from the levels that their bits pass through, as they overlap, rise and fall."""
    padded = np.pad(levels, (2, 1))
    earlier, before, after = padded[:-3], padded[1:-2], padded[3:]
    falling = (levels != 0) & (levels & before == levels)
    rising = (levels & after == levels) & (lengths == 1) & (np.append(lengths[1:], 0) > 2)
    # Fewer bits are a new pulse only after a lone one, and if they last as that code's others do.
    for code in np.unique(levels[falling]):
        if (lone := lengths[(levels == code) & (before == 0) & (after == 0)]).size:
            falling &= (levels != code) | (earlier != 0) | (np.abs(lengths - np.median(lone)) > 1)
    return (levels != 0) & ~falling & ~rising


def _trigger_indices(recording: Recording, trigger: str | None) -> list[int]:
    """Return the trigger channel or, where Neuromag's lines are not combined in one, the lines."""
    keys = [channels.key(name) for name in recording.names]
    if trigger is not None:
        if channels.key(trigger) not in keys:
            raise InputError(f"it has no channel '{trigger}'; it has {listing(recording.names)}")
        index = keys.index(channels.key(trigger))
        recording.types[index] = "stim"
        return [index]
    found = [index for index, kind in enumerate(recording.types) if kind == "stim"]
    combined = [index for index in found if keys[index] in ("sti101", "sti 014", "status")]
    lines = [i for i in found if re.fullmatch(r"STI ?0(0[1-9]|1[0-6])", recording.info.ch_names[i])]
    if len(found) > 1 and not (combined or lines):
        names = [recording.names[index] for index in found]
        recording.notes.append(f"Of {listing(names)}, only the first is read; see `trigger`.")
    return combined[:1] or lines or found[:1]
