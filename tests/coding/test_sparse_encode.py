import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from planted import unit
from sklearn.linear_model import orthogonal_mp

import gdm
from gdm.coding import correlation, shifts


def plain_pursuit(signal, atoms, sparsity, orthogonal=True):
    """Pursuit on the explicit matrix of every atom at every shift."""
    n_times = signal.shape[1]
    places = [(k, s) for k, atom in enumerate(atoms) for s in range(n_times - atom.shape[1] + 1)]
    columns = np.array(
        [
            np.pad(atoms[k], [(0, 0), (s, n_times - s - atoms[k].shape[1])]).ravel()
            for k, s in places
        ]
    ).T
    norms, residual, picks, weights = np.linalg.norm(columns, axis=0), signal.ravel(), [], []
    for _ in range(sparsity):
        picks.append(np.argmax(np.abs(residual @ columns) / norms))
        if orthogonal:
            weights = np.linalg.lstsq(columns[:, picks], signal.ravel())[0]
        else:
            weights.append(residual @ columns[:, picks[-1]] / norms[picks[-1]] ** 2)
        residual = signal.ravel() - columns[:, picks] @ weights
    return [places[pick] for pick in picks], weights, signal - residual.reshape(signal.shape)


def assert_matches_plain_pursuit(signals, atoms, sparsity, pursuit="omp"):
    code = gdm.sparse_encode(signals, atoms, sparsity, pursuit=pursuit)
    decoded = gdm.sparse_decode(code, atoms)
    for i, signal in enumerate(signals):
        places, weights, fitted = plain_pursuit(signal, atoms, sparsity, pursuit == "omp")
        assert list(zip(code.atom[i], code.shift[i], strict=True)) == places
        np.testing.assert_allclose(code.coefficient[i], weights, atol=1e-9)
        np.testing.assert_allclose(decoded[i], fitted, atol=1e-9)


@pytest.mark.parametrize("pursuit", ["omp", "mp"])
@given(
    seed=st.integers(0, 1000),
    n_channels=st.integers(1, 3),
    length=st.integers(8, 20),
    spare=st.lists(st.sampled_from([0, 1, 7, 127, 128, 300]), min_size=1, max_size=3),
    sparsity=st.integers(1, 5),
)
def test_codes_are_those_of_the_textbook_algorithm(
    pursuit, seed, n_channels, length, spare, sparsity
):
    rng = np.random.default_rng(seed)
    signals = [rng.standard_normal((n_channels, length + extra)) for extra in spare]
    atoms = rng.standard_normal((6, n_channels, length))
    assert_matches_plain_pursuit(signals, atoms, sparsity, pursuit)


@pytest.mark.parametrize("pursuit", ["omp", "mp"])
@pytest.mark.parametrize(
    ("n_signals", "n_times", "n_atoms", "sparsity"),
    [(3, 40, 100, 11), (40, 30, 170, 3), (5, 40, 37, 14), (6, 4500, 5, 3), (1030, 4, 33, 2)],
)
def test_the_way_that_products_are_made_changes_no_code(
    pursuit, n_signals, n_times, n_atoms, sparsity
):
    rng = np.random.default_rng(0)
    signals, atoms = (rng.standard_normal((n, 2, n_times)) for n in (n_signals, n_atoms))
    assert_matches_plain_pursuit(signals, atoms, sparsity, pursuit)


@pytest.mark.parametrize("spare", [0, 8])
def test_a_few_signals_need_no_table_of_all_pairs_of_atoms(spare):
    atoms = np.random.default_rng(0).standard_normal((3000, 1, 32))
    signals = np.pad(
        [atoms[5] + atoms[2900] / 2, atoms[7], 0 * atoms[0]], [(0, 0), (0, 0), (spare, 0)]
    )
    gdm.sparse_encode(signals, atoms[:9], 3)  # Compiling takes memory too.
    tracemalloc.start()
    code = gdm.sparse_encode(signals, atoms, 3)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert code.atom.tolist() == [[5, 2900, -1], [7, -1, -1], [-1, -1, -1]]
    np.testing.assert_allclose(gdm.sparse_decode(code, atoms), signals, atol=1e-12)
    assert peak < 3000**2 * 8 / 2


def test_heavily_overlapping_picks_are_fitted_together():
    rng = np.random.default_rng(0)
    atoms = rng.standard_normal((3, 2, 30)).cumsum(axis=2)
    assert_matches_plain_pursuit(rng.standard_normal((3, 2, 150)).cumsum(axis=2), atoms, 50)


def test_atoms_of_unequal_lengths_each_reach_the_end_of_the_signal():
    rng = np.random.default_rng(0)
    atoms = [rng.standard_normal((2, length)) for length in (5, 12, 9)]
    signals = rng.standard_normal((20, 2, 24))
    signals[0, :, -5:] += 9 * atoms[0]
    assert_matches_plain_pursuit(signals, atoms, 4)
    assert gdm.sparse_encode(signals, atoms).shift[0, 0] == 19


def test_small_batches_and_a_table_too_small_for_all_overlaps_change_nothing(monkeypatch):
    monkeypatch.setattr(shifts, "TABLE_BYTES", 1)
    monkeypatch.setattr(correlation, "BATCH_VALUES", 4000)
    rng = np.random.default_rng(0)
    signals = [rng.standard_normal((2, n_times)) for n_times in (40, 50, 45, 400, 30, 60)]
    assert_matches_plain_pursuit(signals, rng.standard_normal((20, 2, 10)), 5)
    assert_matches_plain_pursuit(signals, rng.standard_normal((20, 2, 10)), 5, "mp")


