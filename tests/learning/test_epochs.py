import mne
import numpy as np
import pytest

import gdm
from gdm.errors import InputError

X = np.random.default_rng(0).standard_normal((12, 5, 40))


def epochs(types="eeg", sizes=1.0, bads=()):
    info = mne.create_info(list("abcde"), 100.0, types)
    info["bads"] = list(bads)
    return mne.EpochsArray(X * np.reshape(sizes, (-1, 1)), info, verbose="error")


def learner():
    return gdm.MDLA(2, atom_length=10, random_state=0)


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        ({"bads": "b"}, [0, 2, 3, 4]),
        ({"types": ["eeg", "misc", "eeg", "emg", "stim"]}, [0, 2]),
        ({"types": ["misc", "misc", "misc", "eog", "stim"]}, [0, 1, 2]),
        (
            {
                "types": ["mag", "grad", "grad", "eeg", "ecg"],
                "sizes": [1e-15, 1e-13, 1e-13, 1e-6, 1],
            },
            [0, 1, 2, 3],
        ),
    ],
)
def test_only_good_signal_channels_count_and_all_types_alike(given, kept):
    fitted = learner().fit(epochs(**given))
    np.testing.assert_allclose(fitted.atoms_, learner().fit(X[:, kept]).atoms_, atol=1e-4)
    assert fitted.channel_names_ == ["abcde"[index] for index in kept]


def test_later_epochs_are_aligned_by_name():
    fitted = learner().fit(epochs(bads="b"))
    shuffled = epochs().reorder_channels(list("edcba"))
    np.testing.assert_array_equal(fitted.transform(shuffled), fitted.transform(X[:, [0, 2, 3, 4]]))


@pytest.mark.parametrize("method", ["transform", "score", "partial_fit"])
def test_later_epochs_with_another_bad_channel_are_refused(method):
    with pytest.raises(InputError, match="missing or bad: d"):
        getattr(learner().fit(epochs(bads="b")), method)(epochs(bads="d"))


def test_the_classifier_aligns_channels_too():
    fitted = gdm.DictionaryClassifier(learner()).fit(epochs(bads="b"), np.arange(12) % 2)
    np.testing.assert_array_equal(fitted.residuals(epochs()), fitted.residuals(X[:, [0, 2, 3, 4]]))
