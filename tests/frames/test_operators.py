import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gdm
from gdm import frames

ANGLES = 2 * np.pi * np.arange(3) / 3
MERCEDES = np.c_[np.cos(ANGLES), np.sin(ANGLES)]


@st.composite
def spanning_atoms(draw):
    dim = draw(st.integers(1, 6))
    rng = np.random.default_rng(draw(st.integers(0, 999)))
    return rng.standard_normal((dim + draw(st.integers(1, 8)), dim))


def test_three_lines_in_the_plane_are_an_equiangular_tight_frame():
    assert frames.frame_bounds(MERCEDES) == pytest.approx((1.5, 1.5))
    assert frames.redundancy(MERCEDES) == 1.5
    assert frames.coherence(MERCEDES) == pytest.approx(0.5) == frames.welch_bound(3, 2)
    assert frames.is_tight(MERCEDES) and frames.is_equiangular(MERCEDES)
    assert not frames.is_parseval(MERCEDES)
    assert frames.is_parseval(MERCEDES / np.sqrt(1.5))


def test_a_repeated_axis_is_neither_tight_nor_equiangular():
    atoms = [[1, 0], [0, 1], [0, 1]]
    assert frames.frame_bounds(atoms) == pytest.approx((1, 2))
    assert not frames.is_tight(atoms) and not frames.is_equiangular(atoms)


@given(spanning_atoms())
def test_operators_follow_their_definitions(atoms):
    w = np.arange(1.0, atoms.shape[1] + 1)
    responses = [atom @ w for atom in atoms]
    resynthesised = sum(c * atom for c, atom in zip(responses, atoms, strict=True))
    np.testing.assert_allclose(frames.analysis_operator(atoms) @ w, responses)
    np.testing.assert_allclose(frames.synthesis_operator(atoms) @ responses, resynthesised)
    np.testing.assert_allclose(frames.frame_operator(atoms) @ w, resynthesised)
    np.testing.assert_allclose(responses @ frames.canonical_dual(atoms), w)
    expected = np.linalg.eigvalsh(atoms.T @ atoms)[[0, -1]]
    np.testing.assert_allclose(frames.frame_bounds(atoms), expected)
    assert frames.coherence(atoms) >= frames.welch_bound(*atoms.shape) - 1e-12


def test_the_dual_of_multichannel_atoms_is_canonical_and_keeps_their_shape():
    atoms = np.random.default_rng(0).standard_normal((9, 2, 3)) * 1e-13
    rows = atoms.reshape(9, 6)
    expected = np.linalg.solve(rows.T @ rows, rows.T).T.reshape(9, 2, 3)
    np.testing.assert_allclose(frames.canonical_dual(atoms), expected)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_average_referenced_atoms_are_no_frame(dtype):
    atoms = np.random.default_rng(0).standard_normal((30, 4))
    atoms = (atoms - atoms.mean(axis=1, keepdims=True)).astype(dtype)
    assert frames.frame_bounds(atoms)[0] == 0
    with pytest.raises(gdm.InputError, match="span 3 of 4"):
        frames.canonical_dual(atoms)


def test_coherence_ignores_norms_and_signs_and_sees_every_pair():
    atoms = np.random.default_rng(0).standard_normal((700, 40))
    atoms[650] = -1e-200 * (atoms[3] + 0.1 * atoms[4])
    pair = atoms[3], atoms[3] + 0.1 * atoms[4]
    assert frames.coherence(atoms) == pytest.approx(
        pair[0] @ pair[1] / np.linalg.norm(pair, axis=1).prod()
    )
    assert frames.coherence(atoms[:1]) == 0


@pytest.mark.parametrize(
    ("atoms", "message"),
    [([[1, 0], [0, 0]], "Atom 1 is all zero"), ([[1, np.nan]], "NaN"), ([[1], [1, 2]], "length")],
)
def test_coherence_refuses_bad_atoms(atoms, message):
    with pytest.raises(gdm.InputError, match=message):
        frames.coherence(atoms)


def test_coherence_needs_no_compiler():
    script = "import sys, gdm; gdm.frames.coherence([[1]]); sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_bounds_have_their_known_values():
    assert frames.welch_bound(5, 3) == pytest.approx(6**-0.5)
    assert frames.welch_bound(2, 3) == 0
    assert frames.rankin_bound(28, 7) ** 2 == pytest.approx(8 / 9)
    assert frames.rankin_bound(10, 4, 2) ** 2 == pytest.approx(10 / 9)
    assert frames.rankin_bound(18, 4, 2) == frames.rankin_bound(2, 9) == 1


@pytest.mark.parametrize(
    ("build", "dim"),
    [(frames.simplex_frame, dim) for dim in (1, 2, 7)]
    + [(frames.paley_frame, dim) for dim in (3, 5, 7, 13, 25, 41, 63)],
)
def test_constructions_meet_the_welch_bound_in_every_pair(build, dim):
    atoms = build(dim)
    count = dim + 1 if build is frames.simplex_frame else 2 * dim
    expected = np.where(np.eye(count), 1, np.sqrt((count - dim) / (dim * (count - 1))))
    assert atoms.shape == (count, dim)
    np.testing.assert_allclose(np.abs(atoms @ atoms.T), expected)


@pytest.mark.parametrize("dim", [4, 11])
def test_a_paley_frame_that_does_not_exist_is_refused(dim):
    with pytest.raises(gdm.InputError, match="prime power"):
        frames.paley_frame(dim)
