import numpy as np
import plain_distances as plain
import pytest

import gdm


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def correlated(atom, correlation, rng):
    noise = rng.normal(size=atom.shape)
    noise -= atom * np.vdot(atom, noise) / np.vdot(atom, atom)
    unit, other = atom / np.linalg.norm(atom), noise / np.linalg.norm(noise)
    return correlation * unit + np.sqrt(1 - correlation**2) * other


def test_detection_counts_true_atoms_whatever_the_sign_scale_and_order(rng):
    true = rng.normal(size=(5, 4, 20))
    levels = [1, 0.99, 0.9899, 0.971, 0.5]
    learned = [-7 * correlated(*pair, rng) for pair in zip(true, levels, strict=True)][::-1]
    assert [gdm.detection_rate(true, learned, level) for level in (1, 0.99, 0.97)] == [20, 40, 80]


def test_duplicates_raise_precision_but_not_recall(rng):
    true, stray = rng.normal(size=(2, 5, 4, 20))
    assert gdm.precision_recall(true, [true[0], true[0], true[1], stray[0]]) == (75, 40)


def test_rotations_and_shifts_are_undone_only_when_asked(rng):
    true = np.pad(rng.normal(size=(6, 4, 20)), [(0, 0), (0, 0), (3, 3)])
    rotated, shifted = plain.orthogonal(rng, 4) @ true, np.roll(true, 2, axis=2)
    both = np.roll(rotated, -3, axis=2)
    rates = [
        [gdm.detection_rate(true, learned, **options) for learned in (rotated, shifted, both)]
        for options in ({}, {"rotations": True}, {"shifts": True})
    ]
    assert rates == [[0, 0, 0], [100, 0, 0], [0, 100, 0]]
    assert gdm.detection_rate(true, both, rotations=True, shifts=True) == 100


@pytest.mark.parametrize("rotations", [False, True])
@pytest.mark.parametrize("shifts", [False, True])
def test_every_score_agrees_with_its_plain_formula(rotations, shifts, rng):
    true = rng.normal(size=(4, 3, 10))
    learned = [-true[0], correlated(true[1], 0.98, rng), rng.normal(size=(3, 12))]
    nearest = plain.atom_distances(
        true, learned, "procrustes" if rotations else "unsigned", shifts=shifts
    ).min(axis=1)
    expected = {"detection_0.99": 25, "detection_0.97": 50}
    expected |= {"error_mean": nearest.mean(), "error_max": nearest.max()}
    for ground, largest in [("chordal", 3**0.5), ("frobenius", 2**0.5), ("unsigned", 2**0.5)]:
        distances = plain.atom_distances(true, learned, ground, shifts=shifts)
        for metric in (plain.wasserstein, plain.hausdorff):
            name, value = f"{metric.__name__}_{ground}", metric(distances)
            expected |= {name: value, f"{name}_percent": 100 * (largest - value) / largest}
    assert gdm.recovery_scores(true, learned, rotations, shifts=shifts) == pytest.approx(expected)


def test_the_frobenius_score_of_a_negated_atom_is_negative(rng):
    true = rng.normal(size=(1, 3, 10))
    scores = gdm.recovery_scores(true, -true)
    assert scores["wasserstein_frobenius_percent"] == pytest.approx(100 * (1 - 2**0.5))
    assert scores["wasserstein_unsigned_percent"] == 100


def test_only_chordal_scores_are_missing_where_the_geometry_is_degenerate(rng):
    scores = gdm.recovery_scores(*rng.normal(size=(2, 3, 6, 4)))
    assert [np.isnan(value) for value in scores.values()] == ["chordal" in name for name in scores]
