"""What coders tell learners, against whole residuals formed in NumPy."""

import numpy as np
import pytest
from planted import best_matches, mixtures, unit

from gdm.coding.code import synthesise
from gdm.coding.encode import make_coder
from gdm.coding.recode import recode


@pytest.fixture(params=[(10, 10, 10), (14, 90, 35), (200, 200, 200)])
def coded(request):
    rng = np.random.default_rng(0)
    signals = [rng.standard_normal((2, n_times), np.float32) for n_times in request.param]
    atoms = unit(rng.standard_normal((5, 2, 10), np.float32))
    coder = make_coder(signals if len(set(request.param)) > 1 else np.array(signals), 10)
    code, explained = coder.encode(atoms, 4)
    residuals = [s - fitted for s, fitted in zip(signals, synthesise(atoms, code), strict=True)]
    windows = [
        [r[:, s : s + 10] for s in row] for r, row in zip(residuals, code.shift, strict=True)
    ]
    return coder, atoms, code, explained, residuals, np.array(windows)


def test_explained_energy_is_what_the_residual_lacks(coded):
    coder, _, _, explained, residuals, _ = coded
    np.testing.assert_allclose(coder.energy - explained, [(r**2).sum() for r in residuals], 1e-5)


def test_pull_sums_each_atoms_weighted_residuals(coded):
    coder, atoms, code, _, _, windows = coded
    expected = np.zeros_like(atoms)
    np.add.at(expected, code.atom, code.coefficient[:, :, None, None] * windows)
    np.testing.assert_allclose(coder.pull(code, 5)(atoms), expected, atol=1e-4)


def test_patches_are_the_residuals_under_the_chosen_signals_terms(coded):
    coder, atoms, code, _, _, windows = coded
    patches = coder.patches(atoms, code, np.array([2, 0]))
    by_term = np.repeat(patches.residual, patches.atom.shape[1], axis=0)
    np.testing.assert_allclose(by_term, windows[[2, 0]].reshape(8, -1), atol=1e-5)
    np.testing.assert_array_equal(patches.atom.ravel(), code.atom[[2, 0]].ravel())


def test_similarity_allows_the_shifts_that_the_coder_does(coded):
    coder, atoms, *_ = coded
    expected = best_matches(atoms, atoms[:1], shifts=coder.lengths.max() > 10)
    np.testing.assert_allclose(coder.similarity(atoms)[:, 0], expected, atol=1e-6)


def test_recoding_on_moved_atoms_agrees_with_a_full_search_and_mostly_spares_it():
    signals, atoms = mixtures(0, (64, 10, 20), 500, 3, snr_db=30)
    coder, earlier = make_coder(signals, 20), atoms.copy()
    earlier[0] = unit(atoms[1:2] + atoms[2:3])[0]
    last = coder.encode(earlier, 3)[0]
    last.atom[:] = last.atom[:, ::-1].copy()  # A search would put the largest term first again.
    code, explained = recode(coder, atoms, last)
    searched, expected = coder.encode(atoms, 3)
    np.testing.assert_allclose(explained, expected)
    np.testing.assert_allclose(synthesise(atoms, code), synthesise(atoms, searched), atol=1e-12)
    assert 0.5 < (code.atom == last.atom).all(axis=1).mean() < 1
