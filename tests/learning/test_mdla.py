import numpy as np
import pytest
from planted import bursts, mixtures, unit

import gdm
from gdm.coding.code import synthesise
from gdm.coding.encode import make_coder
from gdm.learning import units
from gdm.learning.mdla import descend
from gdm.learning.state import Fit

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

SIGNALS = mixtures(0, (10, 3, 12), 300, 2, snr_db=20)[0]
TRIALS = np.array(bursts(0, (3, 3, 20), [90] * 20, each=2)[0])


@pytest.mark.parametrize("spare", [0, 30])
def test_a_step_lowers_the_error_even_where_terms_overlap_heavily(spare):
    rng = np.random.default_rng(0)
    signals = rng.standard_normal((20, 2, 20 + spare), np.float32).cumsum(axis=2)
    atoms = unit(rng.standard_normal((12, 2, 20), np.float32).cumsum(axis=2))
    coder = make_coder(signals, 20)
    fit = Fit(coder, atoms, *coder.encode(atoms, 8))
    moved = descend(fit)
    terms = [synthesise(moved * (np.arange(12) == k)[:, None, None], fit.code) for k in range(12)]
    # The atoms' norms were divided out, so let each take its own back.
    error = np.linalg.lstsq(np.reshape(terms, (12, -1)).T, signals.ravel())[1][0]
    assert error / coder.total_energy < 0.95 * fit.error


def test_tolerance_and_max_iter_end_a_fit():
    loose, tight = (gdm.MDLA(10, 2, tol=tol, random_state=0).fit(SIGNALS) for tol in (0.1, 1e-6))
    assert loose.converged_
    assert tight.converged_
    assert loose.n_iter_ < tight.n_iter_ < 200
    endless = gdm.MDLA(10, 2, tol=0, max_iter=60, random_state=0).fit(SIGNALS)
    assert (endless.n_iter_, endless.converged_) == (60, False)


def test_transform_gives_coefficients_or_with_shifts_their_norm():
    plain = gdm.MDLA(10, 2, random_state=0).fit(SIGNALS)
    rebuilt = np.tensordot(plain.transform(SIGNALS), plain.atoms_, 1)
    np.testing.assert_allclose(rebuilt, plain.decode(plain.encode(SIGNALS)), atol=1e-12)
    shifting = gdm.MDLA(3, 5, 20, random_state=0).fit(TRIALS)
    code = shifting.encode(TRIALS)
    norms = [np.linalg.norm(code.coefficient * (code.atom == k), axis=1) for k in range(3)]
    np.testing.assert_allclose(shifting.transform(TRIALS), np.transpose(norms))
    energy = np.square(norms).sum(axis=1)
    np.testing.assert_allclose(shifting.usage_, energy / energy.sum(), rtol=1e-4)


@pytest.mark.parametrize("pursuit", ["omp", "mp"])
def test_signals_of_unequal_lengths_are_learned_and_decoded(pursuit):
    trials = [trial[:, : 20 + 3 * i] for i, trial in enumerate(TRIALS)]
    learner = gdm.MDLA(3, 4, 20, pursuit=pursuit, random_state=0).fit(trials)
    residual = np.hstack(trials) - np.hstack(learner.decode(learner.encode(trials)))
    explained = 1 - (residual**2).sum() / (np.hstack(trials) ** 2).sum()
    assert learner.explained_ == pytest.approx(explained, abs=1e-5)
    assert explained > 0.6
    with pytest.raises(gdm.InputError, match="Set atom_length"):
        gdm.MDLA(3).fit(trials)


@pytest.mark.parametrize("scale", [1e-6, 1e-13, 1e200])
def test_units_do_not_change_shifted_atoms(scale):
    learner = gdm.MDLA(3, 4, 20, random_state=0)
    np.testing.assert_allclose(learner.fit(TRIALS).atoms_, learner.fit(scale * TRIALS).atoms_)


def test_zero_trials_and_a_flat_channel_give_unit_shifted_atoms():
    trials = TRIALS * (np.arange(20) > 9)[:, None, None] * [[1], [0], [1]]
    learner = gdm.MDLA(3, 2, 20, random_state=0).fit(trials)
    np.testing.assert_allclose(np.linalg.norm(learner.atoms_, axis=(1, 2)), 1)
    assert np.abs(learner.atoms_[:, 1]).max() < 1e-6
    assert not learner.transform(trials)[:10].any()


@pytest.mark.parametrize("signals", [np.ones((3, 2, 30)), np.eye(30)[None, :1], TRIALS[:1]])
@pytest.mark.parametrize("atom_length", [1, 2, 29])
def test_degenerate_signals_give_unit_shifted_atoms(signals, atom_length):
    learner = gdm.MDLA(4, 3, atom_length, random_state=0).fit(signals)
    np.testing.assert_allclose(np.linalg.norm(learner.atoms_, axis=(1, 2)), 1)
    assert 0 < learner.explained_ <= 1


def test_starting_atoms_of_the_wrong_shape_are_refused():
    with pytest.raises(gdm.InputError, match=r"\(10, 3, 12\), not \(9, 3, 12\)"):
        gdm.MDLA(10, init=SIGNALS[:9]).fit(SIGNALS)


def test_large_float32_signals_are_used_in_place_and_left_untouched(monkeypatch):
    monkeypatch.setattr(units, "LARGEST_COPY_BYTES", 0)
    signals = SIGNALS.astype(np.float32)
    assert units.in_own_units(signals, np.float32)[0] is signals
    assert gdm.MDLA(10, 2, random_state=0).fit(signals).explained_ > 0.98
    np.testing.assert_array_equal(signals, SIGNALS.astype(np.float32))


def test_a_batch_counts_by_its_energy_and_a_silent_one_not_at_all():
    learner = gdm.MDLA(10, 2, escape=False, random_state=0).fit(SIGNALS)
    before, other = learner.atoms_, mixtures(1, (10, 3, 12), 300, 2)[0]
    np.testing.assert_array_equal(learner.partial_fit(0 * other).atoms_, before)
    assert np.abs(learner.partial_fit(1e-3 * other).atoms_ - before).max() < 1e-4
    assert np.abs(learner.partial_fit(other).atoms_ - before).max() > 0.05
