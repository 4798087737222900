"""What every format is read into."""

import hashlib
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

if TYPE_CHECKING:
    import mne


class Event(NamedTuple):
    """An annotation or trigger, in samples from the start of the data."""

    sample: int
    duration: int
    text: str
    code: str = ""
    """A table's `value` beside that text, or a trigger's level with the bits that were held."""


@dataclass
class Recording:
    """An open file: continuous if it has `raw`, and otherwise already cut into `trials`."""

    info: "mne.Info"
    raw: "mne.io.BaseRaw | None" = None
    trigger: "mne.io.BaseRaw | None" = None  # A trigger channel at a rate of its own.
    events: list[Event] = field(default_factory=list)
    trials: list[np.ndarray] = field(default_factory=list)
    trial_labels: list[tuple[str, ...]] = field(default_factory=list)  # Each trial's spellings.
    trial_start: float = 0.0
    is_array: bool = False
    has_pauses: bool = False  # Its samples follow on, so their time is not the clock's.
    names: list[str] = field(default_factory=list)  # Tidied, in the order of the file's channels.
    types: list[str] = field(default_factory=list)
    positions: dict[str, np.ndarray] = field(default_factory=dict)  # From an electrodes file.
    skipped: dict[str, str] = field(default_factory=dict)  # Channels never read, and why.
    notes: list[str] = field(default_factory=list)

    @property
    def sfreq(self) -> float:
        return float(self.info["sfreq"])

    @property
    def bads(self) -> list[str]:
        pairs = zip(self.names, self.info.ch_names, strict=True)
        return [name for name, original in pairs if original in self.info["bads"]]

    def event_texts(self) -> list[str]:
        return [event.text for event in self.events] + [own[0] for own in self.trial_labels if own]

    def fingerprint(self) -> str:
        """Hash a few stretches of the samples, so that a copy with another header is found too."""
        digest, raw = hashlib.sha256(), self.raw
        if raw is None:
            samples = self.trials[:: 1 + len(self.trials) // 64]
        else:
            starts = np.linspace(0, raw.n_times, 4, endpoint=False).astype(int)
            samples = [raw.get_data(start=s, stop=min(s + 1024, raw.n_times)) for s in starts]
        for sample in samples:
            digest.update(sample.astype(np.float32).tobytes())
        return digest.hexdigest()[:32]
