"""alphacsc and SPORCO, each run until it has recovered planted atoms."""

import time
import warnings

import numpy as np
from alphacsc import learn_d_z_multi
from alphacsc.utils import coordinate_descent
from sporco.dictlrn.cbpdndl import ConvBPDNDictLearn

# Every atom must correlate this well with a learned one, at its best shift.
GOAL = 0.95


class _Finished(Exception):
    pass


def worst_match(atoms, learned):
    """Return the least, over the true atoms, of the best correlation at any shift."""
    length = atoms.shape[2]
    padded = np.pad(learned, [(0, 0), (0, 0), (length, length)])
    size = 2 * padded.shape[2]
    spectra = np.einsum("acf,bcf->abf", np.fft.rfft(atoms, size).conj(), np.fft.rfft(padded, size))
    norms = np.linalg.norm(learned, axis=(1, 2)).clip(1e-30)
    return (np.abs(np.fft.irfft(spectra)).max(axis=2) / norms).max(axis=1).min()


def time_to_recover(learn, signals, atoms, patience):
    """Return a peer's time, without scoring, until the goal or `patience`, and its worst atom."""
    spent, best = 0.0, 0.0

    def report(learned):
        nonlocal spent, best, resumed
        spent += time.process_time() - resumed
        best = max(best, worst_match(atoms, learned))
        if best >= GOAL or spent > patience:
            raise _Finished
        resumed = time.process_time()

    with warnings.catch_warnings(action="ignore"):
        try:
            resumed = time.process_time()
            learn(signals, atoms.shape, 10_000, report)
        except _Finished:
            pass
    return spent, best


def alphacsc(signals, shape, n_iter, report, *, penalty, start, coder="lgcd", window=True, seed=0):
    learn_d_z_multi(
        signals / signals.std(),
        *(shape[0], shape[2]),
        **{"n_iter": n_iter, "rank1": False, "uv_constraint": "auto", "solver_d": "auto"},
        **{"D_init": start, "lmbd_max": "scaled", "reg": penalty, "window": window, "eps": 0},
        **{"solver_z": coder, "solver_z_kwargs": {"tol": 1e-2} if coder == "lgcd" else {}},
        **{"random_state": seed, "verbose": 0, "raise_on_increase": False},
        callback=lambda encoder, objective: report(encoder.D_hat),
    )


def sporco(signals, shape, n_iter, report, *, penalty, start, update="pgm", seed=0):
    def callback(solver):
        return report(solver.getdict().reshape(shape[::-1]).T)

    rng = np.random.default_rng(seed)
    atoms = rng.standard_normal(shape) * np.hanning(shape[2])
    if start == "chunk":
        atoms = _strong_windows(signals, shape, rng)
    # The coder's step is the one that SPORCO's examples use.
    settings = {"MaxMainIter": n_iter, "Callback": callback, "CBPDN": {"rho": 50 * penalty + 0.5}}
    if update == "cns":
        settings["CCMOD"] = {"rho": 10.0}
    options = ConvBPDNDictLearn.Options(settings, dmethod=update)
    if shape[1] == 1:
        signals, atoms = signals[:, 0], atoms[:, 0]
    signals, atoms = signals.T.astype(np.float32), atoms.T.astype(np.float32)
    ConvBPDNDictLearn(atoms, signals, penalty, options, dmethod=update, dimK=1, dimN=1).solve()


def _strong_windows(signals, shape, rng):
    """Return windows around peaks of the energy, from random stretches of four atom lengths."""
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
