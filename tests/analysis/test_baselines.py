import numpy as np
import pytest
from scipy import linalg, signal

from gdm.analysis.baselines import covariance_features, spectrum_features

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def trials(seed, n_times=300):
    rng = np.random.default_rng(seed)
    return (np.eye(4) + 0.2 * rng.standard_normal((4, 4))) @ rng.standard_normal((5, 4, n_times))


def test_covariance_distances_are_log_euclidean():
    def mean_log(X):
        return np.mean([linalg.logm(c / np.trace(c)) for c in map(np.cov, X)], axis=0)

    a, b = trials(0), trials(1)
    found = np.linalg.norm(covariance_features(1e-6 * a) - covariance_features(b))
    assert found == pytest.approx(np.linalg.norm(mean_log(a) - mean_log(b)), rel=1e-3)


@pytest.mark.parametrize(("sfreq", "n_times"), [(100, 300), (125, 300), (100, 61)])
def test_the_spectrum_is_welchs(sfreq, n_times):
    X = trials(0, n_times)
    frequencies, power = signal.welch(X, sfreq, nperseg=min(sfreq, n_times))
    expected = np.sqrt(power.mean(axis=(0, 1))[(frequencies >= 7.5) & (frequencies <= 30.5)])
    found = spectrum_features(X, sfreq, (7.5, 30.5))
    np.testing.assert_allclose(found, expected / np.linalg.norm(expected))


def test_flat_channels_and_trials():
    X = trials(0)
    X[:, 1], X[0] = 0, 0
    for features in (covariance_features, lambda X: spectrum_features(X, 100)):
        assert np.isfinite(features(X)).all()
        np.testing.assert_allclose(features(X), features(X[1:]))
        np.testing.assert_array_equal(features(0 * X), 0 * features(X))


def test_signals_without_a_rate_have_a_spectrum():
    wave = np.cos(2 * np.pi * np.arange(200) / 8)
    assert spectrum_features(np.tile(wave, (2, 1, 1)), 1.0).argmax() == 64 // 8
