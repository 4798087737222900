"""A simulated EEG cohort with planted groups, written as EDF files beside its study file.

Every trial holds bursts of two rhythms over a 1/f background. One rhythm's frequency marks the
class. The other's frequency, and the scalp maps of both, mark the subject's group. Each subject
departs a little from the group, and each session a little less from the subject.
"""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import fft

from gdm.errors import InputError

SFREQ = 128
TRIAL_SECONDS = 3
PAUSE_SECONDS = 1
BURST_SECONDS = 0.5
BURSTS_PER_RHYTHM = 2
GROUP_HZ = {"A": 9.0, "B": 11.5, "C": 14.0}
GROUP_SCORES = {"A": 0.6, "B": 0.75, "C": 0.9}
CLASS_HZ = (19.0, 27.0)
CLASSES = ("left", "right", "feet", "tongue")
# Ordered so that the first few already cover the scalp.
CHANNELS = (
    "C3 C4 Fz Pz F3 F4 P3 P4 Cz O1 O2 T7 T8 Fp1 Fp2 F7 F8 P7 P8 Oz FC1 FC2 CP1 CP2 FC5 FC6 CP5 CP6 "
    "AF3 AF4 PO3 PO4 FCz CPz POz AFz Fpz F1 F2 C1 C2 P1 P2 FC3 FC4 CP3 CP4 F5 F6 C5 C6 P5 P6 "
    "AF7 AF8 FT7 FT8 TP7 TP8 PO7 PO8 T9 T10 Iz"
)
STUDY = """\
# A simulated cohort. subjects.csv holds the group that each subject was drawn from.
store = "results"
seed = 0

[recordings]
files = "recordings/sub-{{subject}}_ses-{{session}}.edf"
classes = {{ {classes} }}
window = [0.0, {seconds:.1f}]

[preprocess]
band = [6.0, 32.0]

[learn]
algorithm = "mdla"
n_atoms = 3
atom_seconds = 0.5
sparsity = 4

[compare]
grounds = ["chordal", "spatial", "frequency"]
metrics = ["wasserstein", "hausdorff"]

[analysis]
scores = "scores.csv"
"""


@dataclass(frozen=True)
class Head:
    """Where a subject's sources lie, as points on the unit sphere, and their own rhythm."""

    sources: np.ndarray
    frequency: float

    def perturbed(self, spread: float, rng: np.random.Generator) -> "Head":
        sources = _to_sphere(self.sources + spread * rng.standard_normal(self.sources.shape))
        return Head(sources, self.frequency + 2 * spread * rng.standard_normal())


def write_cohort(
    folder: str | Path,
    n_subjects: int = 9,
    n_sessions: int = 2,
    n_classes: int = 2,
    n_channels: int = 8,
    n_trials: int = 12,
    seed: int = 0,
) -> Path:
    """Write a simulated cohort into `folder`, and return the path of its study file.

    Subjects go to groups A, B and C in turn. Beside study.toml stand `recordings/`, with
    `n_trials` trials of each class in a file, `subjects.csv` with the true groups, and
    `scores.csv` with an accuracy that depends on the group. The same arguments give the same
    bytes, and a subject's files do not depend on how many other subjects there are.
    """
    _check_sizes(n_subjects, n_sessions, n_classes, n_channels, n_trials)
    folder = Path(folder)
    (folder / "recordings").mkdir(parents=True, exist_ok=True)
    channels = CHANNELS.split()[:n_channels]
    electrodes = _positions(channels)
    groups, scores = ["subject,group"], ["subject,accuracy"]
    for number in range(n_subjects):
        rng = np.random.default_rng([seed, number])
        subject, group = f"{number + 1:02}", list(GROUP_HZ)[number % len(GROUP_HZ)]
        groups.append(f"{subject},{group}")
        scores.append(f"{subject},{min(rng.normal(GROUP_SCORES[group], 0.03), 1):.2f}")
        head = _group_head(group).perturbed(0.15, rng)
        for session in range(1, n_sessions + 1):
            labels = rng.permutation(np.repeat(np.arange(n_classes), n_trials))
            data = _simulate(head.perturbed(0.02, rng), electrodes, labels, rng)
            path = folder / "recordings" / f"sub-{subject}_ses-{session}.edf"
            _write_edf(path, data, channels, labels)
    (folder / "subjects.csv").write_text("\n".join(groups) + "\n")
    (folder / "scores.csv").write_text("\n".join(scores) + "\n")
    classes = ", ".join(f"{name} = {json.dumps(name)}" for name in CLASSES[:n_classes])
    study = folder / "study.toml"
    study.write_text(STUDY.format(classes=classes, seconds=TRIAL_SECONDS))
    return study


