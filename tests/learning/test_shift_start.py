import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from planted import best_matches, bursts, unit

import gdm
from gdm.learning.rhythms import rhythm_windows
from gdm.learning.shift_start import starting_windows

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def faint_rhythm(cycles, lengths):
    """Noise, and a rhythm of `cycles` in 100 samples that holds 2% of the energy."""
    rng = np.random.default_rng(0)
    signals = [rng.standard_normal((8, n)) for n in lengths]
    for x in signals:
        x[:2] += 0.4 * np.sin(2 * np.pi * (cycles * np.arange(x.shape[1]) / 100 + rng.random()))
    return signals


@pytest.mark.parametrize("cycles", [7, 23.4, 41.1])
@pytest.mark.parametrize("lengths", [[400] * 8, [3200], [150, 400, 2000, 900]])
def test_a_faint_rhythm_is_learned(cycles, lengths):
    sparsity = int(np.median(lengths)) // 100
    learner = gdm.MDLA(3, sparsity, 100, random_state=0).fit(faint_rhythm(cycles, lengths))
    power = np.abs(np.fft.rfft(learner.atoms_[learner.usage_.argmax()], 1000)) ** 2
    peak = power.sum(axis=0).argmax()
    assert peak / 10 == pytest.approx(cycles, abs=0.3)
    assert power[:2, peak].sum() > 0.8 * power[:, peak].sum()


def test_the_edge_of_a_pass_band_is_no_rhythm():
    spectra = np.fft.rfft(np.random.default_rng(0).standard_normal((16, 8, 400)))
    spectra[..., :60] = spectra[..., 140:] = 0
    noise = np.fft.irfft(spectra)
    with_rhythm = noise + 0.2 * np.sin(0.5 * np.pi * np.arange(400))
    found, false = (np.sum(rhythm_windows(x, 3, 100) ** 2) for x in (with_rhythm, noise))
    assert false < 0.05 * found


def test_starts_are_bursts_and_not_the_one_artefact():
    signals, atoms = bursts(0, shape=(3, 6, 40), lengths=(300,) * 30, snr_db=20)[:2]
    signals = np.array(signals)
    signals[4, 0, 100] = 1000
    starts = unit(starting_windows(signals, 3, 40))
    assert np.min(best_matches(starts, atoms, shifts=True)) > 0.8


@given(st.lists(st.integers(6, 60), min_size=1, max_size=5), st.integers(1, 6), st.integers(1, 6))
def test_any_lengths_give_finite_windows(lengths, n_atoms, atom_length):
    rng = np.random.default_rng(0)
    signals = [rng.standard_normal((2, n)) * (n % 3 > 0) for n in lengths]
    windows = starting_windows(signals, n_atoms, atom_length)
    assert len(windows) <= n_atoms
    assert windows.shape[1:] == (2, atom_length)
    assert np.isfinite(windows).all()
    assert windows.any() == any(x.any() for x in signals)
