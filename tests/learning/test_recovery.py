"""M-DLA with default settings finds atoms that were planted."""

import numpy as np
import pytest
from planted import best_matches, bursts, mixtures

import gdm


def detected(seeds, shape, n_signals, sparsity, *noise, **parameters):
    """Return the mean percentage of atoms found at 0.99."""
    found = []
    for seed in range(seeds):
        signals, atoms = mixtures(seed, shape, n_signals, sparsity, *noise)
        learner = gdm.MDLA(len(atoms), sparsity, random_state=seed, **parameters).fit(signals)
        assert learner.converged_
        found.append(best_matches(atoms, learner.atoms_) > 0.99)
    return 100 * np.mean(found)


def recovers_bursts(seed, each=1, **layout):
    trials, atoms = bursts(seed, each=each, **layout)
    learner = gdm.MDLA(len(atoms), each, atoms.shape[2], random_state=seed).fit(trials)
    return best_matches(atoms, learner.atoms_, shifts=True).min() > 0.99


@pytest.mark.parametrize("snr_db", [np.inf, 10])
def test_the_papers_problem(snr_db):
    assert detected(10, (135, 10, 20), 2000, 3, snr_db) >= 99.7


def test_the_coherent_dictionary_of_the_ksvd_protocol():
    assert detected(10, (50, 1, 20), 1500, 3, 20, "gaussian") >= 98


@pytest.mark.parametrize(
    ("shape", "sparsity", "coefficients"),
    [
        ((135, 2, 20), 3, "uniform"),
        ((20, 22, 20), 6, "uniform"),
        ((135, 3, 20), 1, "gaussian"),
        ((135, 10, 20), 3, "positive"),
    ],
)
def test_other_sizes(shape, sparsity, coefficients):
    assert detected(2, shape, 2000, sparsity, 20, coefficients) >= 98


def test_escape_is_what_finds_the_last_atoms():
    assert detected(2, (135, 10, 20), 2000, 3, escape=False) < 99


def test_five_tapered_atoms_in_noisy_trials():
    assert sum(recovers_bursts(seed) for seed in range(10)) >= 9


@pytest.mark.parametrize(
    "layout",
    [
        {"shape": (5, 1, 64), "lengths": [500] * 100},
        {"shape": (5, 3, 64), "lengths": [40_000], "each": 150},
        {"shape": (4, 4, 32), "lengths": range(100, 400, 5), "each": 2},
        {"shape": (20, 4, 32), "lengths": [200] * 200, "each": 2},
    ],
    ids=["univariate", "one long signal", "unequal lengths", "twenty atoms"],
)
def test_other_layouts_with_shifts(layout):
    assert sum(recovers_bursts(seed, **layout) for seed in range(5)) >= 4


@pytest.mark.parametrize("batch", [10, 200])
def test_partial_fit_finds_atoms_in_a_stream(batch):
    signals, atoms = mixtures(0, (20, 4, 16), 4000, 2, 20)
    learner = gdm.MDLA(20, 2, random_state=0)
    for start in range(0, 4000, batch):
        learner.partial_fit(signals[start : start + batch])
    assert best_matches(atoms, learner.atoms_).min() > 0.99


def test_partial_fit_finds_shifted_atoms_in_a_stream():
    trials, atoms = bursts(0, (5, 4, 40), [200] * 300)
    learner = gdm.MDLA(5, 1, 40, random_state=0)
    for start in range(0, 300, 6):
        learner.partial_fit(trials[start : start + 6])
    assert best_matches(atoms, learner.atoms_, shifts=True).min() > 0.99