def _check_sizes(subjects: int, sessions: int, classes: int, channels: int, trials: int) -> None:
    if min(subjects, sessions, classes, channels, trials) < 1:
        raise InputError("A cohort needs at least one subject, session, class, channel and trial.")
    if classes > len(CLASSES):
        raise InputError(f"n_classes is at most {len(CLASSES)}, got {classes}.")
    if channels > len(CHANNELS.split()):
        raise InputError(f"n_channels is at most {len(CHANNELS.split())}, got {channels}.")


def _positions(channels: list[str]) -> np.ndarray:
    import mne

    positions = mne.channels.make_standard_montage("spherical_1005").get_positions()["ch_pos"]
    return _to_sphere(np.array([positions[name] for name in channels]))


def _to_sphere(points: np.ndarray) -> np.ndarray:
    return points / np.linalg.norm(points, axis=-1, keepdims=True)


def _group_head(group: str) -> Head:
    """Place the two rhythms' sources, and turn them about the vertex by group."""
    turn = 2 * np.pi * list(GROUP_HZ).index(group) / len(GROUP_HZ)
    azimuths = turn + np.array([0.0, 1.0])
    sources = np.stack([np.cos(azimuths), np.sin(azimuths), np.ones(2)], axis=1)
    return Head(_to_sphere(sources), GROUP_HZ[group])


def _scalp_maps(sources: np.ndarray, electrodes: np.ndarray) -> np.ndarray:
    """Return (n_sources, n_channels) maps of unit mean square that fall off with distance."""
    return _to_sphere(np.exp(3 * sources @ electrodes.T)) * np.sqrt(len(electrodes))


def _simulate(
    head: Head, electrodes: np.ndarray, labels: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Return one session in microvolts, (n_channels, n_times)."""
    period = (PAUSE_SECONDS + TRIAL_SECONDS) * SFREQ
    data = _background(electrodes, len(labels) * period + PAUSE_SECONDS * SFREQ, rng)
    maps = _scalp_maps(head.sources, electrodes)
    class_hz = np.linspace(*CLASS_HZ, max(labels.max() + 1, 2))
    times = np.arange(BURST_SECONDS * SFREQ) / SFREQ
    for trial, label in enumerate(labels):
        for scalp_map, hz in zip(maps, (head.frequency, class_hz[label]), strict=True):
            burst = np.outer(scalp_map, np.hanning(len(times)) * np.sin(2 * np.pi * hz * times))
            offsets = rng.integers(PAUSE_SECONDS * SFREQ, period - len(times), BURSTS_PER_RHYTHM)
            for start in trial * period + offsets:
                data[:, start : start + len(times)] += rng.uniform(15, 25) * burst
    return data


def _background(electrodes: np.ndarray, n_times: int, rng: np.random.Generator) -> np.ndarray:
    """Return 1/f noise of 8 µV that neighbouring channels share in part."""
    mixing = _scalp_maps(electrodes, electrodes) / np.sqrt(len(electrodes))
    noise = (mixing + 0.5 * np.eye(len(electrodes))) @ rng.standard_normal((len(mixing), n_times))
    slope = np.sqrt(np.maximum(fft.rfftfreq(n_times, 1 / SFREQ), 1))
    noise = fft.irfft(fft.rfft(noise) / slope, n_times)
    return 8 * noise / noise.std()


def _write_edf(path: Path, data: np.ndarray, channels: list[str], labels: np.ndarray) -> None:
    import edfio

    signals = [
        edfio.EdfSignal(row, SFREQ, label=name, physical_dimension="uV")
        for row, name in zip(data, channels, strict=True)
    ]
    onsets = PAUSE_SECONDS + (PAUSE_SECONDS + TRIAL_SECONDS) * np.arange(len(labels))
    cues = [
        edfio.EdfAnnotation(float(onset), TRIAL_SECONDS, CLASSES[label])
        for onset, label in zip(onsets, labels, strict=True)
    ]
    edfio.Edf(signals, annotations=cues).write(path)
