"""What every learner in the registry must do."""

import pickle
import subprocess
import sys

import mne
import numpy as np
import pytest
from planted import best_matches, mixtures
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import gdm
from gdm.learning import units
from gdm.learning.registry import LEARNERS

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

# Square and free of noise, which every learner accepts. Whole numbers fit every dtype exactly.
SIGNALS = np.round(8000 * mixtures(0, (8, 2, 4), n_signals=120, sparsity=2)[0])
# These need as many atoms as dimensions, and signals that span them all.
SQUARE_ONLY = {"erspud"}


@pytest.fixture(params=LEARNERS)
def name(request):
    return request.param


@pytest.fixture
def make(name):
    defaults = {"n_atoms": 8, "sparsity": 2, "max_iter": 8, "random_state": 0}
    return lambda **parameters: LEARNERS[name].load()(**defaults | parameters)


@pytest.fixture
def make_any_size(name, make):
    if name in SQUARE_ONLY:
        pytest.skip(f"{name} needs a square dictionary")
    return make


def assert_unit_atoms(learner):
    np.testing.assert_allclose(np.linalg.norm(learner.atoms_, axis=(1, 2)), 1, rtol=1e-12)


def test_the_class_is_public(name):
    learner = LEARNERS[name].load()
    assert getattr(gdm, learner.__name__) is learner


def test_the_registry_loads_no_numerical_library():
    script = "import sys, gdm.learning.registry; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_a_fit_describes_itself(make):
    seen = []
    learner = make().fit(SIGNALS, callback=seen.append)
    assert learner.atoms_.shape == (8, 2, 4)
    assert_unit_atoms(learner)
    assert learner.usage_.shape == (8,)
    assert learner.usage_.min() >= 0
    assert learner.usage_.sum() == pytest.approx(1)
    assert 1 <= len(seen) == len(learner.history_) == learner.n_iter_ <= 8
    np.testing.assert_array_equal(seen[-1], learner.atoms_)
    assert learner.history_[-1] == pytest.approx(1 - learner.explained_)
    assert learner.converged_ is True or (learner.converged_ is False and learner.n_iter_ == 8)


def test_score_is_the_share_of_energy_that_decoding_restores(make):
    learner = make().fit(SIGNALS)
    code = learner.encode(SIGNALS[:30])
    assert code.atom.shape == code.shift.shape == code.coefficient.shape[:2]
    error = ((SIGNALS[:30] - learner.decode(code)) ** 2).sum() / (SIGNALS[:30] ** 2).sum()
    assert learner.score(SIGNALS[:30]) == pytest.approx(1 - error, abs=1e-4)
    assert error < 0.4
    assert learner.transform(SIGNALS[:30]).shape == (30, 8)


def test_univariate_signals_decode_to_their_own_shape(make):
    flat = SIGNALS.reshape(120, 8)
    learner = make().fit(flat)
    assert learner.atoms_.shape == (8, 1, 8)
    assert learner.decode(learner.encode(flat)).shape == flat.shape


@pytest.mark.parametrize("scale", [1e-6, 1e-13])
def test_units_change_coefficients_and_not_atoms(make, scale):
    learner, scaled = make().fit(SIGNALS), make().fit(scale * SIGNALS)
    np.testing.assert_allclose(scaled.atoms_, learner.atoms_, atol=1e-5)
    expected = learner.transform(SIGNALS)
    np.testing.assert_allclose(scaled.transform(scale * SIGNALS) / scale, expected, atol=1)


@pytest.mark.parametrize("scale", [1e-30, 1e-9, 2, 1e25])
def test_float32_signals_are_coded_alike_in_any_units(make, scale):
    learner = make().fit(SIGNALS)
    scaled = learner.transform(np.float32(scale * SIGNALS)) / scale
    np.testing.assert_allclose(scaled, learner.transform(np.float32(SIGNALS)), atol=5)


@pytest.mark.parametrize(
    "convert",
    [np.copy, np.int16, np.float32, np.asfortranarray, list, lambda X: np.broadcast_to(X, X.shape)],
    ids=["again", "int16", "float32", "fortran", "list", "read-only"],
)
def test_the_same_values_and_seed_give_the_same_bytes(make, convert):
    given = convert(SIGNALS.copy())
    learner = make().fit(given)
    learner.encode(given)
    assert learner.atoms_.tobytes() == make().fit(SIGNALS).atoms_.tobytes()
    np.testing.assert_array_equal(given, SIGNALS)


@pytest.mark.parametrize("power", [2e-12, 5e7])
def test_signals_used_in_place_are_learned_as_well_at_both_ends_of_the_range(
    make, power, monkeypatch
):
    expected = make().fit(SIGNALS).explained_
    monkeypatch.setattr(units, "LARGEST_COPY_BYTES", 0)
    signals = np.float32(SIGNALS * np.sqrt(power / np.mean(SIGNALS**2)))
    assert units.in_own_units(signals, np.float32)[0] is signals
    assert make().fit(signals).explained_ == pytest.approx(expected, abs=0.02)


