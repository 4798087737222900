import numpy as np
import pytest
from scipy import signal

from gdm.errors import InputError
from gdm.signals.whitening import fit_whitener

pytestmark = pytest.mark.filterwarnings("error")

SFREQ, BAND = 128, (8, 45)
TIMES = np.arange(200 * SFREQ) / SFREQ


def background(seed=0):
    """Falling spectra, mixed one way at low frequencies and another at high ones."""
    rng = np.random.default_rng(seed)
    slow = signal.lfilter([1], [1, -0.9], rng.standard_normal((6, len(TIMES))))
    fast = rng.standard_normal((6, len(TIMES)))
    return (np.eye(6) + 0.3 * rng.standard_normal((6, 6))) @ slow + (np.eye(6) + 0.2) @ fast


def whitened(data, band=BAND):
    return fit_whitener([data], SFREQ, band).apply(data)


def cross_spectrum(data):
    return signal.csd(data[:, None], data[None], SFREQ, nperseg=SFREQ)[1].real


def test_the_background_becomes_white_in_the_band_and_vanishes_outside():
    result = whitened(background())
    spectrum = cross_spectrum(result) * (BAND[1] - BAND[0])
    for start in range(10, 42, 4):
        np.testing.assert_allclose(spectrum[..., start : start + 4].mean(-1), np.eye(6), atol=0.25)
    assert np.abs(spectrum[..., np.r_[2:6, 48:64]]).max() < 0.01
    assert result.var() == pytest.approx(1, abs=0.05)


def test_a_narrow_peak_survives_and_its_map_can_be_restored():
    scalp_map = np.array([1, 0.8, 0.3, 0, -0.3, -0.5])
    wave = np.sin(2 * np.pi * 17.3 * TIMES)
    data = background() + np.outer(scalp_map, 1.5 * wave)
    whitener = fit_whitener([data], SFREQ, BAND)
    result = whitener.apply(data)
    power = np.trace(cross_spectrum(result))
    assert power[17] > 2 * np.median(power[10:44])
    restored = whitener.unwhiten @ result @ wave
    assert np.corrcoef(restored, scalp_map)[0, 1] > 0.95


def test_an_artefact_is_turned_down():
    data = background()
    data[2, 5000:5100] += 300 * np.random.default_rng(1).standard_normal(100)
    result = whitened(data)
    assert np.mean(result[:, 5000:5100] ** 2) < 4 * result.var()


def test_units_do_not_matter():
    data = background()
    units = np.array([1e-13, 1e-13, 1e-11, 1e-6, 1, 1e3])[:, None]
    np.testing.assert_allclose(whitened(data * units), whitened(data), atol=1e-4)


def test_rank_and_flat_channels_are_kept():
    data = background()
    data[:5] -= data[:5].mean(axis=0)
    data[5] = 0
    result = whitened(data.astype(np.float32))
    assert np.linalg.matrix_rank(result, rtol=1e-5) == 4
    assert np.abs(result[5]).max() < 1e-9


def test_a_trial_with_margins_matches_the_whole_recording():
    data = background()
    whitener = fit_whitener([data], SFREQ, BAND)
    margin = whitener.margin
    trial = whitener.apply(data[:, 3000 - margin : 3500 + margin])[:, margin:-margin]
    np.testing.assert_allclose(trial, whitener.apply(data)[:, 3000:3500], atol=0.15)


@pytest.mark.parametrize("band", [None, (0, 30), (8, None)])
def test_short_and_silent_segments(band):
    segments = [*np.split(background(), 400, axis=1), *[np.zeros((6, 70))] * 500, np.ones((6, 1))]
    whitener = fit_whitener(segments, SFREQ, band)
    results = [whitener.apply(segment) for segment in segments]
    assert [x.shape for x in results] == [x.shape for x in segments]
    power = np.trace(cross_spectrum(np.concatenate(results[:400], axis=1)))[11:28]
    assert power.max() < 1.5 * power.min()
    assert not np.concatenate(results[400:], axis=1).any()


def test_nothing_to_whiten_is_refused():
    with pytest.raises(InputError, match="flat"):
        whitened(np.ones((3, 500)))
    with pytest.raises(InputError, match="too short"):
        whitened(background()[:, :2], (8, 12))