def test_a_long_signal_gives_back_its_events():
    rng = np.random.default_rng(0)
    atoms = unit(rng.standard_normal((4, 3, 50)))
    starts, kinds = np.arange(2000) * 45 + rng.integers(10, size=2000), rng.integers(4, size=2000)
    weights, signal = rng.uniform(1, 2, 2000), np.zeros((1, 3, 90_100))
    for start, kind, weight in zip(starts, kinds, weights, strict=True):
        signal[0, :, start : start + 50] += weight * atoms[kind]
    code = gdm.sparse_encode(signal, atoms, 2000)
    order = code.shift[0].argsort()
    np.testing.assert_array_equal(code.shift[0, order], starts)
    np.testing.assert_array_equal(code.atom[0, order], kinds)
    np.testing.assert_allclose(code.coefficient[0, order], weights, atol=1e-6)


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 1e-4), (np.float64, 1e-10)])
def test_univariate_codes_agree_with_scikit_learn(dtype, tolerance):
    rng = np.random.default_rng(0)
    atoms, signals = unit(rng.standard_normal((70, 1, 40)))[:, 0], rng.standard_normal((600, 40))
    code = gdm.sparse_encode(signals.astype(dtype), atoms, 6)
    expected = orthogonal_mp(atoms.T, signals.T, n_nonzero_coefs=6).T
    assert code.coefficient.dtype == dtype
    np.testing.assert_allclose(code.by_atom(code.coefficient, 70), expected, atol=tolerance)
    np.testing.assert_allclose(gdm.sparse_decode(code, atoms), expected @ atoms, atol=tolerance)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("pursuit", ["omp", "mp"])
@pytest.mark.parametrize("spare", [0, 5])
def test_an_exact_signal_takes_one_term_and_a_zero_signal_none(dtype, pursuit, spare):
    atoms = np.array([[1, 0], [0, 1], [0.5**0.5, 0.5**0.5]])
    signals = np.pad([[1, 1], [0, 0]], [(0, 0), (0, spare)]).astype(dtype)
    code = gdm.sparse_encode(signals, atoms, 3, pursuit=pursuit)
    assert code.atom.tolist() == [[2, -1, -1], [-1, -1, -1]]
    assert np.count_nonzero(code.coefficient) == 1
    np.testing.assert_allclose(gdm.sparse_decode(code, atoms), signals, atol=1e-6)


@pytest.mark.parametrize("n_times", [8, 30])
def test_equal_atoms_are_never_both_picked(n_times):
    rng = np.random.default_rng(0)
    atoms = np.repeat(rng.standard_normal((2, 1, 8)), 3, axis=0)
    code = gdm.sparse_encode(rng.standard_normal((50, 1, n_times)).astype(np.float32), atoms, 6)
    assert np.abs(code.coefficient).max() < 10
    for atom, shift in zip(code.atom, code.shift, strict=True):
        places = [(k // 3, s) for k, s in zip(atom, shift, strict=True) if k >= 0]
        assert len(set(places)) == len(places) >= 2


@pytest.mark.parametrize("n_times", [8, 30])
@pytest.mark.parametrize("scale", [1e-6, 1e-13, 1e-25, 1e25])
def test_codes_do_not_depend_on_units(n_times, scale):
    rng = np.random.default_rng(0)
    signals, atoms = rng.standard_normal((9, 2, n_times)), rng.standard_normal((6, 2, 8))
    expected = gdm.sparse_encode(signals, atoms, 3)
    code = gdm.sparse_encode((scale * signals).astype(np.float32), atoms, 3)
    np.testing.assert_array_equal(code.atom, expected.atom)
    np.testing.assert_allclose(code.coefficient / scale, expected.coefficient, rtol=1e-4)


@pytest.mark.parametrize(
    ("atom_shape", "options", "message"),
    [
        ((4, 2, 10), {"sparsity": 5}, "Sparsity 5 .* 4 atoms"),
        ((4, 2, 11), {}, "11 samples .* has 10"),
        ((4, 3, 10), {}, "2 channels, the atoms 3"),
        ((4, 2, 10), {"sparsity": 0}, "sparsity must be"),
        ((4, 2, 10), {"sparsity": 1.5}, "sparsity must be"),
        ((4, 2, 10), {"pursuit": "lars"}, "'omp' or 'mp'"),
    ],
)
def test_bad_arguments_are_refused(atom_shape, options, message):
    with pytest.raises(gdm.InputError, match=message):
        gdm.sparse_encode(np.ones((3, 2, 10)), np.ones(atom_shape), **options)


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("count", [3, 50])
@pytest.mark.parametrize(
    ("length", "options"), [(40, {}), (40, {"pursuit": "mp"}), (40, {"rotations": True}), (7, {})]
)
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("heard", [0, 1])
def test_a_value_that_is_not_finite_is_found_even_where_no_atom_hears_it(
    value, count, length, options, heard
):
    signals, atoms = np.random.default_rng(0).standard_normal((2, count, 2, 40))
    signals[2, 1, 5] = value
    atoms[:, 1, 5] *= heard
    with pytest.raises(gdm.InputError, match="signal 2, channel 1, at sample 5"):
        gdm.sparse_encode(signals, atoms[:, :, :length], 2, **options)


@pytest.mark.parametrize("other", [np.ones((2, 1, 4)), np.ones((4, 1, 9))])
def test_a_code_is_refused_on_a_dictionary_that_it_does_not_fit(other):
    code = gdm.sparse_encode([[0, 0, 0, 0, 0, 0, 0, 1.0]], np.eye(4))
    with pytest.raises(gdm.InputError, match="signal 0 does not fit"):
        gdm.sparse_decode(code, other)
