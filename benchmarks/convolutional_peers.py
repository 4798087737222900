"""alphacsc and SPORCO, each run until it has recovered planted atoms."""

import time
import warnings
from contextlib import suppress

import numpy as np
from alphacsc import learn_d_z_multi
from alphacsc.utils import coordinate_descent
from sporco.dictlrn.cbpdndl import ConvBPDNDictLearn

# Every atom must correlate this well with a learned one, at its best shift.
GOAL = 0.95
MOST_PASSES = 10_000


class _Finished(Exception):
    pass


def worst_match(atoms, learned):
    """Return the least, over the true atoms, of the best correlation at any shift."""
    size = 2 * atoms.shape[2]
    spectra = np.einsum("acf,bcf->abf", np.fft.rfft(atoms, size).conj(), np.fft.rfft(learned, size))
    norms = np.linalg.norm(learned, axis=(1, 2)).clip(1e-30)
    return (np.abs(np.fft.irfft(spectra)).max(axis=2) / norms).max(axis=1, initial=0).min()


def time_to_recover(learn, signals, atoms, patience):
    """Return a learner's time to the goal, without scoring, or infinity after `patience`."""
    spent, reached = 0.0, False

    def report(learned):
        nonlocal spent, reached, resumed
        spent += time.process_time() - resumed
        reached = worst_match(atoms, learned) >= GOAL
        if reached or spent > patience:
            raise _Finished
        resumed = time.process_time()

    with warnings.catch_warnings(action="ignore"), suppress(_Finished):
        resumed = time.process_time()
        learn(signals, atoms.shape, report)
    return spent if reached else np.inf


def alphacsc(penalty, start, window, signals, shape, report):
    learn_d_z_multi(
        signals / signals.std(),
        *(shape[0], shape[2]),
        **{"n_iter": MOST_PASSES, "rank1": False, "uv_constraint": "auto", "solver_d": "auto"},
        **{"algorithm": "greedy" if start == "greedy" else "batch"},
        **{"D_init": start, "lmbd_max": "scaled", "reg": penalty, "window": window, "eps": 0},
        **{"solver_z": "lgcd", "solver_z_kwargs": {"tol": 1e-2}},
        **{"random_state": 0, "verbose": 0, "raise_on_increase": False},
        callback=lambda encoder, objective: report(encoder.D_hat),
    )


def sporco(penalty, start, update, seed, signals, shape, report):
    def callback(solver):
        report(solver.getdict().reshape(shape[::-1]).T)

    rng = np.random.default_rng(seed)
    atoms = rng.standard_normal(shape) * np.hanning(shape[2])
    if start == "chunk":
        atoms = _strong_windows(signals, shape, rng)
    settings = {
        "MaxMainIter": MOST_PASSES,
        "Callback": callback,
        "CBPDN": {"rho": 50 * penalty + 0.5},
    }
    if update == "cns":
        settings["CCMOD"] = {"rho": 10.0}
    options = ConvBPDNDictLearn.Options(settings, dmethod=update)
    if shape[1] == 1:
        signals, atoms = signals[:, 0], atoms[:, 0]
    signals, atoms = signals.T.astype(np.float32), atoms.T.astype(np.float32)
    ConvBPDNDictLearn(atoms, signals, penalty, options, dmethod=update, dimK=1, dimN=1).solve()


def _strong_windows(signals, shape, rng):
    """Return windows around peaks of the energy, from random stretches of eight atom lengths."""
    length, windows = shape[2], []
    for signal in signals[rng.integers(len(signals), size=shape[0])]:
        first = rng.integers(max(1, signal.shape[1] - 8 * length))
        stretch = signal[:, first : first + 8 * length]
        start = np.correlate(np.square(stretch).sum(axis=0), np.hanning(length)).argmax()
        windows.append(stretch[:, start : start + length])
    return np.array(windows)


class _Norms:
    """A column whose items are numbers. alphacsc's quickest coder needs that from NumPy 2.4 on."""

    def __init__(self, column):
        self.column = column

    def __getitem__(self, index):
        return self.column[index, 0]

    def __array__(self, dtype=None, copy=None):
        return self.column


_init_beta = coordinate_descent._init_beta
coordinate_descent._init_beta = lambda *a: _init_beta(*a[:5], _Norms(a[5]), *a[6:])
