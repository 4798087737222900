import mpmath
import numpy as np
import plain_distances as plain
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import gdm
from gdm.metrics.singular import singular_values

E1, E2, E3, E4 = np.eye(4)
ANGLES = st.one_of(
    st.floats(0, np.pi / 2),
    st.floats(-14, 0).map(lambda power: 10**power),
    st.floats(-14, 0).map(lambda power: np.pi / 2 - 10**power),
)


@given(st.lists(ANGLES, min_size=1, max_size=12), st.integers(0, 99))
def test_constructed_angles(angles, seed):
    a, b = plain.atoms_at(angles, 30, np.random.default_rng(seed))
    assert_allclose(gdm.principal_angles(a, b), sorted(angles), rtol=0, atol=1e-13)


def test_a_tiny_angle_beside_a_large_one():
    a, b = plain.atoms_at([1e-9, 1.4], 6, np.random.default_rng(0))
    assert_allclose(gdm.principal_angles(a, b), [1e-9, 1.4], rtol=0, atol=1e-14)


@pytest.mark.parametrize(
    ("other", "angle"), [(E2, np.pi / 2), (-E1, 0), (E1 + 1e-8 * E2, 1e-8), (E1 + E3, np.pi / 4)]
)
def test_lines(other, angle):
    assert_allclose(gdm.principal_angles(E1, other), [angle], rtol=1e-14)


@pytest.mark.parametrize("condition", [1, 1e2, 1e3])
def test_against_sixty_digit_arithmetic(condition):
    rng = np.random.default_rng(0)
    a = plain.orthogonal(rng, 3) * np.geomspace(1, condition, 3) @ rng.normal(size=(3, 9))
    b = np.vstack([a[0] + 1e-7 * rng.normal(size=9), rng.normal(size=(3, 9))])
    with mpmath.workdps(60):
        x, y = (mpmath.qr(mpmath.matrix(atom.T.tolist()), "skinny")[0] for atom in (a, b))
        expected = sorted(float(mpmath.acos(c)) for c in mpmath.svd_r(x.T * y, compute_uv=False))
    assert_allclose(gdm.principal_angles(a, b), expected, rtol=0, atol=1e-12)


def test_unequal_ranks_give_the_fewer_angles_unless_padded():
    assert_allclose(gdm.principal_angles([E1, E2], E1), [0], atol=1e-15)
    assert_allclose(gdm.principal_angles(E1, [E1, E2], pad=True), [0, np.pi / 2], atol=1e-15)


def test_rank_keeps_the_strongest_directions():
    assert_allclose(gdm.principal_angles([3 * E1, E2], [E1, 3 * E2], rank=1), [np.pi / 2])


SPECTRA = {
    "spread": lambda rng, shape: rng.random(shape),
    "zeros and ones": lambda rng, shape: 1.0 * rng.integers(0, 2, shape),
    "graded": lambda rng, shape: 10 ** rng.uniform(-18, 0, shape),
    "near one": lambda rng, shape: 1 - 10 ** rng.uniform(-16, 0, shape),
    "clustered": lambda rng, shape: rng.integers(0, 3, shape) / 3 + 1e-13 * rng.random(shape),
}


@pytest.mark.parametrize("spectrum", SPECTRA)
@pytest.mark.parametrize("shape", [(2, 2), (3, 7), (22, 22)])
@pytest.mark.parametrize("rotated", [False, True])
def test_the_batched_solver_finds_planted_singular_values(spectrum, shape, rotated, monkeypatch):
    rng = np.random.default_rng(0)
    planted = SPECTRA[spectrum](rng, (35, shape[0]))
    matrices = planted[:, :, None] * np.eye(*shape)
    if rotated:
        matrices = plain.orthogonal(rng, shape[0]) @ matrices @ plain.orthogonal(rng, shape[1])
    monkeypatch.setattr(np.linalg, "svd", lambda *_, **__: pytest.fail("It fell back on LAPACK."))
    found = singular_values(matrices.reshape(5, 7, *shape).swapaxes(1, 2).copy())
    assert_allclose(found.reshape(-1, 35).T, -np.sort(-planted), rtol=0, atol=3e-14)
