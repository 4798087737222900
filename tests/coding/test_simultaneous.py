import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gdm


def draw(seed, n_signals, n_atoms, *shape):
    rng = np.random.default_rng(seed)
    return rng.standard_normal((n_signals, *shape)), rng.standard_normal((n_atoms, *shape))


def plain_simultaneous_omp(signal, atoms, sparsity):
    chosen, residual, channels = [], signal, range(len(signal))
    for _ in range(sparsity):
        chosen.append((np.vecdot(atoms, residual) ** 2 / np.vecdot(atoms, atoms)).sum(1).argmax())
        weights = np.transpose(
            [np.linalg.lstsq(atoms[chosen, c].T, signal[c])[0] for c in channels]
        )
        residual = signal - np.einsum("sc,sct->ct", weights, atoms[chosen])
    return chosen, weights, signal - residual


@given(st.integers(0, 999), st.integers(1, 4), st.integers(1, 6), st.sampled_from([11, 50]))
def test_simultaneous_omp_matches_a_plain_version(seed, n_channels, sparsity, n_atoms):
    signals, atoms = draw(seed, 3, n_atoms, n_channels, 9)
    code = gdm.simultaneous_omp(signals, 3 * atoms, sparsity)
    for i, decoded in enumerate(gdm.sparse_decode(code, 3 * atoms)):
        chosen, weights, fitted = plain_simultaneous_omp(signals[i], 3 * atoms, sparsity)
        np.testing.assert_array_equal(code.atom[i], chosen)
        np.testing.assert_allclose(code.coefficient[i], weights, atol=1e-8)
        np.testing.assert_allclose(decoded, fitted, atol=1e-8)


def test_simultaneous_omp_stops_at_an_exact_fit_and_passes_over_flat_channels():
    atoms = draw(0, 1, 4, 3, 5)[1] * [[1], [1], [0]]
    code = gdm.simultaneous_omp([atoms[2] * [[2], [-1], [0]]], atoms, 3)
    np.testing.assert_array_equal(code.atom, [[2, -1, -1]])
    np.testing.assert_allclose(code.coefficient[0, 0], [2, -1, 0])


def test_simultaneous_omp_refuses_shorter_atoms():
    with pytest.raises(gdm.InputError, match="no shifts"):
        gdm.simultaneous_omp(np.ones((2, 8)), np.eye(4))


@pytest.mark.parametrize("scale", [1, 1e-25, 1e25])
def test_float32_is_coded_alike_in_any_units(scale):
    signals, atoms = draw(0, 300, 40, 9, 12)
    expected = gdm.simultaneous_omp(signals, atoms, 3)
    code = gdm.simultaneous_omp((scale * signals).astype(np.float32), atoms, 3)
    assert code.coefficient.dtype == np.float32
    np.testing.assert_array_equal(code.atom, expected.atom)
    np.testing.assert_allclose(code.coefficient / scale, expected.coefficient, atol=1e-4)


def test_a_code_is_refused_on_atoms_of_other_channels():
    signals, atoms = draw(0, 2, 4, 3, 5)
    with pytest.raises(gdm.InputError, match="3 channels, the atoms 2"):
        gdm.sparse_decode(gdm.simultaneous_omp(signals, atoms), atoms[:, :2])
