import numpy as np
import pytest

import gdm

A, B = np.random.default_rng(0).normal(size=(2, 3, 2, 9))


def spoiled(value, place):
    atoms = B.copy()
    atoms[place] = value
    return atoms


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"B": spoiled(np.nan, (1, 0, 4))}, "In B: .*NaN in atom 1, channel 0"),
        ({"A": spoiled(np.inf, (2, 1, 4))}, "In A: .*infinity in atom 2, channel 1"),
        ({"B": spoiled(0, 2)}, "In B: Atom 2 is all zero"),
        ({"B": B[:0]}, "empty"),
        ({"B": B[None]}, "shape"),
        ({"B": 1j * B}, "real"),
        ({"B": B[:, :1], "ground": "unsigned"}, "some have 1 channels and some 2"),
        ({"ground": "Cordal"}, "Did you mean 'chordal'"),
        ({"ground": ["chordal"]}, "Unknown ground"),
        ({"metric": "emd"}, "wasserstein, hausdorff"),
        *[({"p": p}, "p must be") for p in (0, -1, np.nan, "2", None)],
        *[({"rank": rank}, "rank must be") for rank in (0, 1.5, "full", True)],
        ({"weights": [1, -1e-9, 1]}, "In A: Weight 1 is -1e-09"),
        ({"other_weights": [1, 1, np.nan]}, "In B: Weight 2 is nan"),
        ({"weights": [0, 0, 0]}, "all zero"),
        ({"weights": [1, 1]}, r"3 atoms.*\(2,\)"),
        ({"weights": "usage"}, "not real numbers"),
    ],
)
def test_distance_names_the_cause(arguments, message):
    with pytest.raises(gdm.InputError, match=message):
        gdm.distance(**{"A": A, "B": B} | arguments)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: gdm.pairwise_distances([A, B, spoiled(0, 1)]), "In dictionary 2: Atom 1"),
        (lambda: gdm.pairwise_distances([A, B], weights=[[1, 1, 1]]), "weights for 1"),
        (lambda: gdm.pairwise_distances(3), "sequence"),
        (lambda: gdm.pairwise_distances(np.ones((40_000, 1, 2))), "limit is 1,000,000,000"),
        (lambda: gdm.atom_distances(np.ones((40_000, 2))), "40,000 x 40,000"),
        (lambda: gdm.principal_angles(A[0], B[0, :, :5]), r"one length.*\(2, 9\) and \(2, 5\)"),
        (lambda: gdm.principal_angles(A[0], B), "`b` is not one"),
        (lambda: gdm.principal_angles(0 * A[0], B[0]), "`a`.*all zero"),
        (lambda: gdm.detection_rate(A, B, threshold=99), "threshold"),
        (lambda: gdm.detection_rate(A, spoiled(0, 0)), "In the learned dictionary"),
    ],
)
def test_other_functions_name_the_cause(call, message):
    with pytest.raises(gdm.InputError, match=message):
        call()
