import mne
import numpy as np
import pytest
from planted import bursts
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score

import gdm

LABELS = np.tile(["a", "b", "c"], 12)
# Three atoms are used in turn, so each marks a class.
SIGNALS = np.array(bursts(0, shape=(3, 4, 30), lengths=(120,) * 36)[0])


def classifier():
    return gdm.DictionaryClassifier(gdm.MDLA(1, 1, 30, random_state=0))


def epochs(signals):
    codes = np.unique(LABELS, return_inverse=True)[1] + 1
    trigger = np.eye(3, 120)[codes - 1, None] * 1e3
    info = mne.create_info(5, 100.0, ["eeg"] * 4 + ["stim"])
    events = np.stack([200 * np.arange(36), 0 * codes, codes], axis=1)
    return mne.EpochsArray(np.concatenate([signals, trigger], 1), info, events, verbose="error")


@pytest.mark.parametrize("scale", [1, 1e-13])
def test_the_defaults_classify_new_signals(scale):
    fitted = gdm.DictionaryClassifier().fit(scale * SIGNALS[:24], LABELS[:24])
    np.testing.assert_array_equal(fitted.predict(scale * SIGNALS[24:]), LABELS[24:])


def test_residuals_match_a_search_over_shifts():
    fitted = classifier().fit(SIGNALS, LABELS)
    windows = np.lib.stride_tricks.sliding_window_view(SIGNALS, 30, axis=2)
    atoms = np.concatenate([learner.atoms_ for learner in fitted.learners_])
    best = np.abs(np.einsum("ncst,kct->nks", windows, atoms)).max(axis=2)
    expected = 1 - best**2 / np.sum(SIGNALS**2, axis=(1, 2))[:, None]
    np.testing.assert_allclose(fitted.residuals(SIGNALS), expected, atol=1e-5)
    np.testing.assert_array_equal(fitted.residuals(0 * SIGNALS[:1]), [[1, 1, 1]])


def test_epochs_are_cross_validated_and_bring_their_own_labels():
    data = epochs(SIGNALS)
    assert cross_val_score(classifier(), data, LABELS, cv=3).min() == 1
    np.testing.assert_array_equal(classifier().fit(data).predict(data), data.events[:, 2])


def test_a_trigger_channel_does_not_give_the_labels_away():
    noise = np.random.default_rng(0).standard_normal(SIGNALS.shape)
    assert cross_val_score(classifier(), epochs(noise), LABELS, cv=3).mean() < 0.6


def test_two_classes_in_a_grid_search():
    pair = LABELS != "c"
    search = GridSearchCV(classifier(), {"learner__atom_length": [1, 30]}, scoring="roc_auc", cv=2)
    search.fit(SIGNALS[pair], LABELS[pair])
    assert search.cv_results_["mean_test_score"][1] == 1
    assert search.best_estimator_.learners_[0].atoms_.shape[2] == search.best_params_.popitem()[1]


def test_univariate_signals_of_unequal_lengths():
    signals = [np.sin((0.3, 0.9, 1.7)[i % 3] * np.arange(60 + i) + i) for i in range(len(LABELS))]
    assert classifier().fit(signals[:18], LABELS[:18]).score(signals[18:], LABELS[18:]) == 1


@pytest.mark.parametrize(
    ("signals", "labels", "message"),
    [
        (SIGNALS, LABELS[1:], "36 signals but 35 labels"),
        (SIGNALS, ["a"] * 36, "one class"),
        (SIGNALS, None, "requires y"),
        (SIGNALS * (LABELS != "b")[:, None, None], LABELS, "Class b: .*zero"),
    ],
)
def test_bad_input_is_named(signals, labels, message):
    with pytest.raises(gdm.InputError, match=message):
        classifier().fit(signals, labels)


def test_predicting_needs_a_fit():
    with pytest.raises(NotFittedError):
        classifier().predict(SIGNALS)
