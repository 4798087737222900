"""What the classical learners find in signals of known atoms."""

import numpy as np
import pytest
from planted import best_matches, bursts, mixtures, unit

import gdm

DIRAC_HADAMARD = {"n_atoms": 96, "n_channels": 1, "n_times": 64, "sparsity": 4} | {
    "dictionary": "dirac_hadamard",
    "coefficients": "geometric",
}
LOCAL = {"escape": False, "tol": 0, "max_iter": 8}


def errors(true, learned):
    gaps = [np.linalg.norm(true[:, None] - sign * learned, axis=(2, 3)) for sign in (1, -1)]
    return np.min(gaps, axis=(0, 2))


@pytest.mark.parametrize("name", ["KSVD", "MOD", "OnlineDL", "L1DL"])
def test_random_starts_recover_the_ksvd_protocol(name):
    found = []
    for seed in range(5):
        signals, atoms = mixtures(seed, (50, 1, 20), 1500, sparsity=3, snr_db=20)
        learner = getattr(gdm, name)(50, 3, random_state=seed).fit(signals)
        found.append(best_matches(atoms, learner.atoms_) > 0.99)
    assert np.mean(found) >= 0.98


@pytest.mark.parametrize("name", ["KSVD", "MOD"])
def test_shifted_atoms_are_recovered(name):
    trials, atoms = bursts(0, (3, 4, 40), (300, 280) * 15, each=4)
    learner = getattr(gdm, name)(3, 4, 40, random_state=0).fit(trials)
    assert best_matches(atoms, learner.atoms_, shifts=True).min() > 0.99


@pytest.mark.parametrize("name", ["ITKM", "ITKrM"])
def test_escape_takes_thresholding_to_the_global_optimum(name):
    signals, atoms = gdm.make_signals(0, n_signals=15_000, noise_level=1 / 32, **DIRAC_HADAMARD)
    start = np.random.default_rng(0).standard_normal(atoms.shape)
    for escape in (False, True):
        learner = getattr(gdm, name)(96, 4, escape=escape, init=start, random_state=0).fit(signals)
        assert (best_matches(atoms, learner.atoms_).min() > 0.99) == escape


@pytest.mark.parametrize(
    ("sparsity", "start"), [(4, {}), (6, {}), (4, {"n_atoms": 200, "sparsity": 9})]
)
def test_adaptive_itkrm_finds_both_numbers(sparsity, start):
    settings = DIRAC_HADAMARD | {"sparsity": sparsity}
    signals, atoms = gdm.make_signals(0, n_signals=10_000, noise_level=1 / 32, **settings)
    learner = gdm.ITKrM(adaptive=True, random_state=0, **start).fit(signals)
    assert (len(learner.atoms_), learner.sparsity_, learner.converged_) == (96, sparsity, True)
    assert best_matches(atoms, learner.atoms_).min() > 0.99


def test_adaptive_itkrm_builds_no_dictionary_from_noise():
    noise = np.random.default_rng(0).standard_normal((3000, 64))
    assert len(gdm.ITKrM(adaptive=True, random_state=0).fit(noise).atoms_) == 1


def test_itkms_error_falls_with_the_root_of_the_number_of_signals():
    signals, atoms = gdm.make_signals(0, n_signals=64_000, **DIRAC_HADAMARD)
    learner = gdm.ITKM(96, 4, init=atoms, **LOCAL)
    few, many = (errors(atoms, learner.fit(signals[:n]).atoms_).mean() for n in (4000, 64_000))
    assert few / many == pytest.approx(4, rel=0.1)


def test_ksvd_drifts_from_a_basis_that_is_not_tight_and_itkm_does_not():
    basis = {"dictionary": "skewed_basis", "n_atoms": 3, "n_channels": 1, "n_times": 3}
    model = {"coefficients": "dominant", "spread": 0.2, "sparsity": 2, "n_signals": 16_000}

    def drift(learner, condition):
        signals, atoms = gdm.make_signals(0, condition=condition, **basis, **model)
        return errors(atoms, learner(3, 1, init=atoms, **LOCAL).fit(signals).atoms_).max()

    assert max(drift(gdm.KSVD, 1), drift(gdm.ITKM, 1), drift(gdm.ITKM, 2.5)) < 0.02
    assert drift(gdm.KSVD, 2.5) > 0.06


@pytest.mark.parametrize(
    ("shape", "sparsity", "pairs"),
    [((10, 1, 10), 3, True), ((20, 4, 5), 5, False), ((30, 1, 30), 8, True), ((8, 3, 9), 2, True)],
)
def test_erspud_is_exact_on_its_published_boundary(shape, sparsity, pairs):
    count = int(np.ceil(5 * shape[0] * np.log(shape[0])))
    signals, atoms = mixtures(0, shape, count, sparsity, coefficients="gaussian")
    learner = gdm.ERSpUD(shape[0], sparsity, pairs=pairs, random_state=0).fit(signals)
    assert errors(atoms, learner.atoms_).max() < 1e-6
    np.testing.assert_allclose(learner.decode(learner.encode(signals)), signals, atol=1e-6)


