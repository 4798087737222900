"""Complete an open recording with its channels' names and types, its events and its labels."""

from collections import Counter
from pathlib import Path

from gdm.errors import InputError
from gdm.signals import bids, channels, events
from gdm.signals.annotations import from_annotations
from gdm.signals.event_files import from_table, read_event_file
from gdm.signals.files import RecordingFile
from gdm.signals.labels import apply_labels
from gdm.signals.positions import read_positions, standard_spellings
from gdm.signals.recording import Recording
from gdm.signals.settings import Preprocess, Recordings
from gdm.signals.triggers import from_trigger


def complete(
    recording: Recording,
    file: RecordingFile,
    paths: dict[str, Path],
    recordings: Recordings,
    preprocess: Preprocess,
) -> None:
    """Fill in channels and events, from the file and from those that go with it."""
    side_files = {side: paths[location] for side, location in file.side_files.items()}
    if recording.has_pauses and (file.bids_root or "events" in side_files):
        raise InputError(
            "it has pauses (EDF+D), and the times in its events file may or may not count them; "
            "use its own annotations, or export each part by itself"
        )
    recording.types = recording.info.get_channel_types()
    if recording.raw is not None:
        recording.events = from_annotations(recording.raw)
    if file.bids_root:
        _take_from_bids(recording, file, paths)
    _name_channels(recording, recordings, preprocess)
    if "electrodes" in side_files:
        recording.positions = read_positions(side_files["electrodes"])
    if recording.raw is not None and "events" in side_files:
        own = [event for event in recording.events if events.is_warning(event, preprocess)]
        recording.events = own + read_event_file(side_files["events"], recording)
    elif recording.raw is not None:
        recording.events += from_trigger(recording, recordings.trigger, bool(file.bids_root))
    recording.events.sort()
    if "labels" in side_files:
        apply_labels(recording, side_files["labels"], recordings)


def _take_from_bids(recording: Recording, file: RecordingFile, paths: dict[str, Path]) -> None:
    """Without a table of its own, mne-bids would take that of another recording."""
    info, described = recording.info, bids.read_described(file, paths, recording.raw is None)
    if bids.table_of(file, "channels"):
        types = dict(zip(described.ch_names, described.get_channel_types(), strict=True))
        recording.types = [types[name] for name in info.ch_names]
        info["bads"] = [name for name in described["bads"] if name in info.ch_names]
    places = {channel["ch_name"]: channel["loc"] for channel in described["chs"]}
    for channel in info["chs"]:
        channel["loc"][:] = places[channel["ch_name"]]
    if recording.raw is not None and (location := bids.table_of(file, "events")):
        table = bids.read_tsv(str(paths[location]))
        table.columns["event"] = table.columns.get("trial_type", [""] * len(table.lines))
        gaps = [e for e in recording.events if events.is_bad(e) or events.is_break(e)]
        recording.events = gaps + (from_table(table, recording) if table.lines else [])


def _name_channels(recording: Recording, recordings: Recordings, preprocess: Preprocess) -> None:
    rename = {channels.key(old): new for old, new in preprocess.rename.items()}
    names = [rename.get(channels.key(name), name) for name in recording.info.ch_names]
    recording.types = [
        channels.type_by_name(name) if kind == "eeg" else kind
        for name, kind in zip(names, recording.types, strict=True)
    ]
    if given := recordings.channel_names:
        signals = [i for i, kind in enumerate(recording.types) if kind == "eeg"]
        named = range(len(names)) if recording.is_array or len(given) == len(names) else signals
        if len(given) != len(named):
            raise InputError(f"it has {len(named)} channels, and channel_names has {len(given)}")
        for index, name in zip(named, given, strict=True):
            names[index] = name
    spelling = standard_spellings() if "eeg" in recording.types else {}
    recording.names = [spelling.get(channels.key(name), channels.tidy(name)) for name in names]
    if twice := [key for key, n in Counter(map(channels.key, names)).items() if n > 1]:
        raise InputError(f"two channels are both '{twice[0]}'; name them with channel_names")
