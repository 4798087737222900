"""How well distances between dictionaries identify subjects and classes on real EEG.

GDM_TEST_DATA names a folder that holds ssvep/ and eegmmidb/. The motor recordings are used twice:
as they are, and with a faint rhythm added to each class, which checks the class figure on other
heads, channels and frequencies than it was developed on.
"""

import timing  # noqa: F401  # isort: skip

import os
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.spatial.distance import pdist, squareform

import gdm
from gdm.analysis.baselines import covariance_features, spectrum_features
from gdm.signals.headers import inspect_session
from gdm.signals.layout import resolve_layout
from gdm.signals.sessions import find_sessions
from gdm.signals.settings import Preprocess, Recordings
from gdm.signals.trials import load_trials

SFREQ = 128
SEEDS = range(5)
DATA = Path(os.environ["GDM_TEST_DATA"]).absolute()
SSVEP = Recordings(
    files=f"{DATA}/ssvep/subject{{subject}}/record-[{{session}}]_raw.fif",
    events=f"{DATA}/ssvep/subject{{subject}}/record-[{{session}}]-eve.fif",
    classes={"rest": "1", "13Hz": "2", "21Hz": "3", "17Hz": "4"},
    window=(1, 5),
    exclude=[{"subject": "07", "session": "2012.07.11-15.33.08"}],
)
MOTOR = Recordings(
    files=f"{DATA}/eegmmidb/S{{subject}}/S{{subject}}R{{session}}.edf",
    classes={"rest": "T0", "left": "T1", "right": "T2"},
    window=(0, 4),
)
ADDED_HZ = {"rest": 22.2, "left": 15.4, "right": 28.7}
PLAIN = Preprocess(band=(8, 30), resample=SFREQ)
WHITENED = Preprocess(band=(8, 45), resample=SFREQ, whiten=True)


@dataclass
class Cohort:
    """The trials behind each dictionary, and whose they are."""

    trials: list[np.ndarray]
    subject: np.ndarray
    session: np.ndarray
    label: np.ndarray

    def accuracies(self, distances: np.ndarray) -> list[float]:
        """Return the percentages of nearest neighbours with the right subject, and class."""
        subject, session, label = (
            x[:, None] == x for x in (self.subject, self.session, self.label)
        )
        questions = [(subject, label & ~(subject & session)), (label, ~subject)]
        rows = np.arange(len(distances))
        return [
            100 * right[rows, np.where(allowed, distances, np.inf).argmin(axis=1)].mean()
            for right, allowed in questions
        ]


def load(recordings: Recordings, preprocess: Preprocess) -> Cohort:
    sessions = find_sessions(recordings)
    headers = {session: inspect_session(session, recordings, preprocess) for session in sessions}
    layout = resolve_layout(headers, recordings, preprocess)
    rows = [
        (trials, session.subject, session.session, label)
        for session in sessions
        for label, trials in load_trials(session, recordings, preprocess, layout).trials.items()
    ]
    trials, *columns = zip(*rows, strict=True)
    return Cohort(list(trials), *map(np.array, columns))


def with_rhythms(cohort: Cohort) -> Cohort:
    """Add 0.4% of the energy as one rhythm for each class, with a map for each subject."""
    trials = []
    for own, subject, label in zip(cohort.trials, cohort.subject, cohort.label, strict=True):
        scalp_map = np.random.default_rng(int(subject)).standard_normal((own.shape[1], 1))
        phases = np.random.default_rng(len(trials)).random((len(own), 1, 1))
        cycles = ADDED_HZ[label] * np.arange(own.shape[2]) / SFREQ + phases
        rhythm = scalp_map * np.sin(2 * np.pi * cycles)
        trials.append(own + rhythm * np.sqrt(0.004) * own.std() / rhythm.std())
    return replace(cohort, trials=trials)


def learner(seed: int) -> gdm.MDLA:
    return gdm.MDLA(n_atoms=5, sparsity=8, atom_length=SFREQ, random_state=seed)


def matrices(trials: list[np.ndarray], seed: int, band: tuple) -> dict[str, np.ndarray]:
    atoms = [learner(seed).fit(own).atoms_ for own in trials]
    rank = min(trials[0].shape[1], int(band[1] - band[0]))  # What a study would choose.
    found = {
        f"`{ground}`": gdm.pairwise_distances(atoms, ground=ground, rank=rank)
        for ground in ("chordal", "spatial", "frequency")
    }
    covariances = [covariance_features(own) for own in trials]
    spectra = [spectrum_features(own, SFREQ, band) for own in trials]
    return found | {
        "covariance baseline": squareform(pdist(covariances)),
        "spectrum baseline": squareform(pdist(spectra)),
    }


def agreement(first: np.ndarray, second: np.ndarray) -> float:
    pairs = np.triu_indices(len(first), 1)
    return np.corrcoef(first[pairs], second[pairs])[0, 1]


def show_distances(name: str, cohort: Cohort, band: tuple, seeds: range) -> None:
    runs = []
    for seed in seeds:
        parts = (slice(None), slice(0, None, 2), slice(1, None, 2))
        runs.append([matrices([own[part] for own in cohort.trials], seed, band) for part in parts])
    for ground in runs[0][0]:
        whole = [run[0][ground] for run in runs]
        subject, label = np.mean([cohort.accuracies(d) for d in whole], axis=0)
        worst = min(agreement(d, other) for d in whole for other in whole)
        halves = np.mean([agreement(a[ground], b[ground]) for _, a, b in runs])
        print(f"| {name} | {ground} | {subject:.1f}% | {label:.1f}% | {worst:.3f} | {halves:.2f} |")


def classifier_accuracy(cohort: Cohort) -> float:
    """Test on each session in turn, having learned from the subject's other sessions."""
    scores = []
    for subject, session in sorted(set(zip(cohort.subject, cohort.session, strict=True))):
        sets = []
        for part in (cohort.session != session, cohort.session == session):
            rows = np.flatnonzero(part & (cohort.subject == subject))
            labels = np.repeat(cohort.label[rows], [len(cohort.trials[i]) for i in rows])
            sets.append((np.concatenate([cohort.trials[i] for i in rows]), labels))
        scores.append(gdm.DictionaryClassifier().fit(*sets[0]).score(*sets[1]))
    return 100 * np.mean(scores)


def main() -> None:
    print("| Data | Distance | Subject | Class | Two seeds | Two halves |\n" + "|---" * 6 + "|")
    notes = []
    for data, recordings, seeds in (("SSVEP", SSVEP, SEEDS), ("Motor", MOTOR, SEEDS[:2])):
        for kind, preprocess in (("plain", PLAIN), ("whitened", WHITENED)):
            cohort, name = load(recordings, preprocess), f"{data}, {kind}"
            show_distances(name, cohort, preprocess.band, seeds)
            if recordings is SSVEP:
                notes.append(f"Classifier on {name}: {classifier_accuracy(cohort):.1f}% of trials")
    show_distances("Motor, whitened, rhythms added", with_rhythms(cohort), WHITENED.band, SEEDS[:2])
    print("", *notes, sep="\n")


if __name__ == "__main__":
    main()
