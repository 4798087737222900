import numpy as np
import pytest

import gdm
from gdm.errors import InputError
from gdm.signals import random_rotations

SMALL = {"n_atoms": 20, "n_channels": 3, "n_signals": 500, "sparsity": 2, "rotated": True}


def correlations(truth, learned):
    """Each true atom's best correlation after registration, by NumPy's SVD."""
    return np.linalg.svdvals(truth[:, None] @ learned.mT).sum(axis=2).max(axis=1)


@pytest.mark.parametrize(
    ("settings", "threshold"),
    [
        ({"rotated": True}, 0.99),
        ({"rotated": False}, 0.99),
        ({"rotated": True, "snr_db": 10}, 0.97),
    ],
)
def test_the_papers_dictionary_is_recovered(settings, threshold):
    signals, truth = gdm.make_signals(0, **settings)
    learner = gdm.NDRIDLA(135, 3, random_state=0).fit(signals)
    assert np.mean(correlations(truth, learner.atoms_) >= threshold) >= 0.97
    assert learner.converged_


@pytest.mark.parametrize(
    "settings",
    [
        {"n_channels": 1, "n_times": 40},
        {"n_channels": 2, "coefficients": "gaussian"},
        {"coefficients": "positive", "rotated": False},
        {"n_channels": 22, "sparsity": 1},
        {"n_channels": 10, "sparsity": 4, "n_signals": 800},
        {"n_times": 150, "sparsity": 5},
    ],
    ids=str,
)
def test_the_defaults_suit_other_problems(settings):
    settings = SMALL | settings
    signals, truth = gdm.make_signals(1, **settings)
    learner = gdm.NDRIDLA(20, settings["sparsity"], random_state=0).fit(signals)
    assert np.mean(correlations(truth, learner.atoms_) >= 0.99) >= 0.95


def test_sampling_keeps_noise_from_flattening_the_atoms():
    signals, truth = gdm.make_signals(0, n_atoms=20, n_signals=600, rotated=True, snr_db=10)

    def weakest_direction(atoms):
        return np.linalg.svdvals(atoms)[:, -1].mean()

    drawn, fitted = (
        gdm.NDRIDLA(20, 3, init=truth, sample_rotations=sample, random_state=0).fit(signals).atoms_
        for sample in (True, False)
    )
    assert weakest_direction(drawn) == pytest.approx(weakest_direction(truth), rel=0.04)
    assert weakest_direction(fitted) > 1.08 * weakest_direction(truth)


def test_the_gram_start_alone_finds_most_atoms():
    signals, truth = gdm.make_signals(0, **SMALL)
    with_it, without = (
        gdm.NDRIDLA(20, 2, max_iter=0, gram_start=start, random_state=0).fit(signals).atoms_
        for start in (True, False)
    )
    assert np.mean(correlations(truth, with_it) > 0.97) >= 0.9
    assert np.mean(correlations(truth, without) > 0.97) <= 0.5


def test_the_escape_replaces_turned_duplicates():
    signals, truth = gdm.make_signals(0, **SMALL)
    start = np.concatenate([truth[:15], random_rotations(5, 3, 0) @ truth[:5]])
    learner = gdm.NDRIDLA(20, 2, init=start, random_state=0).fit(signals)
    assert correlations(truth, learner.atoms_).min() > 0.99


def test_proper_rotations_learn_an_atom_and_its_mirror_image_apart():
    rng = np.random.default_rng(0)
    half = rng.standard_normal((3, 2, 16))
    truth = np.concatenate([half, half * np.c_[[1, -1]]])
    signals = random_rotations(300, 2, rng, reflections=False) @ truth[np.arange(300) % 6]
    learner = gdm.NDRIDLA(6, 1, reflections=False, random_state=0).fit(signals)
    assert learner.explained_ > 0.9999
    np.testing.assert_allclose(np.linalg.det(learner.encode(signals).rotation), 1, atol=1e-5)


def test_shifted_atoms_are_learned_from_signals_of_unequal_lengths():
    signals, truth = gdm.make_signals(0, **SMALL | {"n_atoms": 6, "max_shift": 30})
    signals = [np.pad(signal, [(0, 0), (0, i % 7)]) for i, signal in enumerate(signals)]
    learner = gdm.NDRIDLA(6, 2, atom_length=20, random_state=0).fit(signals[:400])
    assert correlations(truth, learner.atoms_).min() > 0.99
    rebuilt = learner.decode(learner.encode(signals[400:]))
    errors = [np.abs(y - z).max() for y, z in zip(signals[400:], rebuilt, strict=True)]
    assert np.median(errors) < 0.01


def test_units_do_not_matter_and_a_seed_repeats():
    signals = gdm.make_signals(0, snr_db=20, **SMALL)[0]
    first, second = (gdm.NDRIDLA(20, 2, random_state=0).fit(unit * signals) for unit in (1, 1e-13))
    np.testing.assert_array_equal(first.atoms_, second.atoms_)
    assert first.explained_ == pytest.approx(first.score(signals), abs=1e-4)


@pytest.mark.parametrize("atom_length", [None, 6])
@pytest.mark.parametrize(
    "kind", ["half zero", "flat channel", "one signal", "identity", "constant"]
)
def test_degenerate_signals_give_finite_unit_atoms(kind, atom_length):
    signals = np.random.default_rng(0).standard_normal((20, 8, 8))
    signals = {
        "half zero": signals * (np.arange(20) % 2)[:, None, None],
        "flat channel": signals * (np.arange(8) > 0)[:, None],
        "one signal": signals[:1],
        "identity": np.tile(np.eye(8), (20, 1, 1)),
        "constant": np.ones_like(signals),
    }[kind]
    learner = gdm.NDRIDLA(5, 2, atom_length, max_iter=20, random_state=0).fit(signals)
    np.testing.assert_allclose(np.linalg.norm(learner.atoms_, axis=(1, 2)), 1)
    assert 0.5 < learner.explained_ <= 1


def test_batches_improve_the_atoms():
    signals, truth = gdm.make_signals(0, **SMALL | {"n_signals": 4000})
    learner = gdm.NDRIDLA(20, 2, random_state=0)
    for batch in np.split(signals, 10):
        learner.partial_fit(batch)
    assert np.median(correlations(truth, learner.atoms_)) > 0.9995


def test_a_switch_must_be_true_or_false():
    with pytest.raises(InputError, match="reflections must be True or False"):
        gdm.NDRIDLA(reflections="no").fit(np.ones((3, 2, 4)))


@pytest.mark.parametrize("reflections", [True, False])
def test_atoms_of_far_more_channels_than_samples_are_found(reflections):
    sizes = {"n_atoms": 4, "n_channels": 100, "n_times": 12, "n_signals": 60, "sparsity": 1}
    (signals, atoms), seen = gdm.make_signals(0, rotated=True, snr_db=15, **sizes), []
    learner = gdm.NDRIDLA(4, reflections=reflections, random_state=0)
    learner.fit(signals, callback=seen.append)
    np.testing.assert_allclose(seen[-1], learner.atoms_, atol=1e-6)
    assert np.linalg.svdvals(atoms[:, None] @ learner.atoms_.mT).sum(axis=2).max(1).min() > 0.995
    assert learner.explained_ == pytest.approx(learner.score(signals), abs=1e-4)
    np.testing.assert_allclose(
        learner.set_params(init=atoms, max_iter=0).fit(signals).atoms_, atoms, atol=1e-5
    )
