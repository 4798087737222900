"""Everything that needs a session's trials, so that no later stage reopens a recording."""

import json
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from gdm.arrays import Items, map_items
from gdm.flows.fits import Facts, Fit, describe_fit
from gdm.signals.deficits import absent_directions
from gdm.signals.layout import Layout
from gdm.signals.sessions import Session
from gdm.signals.settings import Preprocess, Recordings
from gdm.storage.cache import Record

if TYPE_CHECKING:
    from gdm.signals.trials import SessionTrials

LATENCY_QUANTILES = (0.1, 0.25, 0.5, 0.75, 0.9)
EXAMPLE_SAMPLES = 2048


@dataclass(frozen=True, eq=False)
class RecordingSource:
    session: Session
    recordings: Recordings
    preprocess: Preprocess
    layout: Layout

    def load(self) -> "SessionTrials":
        from gdm.signals.trials import load_trials

        return load_trials(self.session, self.recordings, self.preprocess, self.layout)

    def learn(self, loaded: "SessionTrials", fit: Fit) -> tuple[Record, Facts]:
        trials = loaded.trials[fit.label]
        if fit.halves:
            return self._learn_halves(trials, fit) if len(trials) > 1 else ({}, Facts())
        record, facts = self._learn_whole(trials, fit) if len(trials) else ({}, Facts())
        if record and loaded.unwhiten is not None:
            record["unwhiten"] = loaded.unwhiten.astype(np.float32)
        return record, facts._replace(
            dropped=json.dumps(loaded.dropped.get(fit.label, {}), sort_keys=True),
            fingerprint=loaded.fingerprint,
            notes=tuple(loaded.notes),
            interpolated=loaded.interpolated,
        )

    def _learn_whole(self, trials: Items, fit: Fit) -> tuple[Record, Facts]:
        learner = fit.recipe.learner(fit.seed).fit(trials)
        record, facts = describe_fit(learner, len(trials))
        record["baseline_covariance"], record["baseline_spectrum"] = self._baselines(trials)
        if learner.atom_length:
            record["latency"] = self._latencies(learner, trials)
        absent = absent_directions(trials)
        packed = None if absent is None else absent.astype("<f4").tobytes()
        return record, facts._replace(absent=packed)

    def _learn_halves(self, trials: Items, fit: Fit) -> tuple[Record, Facts]:
        # Alternate trials, so that a slow drift does not pass for noise.
        halves = [trials[0::2], trials[1::2]]
        learners = [fit.recipe.learner(fit.seed + i).fit(half) for i, half in enumerate(halves)]
        records, facts = zip(*map(describe_fit, learners, map(len, halves)), strict=True)
        explained = [learners[0].score(halves[1]), learners[1].score(halves[0])]
        covariance, spectrum = zip(*map(self._baselines, halves), strict=True)
        record = {
            "halves": records,
            "held_out": 1 - np.mean(explained),
            "half_covariance": np.stack(covariance),
            "half_spectrum": np.stack(spectrum),
            "example_trial": trials[0][:, : min(self.layout.n_times, EXAMPLE_SAMPLES)],
        }
        return record, facts[0]

    def _baselines(self, trials: Items) -> tuple[np.ndarray, np.ndarray]:
        from gdm.analysis.baselines import covariance_features, spectrum_features

        # Every session is cut to the cohort's shortest trial, so that spectra are comparable.
        common = np.asarray(map_items(lambda trial: trial[..., : self.layout.n_times], trials))
        spectrum = spectrum_features(common, self.layout.sfreq, self.preprocess.band)
        return covariance_features(common).astype(np.float32), spectrum.astype(np.float32)

    def _latencies(self, learner: Any, trials: Items) -> np.ndarray:
        code = learner.encode(trials)
        centres = (code.shift + (learner.atom_length - 1) / 2) / self.layout.sfreq
        latencies = np.full((len(learner.atoms_), len(LATENCY_QUANTILES)), np.nan, np.float32)
        for atom in np.unique(code.atom[code.atom >= 0]):
            latencies[atom] = np.quantile(centres[code.atom == atom], LATENCY_QUANTILES)
        return latencies + np.float32(self.layout.window_start)
