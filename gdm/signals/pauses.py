"""A recording with pauses: its events keep the clock's time, while its samples follow on."""

from collections.abc import Iterable

import mne
import numpy as np


def without_pauses(
    events: Iterable[tuple[float, float | None, str]], starts: np.ndarray, seconds: float
) -> mne.Annotations:
    """Return (onset, duration, text) events on the samples' own time, with each pause marked.

    The samples are stored in records of `seconds` each, which begin at the times `starts`.
    """

    def place(time: float) -> tuple[float, bool]:
        record = max(int(np.searchsorted(starts, time, side="right")) - 1, 0)
        into = time - starts[record]
        paused = into >= seconds and record + 1 < len(starts)
        return record * seconds + (seconds if paused else into), paused

    rows = [(record * seconds, 0.0, "EDGE boundary") for record in resumptions(starts, seconds)]
    for onset, duration, text in events:
        begin, paused = place(onset)
        rows.append((begin, place(onset + (duration or 0))[0] - begin, text))
        if paused:  # Nothing was recorded then, so a trial must not be cut at its new place.
            rows.append((begin, 0.0, "BAD pause"))
    return mne.Annotations(*zip(*rows, strict=True))


def resumptions(starts: np.ndarray, seconds: float) -> np.ndarray:
    """Return the records that do not begin where the one before ends."""
    return np.flatnonzero(np.abs(np.diff(starts) - seconds) > 1e-4) + 1
