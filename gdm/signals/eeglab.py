"""EEGLAB's epoched files, whose events MNE's reader does not tell apart."""

from pathlib import Path

import mne
import numpy as np

from gdm.signals.arrays import as_labels
from gdm.signals.events import names_a_break
from gdm.signals.recording import Recording

UNKNOWN = "unknown"


def read_epochs(path: Path) -> Recording:
    """Label each trial by its events at time 0 or, without any, by all of them, as `/` tags."""
    import pymatreader

    variables = pymatreader.read_mat(path, ["EEG", "epoch", "trials"])
    variables = variables.get("EEG", variables)
    count, described = int(variables["trials"]), variables.get("epoch")
    placeholders = np.column_stack([np.arange(count), np.zeros(count, int), np.ones(count, int)])
    epochs = mne.read_epochs_eeglab(path, placeholders, {UNKNOWN: 1})
    recording = Recording(epochs.info, trials=list(epochs.get_data(copy=False)))
    recording.trial_start, recording.trial_labels = epochs.tmin, [(UNKNOWN,)] * count
    if not isinstance(described, dict) or "eventtype" not in described:
        return recording
    for index, types in enumerate(described["eventtype"]):
        texts = np.array(as_labels(types), object)
        if any(names_a_break(text) for text in texts):
            recording.trials[index][:] = np.nan  # It then counts as a gap.
        if "eventlatency" in described:
            milliseconds = np.abs(np.ravel(described["eventlatency"][index]))
            at_zero = milliseconds < 1500 / recording.sfreq
            texts = texts[at_zero] if at_zero.any() else texts
        recording.trial_labels[index] = ("/".join(dict.fromkeys(texts)) or UNKNOWN,)
    return recording