def test_epochs_are_signals(make):
    epochs = mne.EpochsArray(SIGNALS, mne.create_info(2, 100.0, "eeg"), verbose="error")
    learner = make().fit(epochs)
    np.testing.assert_array_equal(learner.atoms_, make().fit(SIGNALS).atoms_)
    np.testing.assert_array_equal(learner.transform(epochs), learner.transform(SIGNALS))


def test_zero_trials_give_unit_atoms(make):
    assert_unit_atoms(make().fit(SIGNALS * (np.arange(120) % 2)[:, None, None]))


def test_a_flat_channel_gives_unit_atoms(make_any_size):
    assert_unit_atoms(make_any_size(n_atoms=4).fit(SIGNALS * [[1], [0]]))


def test_fewer_signals_than_atoms_give_unit_atoms(make_any_size):
    assert_unit_atoms(make_any_size().fit(SIGNALS[:3]))


def test_data_of_fewer_atoms_than_asked_for_gives_unit_atoms(make_any_size):
    assert_unit_atoms(make_any_size(sparsity=1).fit(mixtures(0, (3, 2, 8), 60, sparsity=1)[0]))


def test_equal_starting_atoms_give_unit_atoms_and_stay_untouched(make_any_size):
    init = SIGNALS[[0, 0, 1, 2, 3, 4, 5, 6]]
    assert_unit_atoms(make_any_size(init=init).fit(SIGNALS))
    np.testing.assert_array_equal(init, SIGNALS[[0, 0, 1, 2, 3, 4, 5, 6]])


def test_all_zero_signals_are_refused(make):
    with pytest.raises(gdm.InputError, match="all zero"):
        make().fit(0 * SIGNALS)


@pytest.mark.parametrize("value", [np.nan, -np.inf])
def test_a_bad_sample_is_refused_with_its_place(make, value):
    signals = SIGNALS.copy()
    signals[7, 1, 2] = value
    with pytest.raises(gdm.InputError, match="signal 7, channel 1"):
        make().fit(signals)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"sparsity": 9}, "9.* 8 atoms"),
        ({"atom_length": 5}, "5.*4|4.*5"),
        ({"n_atoms": 0}, "n_atoms"),
        ({"sparsity": 1.5}, "sparsity"),
        ({"max_iter": -1}, "max_iter"),
        ({"tol": "small"}, "tol"),
        ({"escape": "no"}, "escape"),
        ({"random_state": -1}, "random_state"),
    ],
)
def test_bad_parameters_are_refused_before_any_work(make, parameters, message):
    with pytest.raises(gdm.InputError, match=message):
        make(**parameters).fit(SIGNALS, callback=pytest.fail)
    with pytest.raises(gdm.InputError, match=message):
        make(**parameters).check(n_channels=2, n_times=4)


def test_good_parameters_pass_the_check(make):
    learner = make()
    learner.check(n_channels=2, n_times=4)
    with pytest.raises(NotFittedError):
        learner.transform(SIGNALS)


def test_signals_of_another_shape_are_refused(make):
    learner = make().fit(SIGNALS)
    with pytest.raises(gdm.InputError, match="1 channels, the atoms 2"):
        learner.encode(SIGNALS[:, :1])
    with pytest.raises(gdm.InputError, match="6 samples, but the atoms 4"):
        learner.encode(np.ones((3, 2, 6)))


def test_a_pickled_or_cloned_learner_is_the_same(make):
    learner = make().fit(SIGNALS)
    for copy in pickle.loads(pickle.dumps(learner)), clone(learner).fit(SIGNALS):
        np.testing.assert_array_equal(copy.transform(SIGNALS), learner.transform(SIGNALS))


def test_partial_fit_goes_on_from_a_fit(make_any_size):
    learner = make_any_size().fit(SIGNALS)
    before, n_iter = learner.atoms_, learner.n_iter_
    learner.partial_fit(SIGNALS[:4])
    assert_unit_atoms(learner)
    assert learner.n_iter_ == n_iter + 1
    assert not np.array_equal(learner.atoms_, before)
    assert best_matches(before, learner.atoms_).min() > 0.9


def test_a_grid_search_tunes_a_pipeline(make):
    pipeline = make_pipeline(make(max_iter=2), LogisticRegression())
    key = f"{pipeline.steps[0][0]}__sparsity"
    search = GridSearchCV(pipeline, {key: [1, 2]}, cv=2, error_score="raise")
    assert search.fit(SIGNALS / 8000, SIGNALS[:, 0, 0] > 0).predict(SIGNALS / 8000).shape == (120,)


def test_scikit_learns_checks_pass(make_any_size):
    learner = make_any_size(n_atoms=2, sparsity=1, max_iter=3)
    single = "rotations are searched in float32, and the check asks for 1e-7"
    excused = {"check_methods_subset_invariance": single} if learner.rotates else None
    check_estimator(learner, expected_failed_checks=excused, on_skip=None)
