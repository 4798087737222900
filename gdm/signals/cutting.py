"""Cut preprocessed trials out of a continuous recording, or out of a file of trials."""

import math
from bisect import bisect_left, bisect_right

import numpy as np

from gdm.signals.filtering import Filter
from gdm.signals.layout import Layout
from gdm.signals.mixing import plan_mixing
from gdm.signals.recording import Recording
from gdm.signals.settings import Preprocess, Recordings
from gdm.signals.stream import Stream, split_runs

_SAMPLED_STRETCHES = 8


class ContinuousCutter:
    def __init__(self, recording: Recording, preprocess: Preprocess, layout: Layout) -> None:
        filter = Filter(recording.sfreq, layout.sfreq, preprocess)
        self.mixing = plan_mixing(recording, preprocess, layout)
        self._stream = Stream(recording, filter, self.mixing, preprocess.gap_seconds)
        self._offset = round(layout.window_start * recording.sfreq)
        self._ratio = filter.up / filter.down
        self._layout = layout

    def cut(self, position: int, margin: int) -> tuple[np.ndarray, slice] | None:
        """Return a trial with up to `margin` clean samples on each side, and its place there.

        Returns None if the trial itself meets a gap.
        """
        stream, length = self._stream, self._layout.n_times
        start = min(round((position + self._offset) * self._ratio), stream.n_times - length)
        first = max(start - margin, 0)
        data, runs = self._read(first, min(start + length + margin, stream.n_times))
        start -= first
        for begin, end in runs:
            # Resampling can round a trial that touches a gap one sample into it.
            if begin - 1 <= start <= end - length + 1 and end - begin >= length:
                start = min(max(start, begin), end - length) - begin
                return data[:, begin:end], slice(start, start + length)
        return None

    def sample(self, n_values: int) -> list[np.ndarray]:
        """Return clean segments, spread over the recording, with at most this many values."""
        total, wanted = self._stream.n_times, n_values // len(self._layout.channels)
        count = 1 if total <= wanted else _SAMPLED_STRETCHES
        length = max(min(total, wanted) // count, 1)
        starts = [int((index + 0.5) * total / count - length / 2) for index in range(count)]
        stretches = (self._read(start, start + length) for start in starts)
        return [data[:, begin:end].copy() for data, runs in stretches for begin, end in runs]

    def _read(self, start: int, stop: int) -> tuple[np.ndarray, list[tuple[int, int]]]:
        data, breaks = self._stream.read(start, stop), self._stream.breaks
        inside = breaks[bisect_left(breaks, start) : bisect_right(breaks, stop)]
        return data, split_runs(np.isfinite(data[0]), [sample - start for sample in inside])


class TrialCutter:
    """Each trial is filtered whole, and then cut to the window if the study has one."""

    def __init__(
        self, recording: Recording, preprocess: Preprocess, layout: Layout, windowed: bool
    ) -> None:
        self._trials, self._ratio = recording.trials, layout.sfreq / recording.sfreq
        self._filter = Filter(recording.sfreq, layout.sfreq, preprocess)
        self.mixing = plan_mixing(recording, preprocess, layout)
        start = max(round((layout.window_start - recording.trial_start) * layout.sfreq), 0)
        self._window = slice(start, start + layout.n_times) if windowed else slice(None)

    def cut(self, position: int, margin: int) -> tuple[np.ndarray, slice] | None:
        rows = self._trials[position][self.mixing.picks].astype(np.float32)
        if not np.isfinite(rows).all():
            return None
        length = max(round(rows.shape[1] * self._ratio), self._window.stop or 1)
        filtered = self._filter.apply(rows, 0, 0, length, is_trial=True)
        return self.mixing.apply(filtered), self._window

    def sample(self, n_values: int) -> list[np.ndarray]:
        step = math.ceil(sum(trial.size for trial in self._trials) * self._ratio / n_values)
        cuts = (self.cut(position, 0) for position in range(0, len(self._trials), step))
        return [cut[0] for cut in cuts if cut]


def make_cutter(
    recording: Recording, recordings: Recordings, preprocess: Preprocess, layout: Layout
) -> ContinuousCutter | TrialCutter:
    if recording.raw is None:
        return TrialCutter(recording, preprocess, layout, recordings.window is not None)
    return ContinuousCutter(recording, preprocess, layout)
