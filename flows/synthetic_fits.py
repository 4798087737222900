"""One noisy synthetic trial: make the signals, learn from them and score every pass."""

from typing import NamedTuple

import numpy as np

from gdm.flows.fits import Facts, Fit, describe_fit
from gdm.signals.synthetic_settings import Synthetic
from gdm.storage.cache import Record


class SyntheticSource(NamedTuple):
    settings: Synthetic
    seed: int
    from_truth: bool
    curves: bool

    def load(self) -> tuple[np.ndarray, np.ndarray]:
        from gdm.signals.synthetic import generate

        return generate(self.settings, self.seed)

    def learn(self, loaded: tuple[np.ndarray, np.ndarray], fit: Fit) -> tuple[Record, Facts]:
        from gdm.metrics.recovery import recovery_scores

        signals, truth = loaded
        learner = fit.recipe.learner(fit.seed, **({"init": truth} if self.from_truth else {}))
        shifts = bool(learner.atom_length)
        scores: list[dict[str, float]] = []

        def score(atoms: np.ndarray) -> None:
            scores.append(recovery_scores(truth, atoms, learner.rotates, shifts=shifts))

        learner.fit(signals, callback=score if self.curves else None)
        # The curve ends on the atoms that are stored, which need not be those of the last pass.
        del scores[-1:]
        score(learner.atoms_)
        record, facts = describe_fit(learner, len(signals))
        record["true_atoms"] = truth.astype(np.float32)
        record["measures"] = " ".join(scores[0])
        record["score"] = np.array([list(row.values()) for row in scores], np.float32).T
        return record, facts