def test_erspud_comes_close_and_stops_under_noise():
    signals, atoms = mixtures(0, (12, 1, 12), 400, 2, snr_db=40)
    learner = gdm.ERSpUD(12, 2, random_state=0).fit(signals)
    assert learner.n_iter_ < 20
    assert best_matches(atoms, learner.atoms_).min() > 0.99


def test_erspud_refuses_signals_that_span_too_little():
    with pytest.raises(gdm.InputError, match="span 8 dimensions, but they span 3"):
        gdm.ERSpUD(8).fit(mixtures(0, (3, 1, 8), 50, 1)[0])


@pytest.mark.parametrize(
    ("shape", "bound"), [((30, 2, 6), 0.5), ((30, 2, 6), 0.3), ((6, 1, 3), 5**-0.5), ((4, 2, 9), 0)]
)
def test_coherence_stays_under_the_bound_in_every_pass(shape, bound):
    signals, seen = mixtures(0, shape, 600, 2)[0], []
    learner = gdm.IncoherentDL(shape[0], 2, max_coherence=bound, max_iter=12, random_state=0)
    learner.fit(signals, callback=seen.append)
    for atoms in [*seen, learner.partial_fit(signals[:50]).atoms_]:
        rows = atoms.reshape(len(atoms), -1)
        assert bound - 0.02 < np.abs(rows @ rows.T - np.eye(len(rows))).max() <= bound + 1e-7
    assert learner.history_[-2] < learner.history_[0]


def test_learning_does_not_thrash_against_a_tight_bound():
    learner = gdm.IncoherentDL(30, 2, max_coherence=0.3, max_iter=30, escape=False, random_state=0)
    history = learner.fit(mixtures(0, (30, 2, 6), 600, 2)[0]).history_
    assert history[-10:].max() < 0.9 * history[0]


def test_a_bound_that_the_truth_meets_does_not_hinder_recovery():
    atoms = gdm.frames.paley_frame(13)[:, None]
    rng = np.random.default_rng(0)
    signals = sum(rng.normal(size=(1500, 1, 1)) * atoms[rng.integers(26, size=1500)] for _ in "ab")
    learner = gdm.IncoherentDL(26, 2, max_coherence=0.3, random_state=0).fit(signals)
    assert best_matches(atoms, learner.atoms_).min() > 0.99


def test_a_bound_that_no_packing_meets_is_refused():
    with pytest.raises(gdm.InputError, match=r"best packing .* 0\.4472"):
        gdm.IncoherentDL(5, max_coherence=0.43).fit(mixtures(0, (5, 1, 3), 50, 1)[0])


def test_multicomponent_atoms_are_found_where_one_coefficient_cannot_fit():
    rng = np.random.default_rng(0)
    atoms = rng.standard_normal((20, 4, 16))
    support = rng.random((1000, 20)).argsort(axis=1)[:, :2]
    signals = np.einsum("nsc,nsct->nct", rng.standard_normal((1000, 2, 4)), atoms[support])
    learner = gdm.MulticomponentDL(20, 2, random_state=0).fit(signals)
    true, learned = (unit(a.reshape(80, 1, 16)).reshape(a.shape) for a in (atoms, learner.atoms_))
    assert np.abs(np.einsum("act,bct->abc", true, learned)).min(axis=2).max(axis=1).min() > 0.99
    assert (
        learner.score(signals)
        > 0.99
        > 0.7
        > gdm.MDLA(20, 2, random_state=0).fit(signals).explained_
    )


@pytest.mark.parametrize(("shape", "n_signals"), [((12, 64, 16), 300), ((50, 3, 32), 2000)])
def test_multicomponent_atoms_are_found_in_every_channel_in_few_passes(shape, n_signals):
    rng = np.random.default_rng(0)
    atoms = rng.standard_normal(shape)
    support = rng.random((n_signals, shape[0])).argsort(axis=1)[:, :2]
    gains = rng.standard_normal((n_signals, 2, shape[1]))
    signals = np.einsum("nsc,nsct->nct", gains, atoms[support])
    signals += rng.normal(0, 0.1, signals.shape)
    learner = gdm.MulticomponentDL(shape[0], 2, max_iter=25, random_state=0).fit(signals)
    true, learned = (a / np.linalg.norm(a, axis=2, keepdims=True) for a in (atoms, learner.atoms_))
    assert np.abs(np.einsum("act,bct->abc", true, learned)).min(axis=2).max(axis=1).min() > 0.99


def test_multicomponent_gains_restore_atoms_whose_channels_move_together():
    signals, atoms = mixtures(0, (10, 3, 12), 600, 2)
    learner = gdm.MulticomponentDL(10, 2, random_state=0).fit(signals * [[1], [-3], [0.5]])
    assert best_matches(unit(atoms * [[1], [-3], [0.5]]), learner.atoms_).min() > 0.99
