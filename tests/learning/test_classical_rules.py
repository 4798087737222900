"""One pass of each classical learner, against its formula in plain NumPy."""

import tracemalloc

import numpy as np
import pytest
from planted import mixtures, unit

import gdm

SIGNALS = mixtures(0, (12, 2, 5), 300, sparsity=3, snr_db=20)[0]
START = unit(np.random.default_rng(0).standard_normal((12, 2, 5)))
Y, D = SIGNALS.reshape(300, 10), START.reshape(12, 10)


def one_pass(learner, signals=SIGNALS, **parameters):
    fitted = learner(12, 3, max_iter=1, init=START, escape=False, **parameters).fit(signals)
    return fitted.atoms_.reshape(12, 10)


def assert_same_directions(atoms, expected, atol=1e-4):
    np.testing.assert_allclose(atoms, unit(expected[:, None])[:, 0], atol=atol)


def omp_coefficients():
    code = gdm.sparse_encode(SIGNALS, START, 3)
    return code.by_atom(code.coefficient, 12)


def equation_six(rows):
    responses = rows @ D.T
    chosen = np.abs(responses) >= np.sort(np.abs(responses))[:, [-3]]
    return (np.sign(responses) * chosen).T @ rows


def test_itkm_is_equation_six():
    assert_same_directions(one_pass(gdm.ITKM), equation_six(Y), atol=1e-6)


def test_itkm_streams_every_signal_beyond_its_sample():
    signals = 1e-13 * mixtures(0, (12, 2, 5), 40_001, sparsity=3)[0]
    assert_same_directions(one_pass(gdm.ITKM, signals), equation_six(signals.reshape(-1, 10)), 5e-4)


def test_itkm_memory_does_not_grow_with_the_signals():
    signals, peaks = np.random.default_rng(0).standard_normal((400_000, 2, 5)), []
    for count in (20_000, 100_000, 400_000):
        tracemalloc.start()
        one_pass(gdm.ITKM, signals[:count])
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.1 * peaks[1] < signals.nbytes / 4


def test_itkrm_sums_residuals_and_own_projections():
    expected = np.zeros_like(D)
    for y in Y:
        chosen = np.argsort(-np.abs(D @ y))[:3]
        residual = y - np.linalg.lstsq(D[chosen].T, y)[0] @ D[chosen]
        for k in chosen:
            expected[k] += np.sign(D[k] @ y) * (residual + (D[k] @ y) * D[k])
    assert_same_directions(one_pass(gdm.ITKrM), expected)


@pytest.mark.parametrize("exact", [False, True])
def test_ksvd_refits_each_atom_in_turn(exact):
    C, atoms = omp_coefficients(), D.copy()
    for k in range(12):
        users = C[:, k] != 0
        left = (Y - C @ atoms)[users] + np.outer(C[users, k], atoms[k])
        atom = np.linalg.svd(left)[2][0] if exact else C[users, k] @ left
        atoms[k] = atom / np.linalg.norm(atom) * np.sign(atom @ atoms[k])
        C[users, k] = left @ atoms[k]
    assert_same_directions(one_pass(gdm.KSVD, exact=exact), atoms)


def test_mod_solves_least_squares():
    assert_same_directions(one_pass(gdm.MOD), np.linalg.lstsq(omp_coefficients(), Y)[0])


def test_mod_with_shifts_solves_least_squares_too():
    signals = np.random.default_rng(1).standard_normal((20, 1, 14))
    start = unit(np.random.default_rng(2).standard_normal((2, 1, 6)))
    code = gdm.sparse_encode(signals, start, 4)
    design = np.zeros((20, 14, 2, 6))
    for i, j, t in np.ndindex(20, 4, 6):
        design[i, code.shift[i, j] + t, code.atom[i, j], t] += code.coefficient[i, j]
    expected = np.linalg.lstsq(design.reshape(280, 12), signals.ravel())[0].reshape(2, 6)
    learner = gdm.MOD(2, 4, 6, max_iter=1, init=start, escape=False).fit(signals)
    assert_same_directions(learner.atoms_[:, 0], expected, atol=5e-3)


@pytest.mark.parametrize(
    "name", ["ITKM", "ITKrM", "OnlineDL", "L1DL", "ERSpUD", "IncoherentDL", "MulticomponentDL"]
)
def test_rules_without_shifts_say_so(name):
    with pytest.raises(gdm.InputError, match=f"{name} has no shifts"):
        getattr(gdm, name)(4, 1, atom_length=3).fit(SIGNALS)


@pytest.mark.parametrize(
    ("name", "parameters", "message"),
    [
        ("ITKrM", {"adaptive": "yes"}, "adaptive"),
        ("KSVD", {"exact": 2}, "exact"),
        ("OnlineDL", {"batch_size": 0}, "batch_size"),
        ("L1DL", {"penalty": 1.5}, "penalty"),
        ("IncoherentDL", {"max_coherence": -0.1}, "max_coherence"),
        ("IncoherentDL", {"n_atoms": 40, "max_coherence": 0.1}, "0.2774, the Welch bound"),
        ("ERSpUD", {"n_atoms": 11}, "11 atoms are more than the signals' 10"),
    ],
)
def test_a_learners_own_parameters_are_checked(name, parameters, message):
    with pytest.raises(gdm.InputError, match=message):
        getattr(gdm, name)(**parameters).check(n_channels=2, n_times=5)
