"""Classification by residual: one dictionary for each class."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d

from gdm.arrays import as_signals
from gdm.errors import InputError
from gdm.learning.base import Learner
from gdm.learning.mdla import MDLA
from gdm.sensors import channel_names


class DictionaryClassifier(ClassifierMixin, BaseEstimator):
    """Learn a dictionary for each class, and give a signal the class that leaves least residual.

    Signals are whatever a learner takes, MNE Epochs included. Residuals follow energy, so filter
    the signals to the band of interest first. Bad signals or labels raise `InputError`.

    Args:
        learner: Copied and fitted for each class; search its parameters as `learner__n_atoms`.
            None means `MDLA` with 3 atoms a quarter as long as the shortest signal, and sparsity 4.

    Attributes:
        classes_: (n_classes,) the labels, sorted.
        learners_: The fitted learner of each class.
    """

    def __init__(self, learner: Learner | None = None) -> None:
        self.learner = learner

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn from the signals `X` and their labels `y`, which default to Epochs' event codes."""
        signals = as_signals(X)
        labels = _labels(X, y, len(signals))
        self.classes_, members = np.unique(labels, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError(f"The labels hold only one class, {labels[0]}; at least 2 are needed.")
        learner = self.learner
        if learner is None:
            length = max(1, min(signal.shape[1] for signal in signals) // 4)
            learner = MDLA(n_atoms=3, sparsity=4, atom_length=length, random_state=0)
        self.learners_ = []
        for index, label in enumerate(self.classes_):
            chosen = np.flatnonzero(members == index)
            own = [signals[i] for i in chosen] if isinstance(signals, list) else signals[chosen]
            try:
                self.learners_.append(clone(learner).fit(own))
            except InputError as error:
                raise InputError(f"Class {label}: {error}") from error
            self.learners_[-1].channel_names_ = channel_names(X)
        return self

    def residuals(self, X: Any) -> np.ndarray:
        """Return (n_signals, n_classes): the share of energy that each dictionary leaves."""
        check_is_fitted(self, "learners_")
        # The learners differ only in their atoms, so the signals are prepared once for all.
        coder = self.learners_[0]._coder_of(X)[0]
        explained = np.stack([learner._fit_to(coder).explained for learner in self.learners_], 1)
        return np.maximum(1 - explained / np.where(coder.energy > 0, coder.energy, 1)[:, None], 0)

    def decision_function(self, X: Any) -> np.ndarray:
        """Return (n_signals, n_classes) explained shares; with two classes, second less first."""
        explained = 1 - self.residuals(X)
        return explained[:, 1] - explained[:, 0] if len(self.classes_) == 2 else explained

    def predict(self, X: Any) -> np.ndarray:
        """Return the label of each signal."""
        best = self.residuals(X).argmin(axis=1)
        return self.classes_[best]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags


def _labels(X: Any, y: Any, n_signals: int) -> np.ndarray:
    if y is None and not hasattr(X, "events"):
        raise InputError("fit requires y to be passed, but the target y is None.")
    labels = X.events[:, 2] if y is None else column_or_1d(y, warn=True)
    if len(labels) != n_signals:
        raise InputError(f"There are {n_signals} signals but {len(labels)} labels.")
    check_classification_targets(labels)
    return labels
