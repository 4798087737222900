import numpy as np
import pytest
from scipy import sparse

from gdm.arrays import as_atoms, as_signals
from gdm.errors import InputError


def test_two_axes_are_univariate_and_equal_lengths_are_stacked():
    assert as_signals([[1, 2, 3], [4, 5, 6]]).shape == (2, 1, 3)
    assert as_signals([np.ones((2, 5))] * 3).shape == (3, 2, 5)


@pytest.mark.parametrize("container", [list, tuple, lambda items: np.array(items, dtype=object)])
def test_unequal_lengths_stay_a_list_of_one_dtype(container):
    signals = as_signals(container([np.ones(3, np.float32), np.ones(4, np.int16)]))
    assert [(s.shape, s.dtype) for s in signals] == [((1, 3), np.float64), ((1, 4), np.float64)]


@pytest.mark.filterwarnings("error")
def test_values_whose_squares_overflow_are_still_finite():
    assert as_signals(np.full((2, 3), 1e30, np.float32)).dtype == np.float32


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ([np.ones((2, 4)), [[1, 1, 1], [1, 1, np.inf]]], "infinity in signal 1, channel 1.*2"),
        ([np.ones((2, 4)), np.ones((3, 5))], "Signal 1 has 3 channels, but signal 0 has 2"),
        ([np.ones(4), np.ones(0)], "Signal 1 has shape"),
        ([np.ones((2, 4)), [[1, 2], [3]]], "not an array of real numbers"),
        (np.ones(4), "Reshape"),
        (np.ones((1, 2, 3, 4)), "Reshape"),
        (np.ones((0, 2, 3)), "empty"),
        (np.ones((2, 3), complex), "real"),
        ([["a", "b"]], "not an array of real numbers"),
        (sparse.eye_array(3), "sparse"),
    ],
)
def test_bad_signals_are_refused_with_cause_and_place(X, message):
    with pytest.raises(InputError, match=message):
        as_signals(X)


def test_a_caller_may_take_over_the_search_for_nan():
    assert np.isnan(as_signals([[1, np.nan]], finite=False)[0, 0, 1])


def test_a_zero_atom_is_refused():
    with pytest.raises(InputError, match="Atom 1 is all zero"):
        as_atoms([[1, 0], [0, 0]])
