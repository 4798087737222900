"""Time the classical learners beside SPAMS, dictlearn and scikit-learn, and the frame functions.

Run with the peers' Python. Arguments choose parts: learners, itkm, others.
"""

import itertools
import sys
import time
import warnings
from functools import partial

from timing import duration, seconds, show  # isort: skip

import numpy as np

import gdm

GOAL = 90  # Percent of atoms at 0.99. The peers level off not far above it.
PASSES = (1, 2, 3, 4, 6, 8, 11, 16, 23, 32, 45, 64, 90)
PROBLEMS = {
    "50 atoms of 20, 1,500 signals": (50, 1, 20, 1500, 3),
    "135 atoms of 10 x 20, 2,000 signals": (135, 10, 20, 2000, 3),
    "20 atoms of 64 x 16, 500 signals": (20, 64, 16, 500, 2),
    "300 atoms of 3 x 32, 15,000 signals": (300, 3, 32, 15_000, 5),
}


def ours(name, rows, n_atoms, sparsity, passes):
    return getattr(gdm, name)(n_atoms, sparsity, max_iter=passes, random_state=0).fit(rows).atoms_


def spams_peer(l1, rows, n_atoms, sparsity, passes):
    import spams

    settings = {"mode": 2, "lambda1": 0.15} if l1 else {"mode": 3, "lambda1": sparsity}
    settings.update(K=n_atoms, batchsize=250, iter=passes * len(rows) // 250)
    return spams.trainDL(rows.T, numThreads=1, verbose=False, **settings).T


def dictlearn_peer(rows, n_atoms, sparsity, passes):
    from dictlearn import DictionaryLearning

    peer = DictionaryLearning(n_atoms, n_nonzero_coefs=sparsity, max_iter=passes, random_state=0)
    return peer.fit(rows).components_


def sklearn_peer(rows, n_atoms, sparsity, passes):
    from sklearn.decomposition import MiniBatchDictionaryLearning

    settings = {"alpha": 0.15, "fit_algorithm": "cd", "tol": 0, "max_no_improvement": None}
    peer = MiniBatchDictionaryLearning(n_atoms, max_iter=passes, random_state=0, **settings)
    return peer.fit(rows).components_


PEERS = {
    "SPAMS, OMP": partial(spams_peer, False),
    "SPAMS, l1": partial(spams_peer, True),
    "dictlearn AK-SVD": dictlearn_peer,
    "scikit-learn": sklearn_peer,
}


def time_to_goal(learn, rows, atoms, sparsity, limit=np.inf):
    """Return the time of the fewest passes that reach the goal, or infinity if `limit` is first."""
    learn(rows[:250], 8, 2, 3)
    for passes in PASSES:
        start = time.process_time()
        learned = learn(rows, len(atoms), sparsity, passes).reshape(atoms.shape)
        elapsed = time.process_time() - start
        if gdm.detection_rate(atoms, learned[learned.any(axis=(1, 2))]) >= GOAL:
            again = partial(learn, rows, len(atoms), sparsity, passes)
            return elapsed if elapsed > 0.3 else min(elapsed, seconds(again, 2, warm_up=False))
        if elapsed > limit:
            break
    return np.inf


def learners():
    warnings.simplefilter("ignore")
    keys = "n_atoms", "n_channels", "n_times", "n_signals", "sparsity"
    for problem, sizes in PROBLEMS.items():
        signals, atoms = gdm.make_signals(0, snr_db=20, **dict(zip(keys, sizes, strict=True)))
        task = signals.reshape(len(signals), -1).astype(np.float32), atoms, sizes[-1]
        times = {}
        for peer, learn in PEERS.items():
            times[peer] = time_to_goal(learn, *task, limit=min([3, *times.values()]))
        fastest = min(times, key=times.get)
        for name in ("KSVD", "MOD", "OnlineDL", "L1DL"):
            elapsed = time_to_goal(partial(ours, name), *task)
            whole = getattr(gdm, name)(len(atoms), sizes[-1], random_state=0)
            total = duration(seconds(partial(whole.fit, signals), 1, warm_up=False))
            found = gdm.detection_rate(atoms, whole.atoms_)
            job = f"{name} to {GOAL}%: {problem} (whole fit: {found:.0f}% in {total})"
            show(job, elapsed, fastest, times[fastest])


def itkm():
    rng = np.random.default_rng(0)
    signals, atoms = (rng.standard_normal((n, 256), np.float32) for n in (100_000, 384))
    product = seconds(partial(np.matmul, signals, atoms.T, np.empty((100_000, 384), "f")), 3)
    for name, sparsity in itertools.product(("ITKM", "ITKrM"), (4, 16)):
        learner = getattr(gdm, name)(384, sparsity, max_iter=3, tol=0, init=atoms)
        job = f"One {name} pass: 100,000 signals of 256, 384 atoms, sparsity {sparsity}"
        show(job, pass_seconds(learner, signals), "its float32 product alone", product)


def pass_seconds(learner, signals):
    ends = []
    learner.fit(signals, callback=lambda _: ends.append(time.process_time()))
    return np.diff(ends).min()


def others():
    import spams
    from scipy.optimize import linprog

    signals, atoms = gdm.make_signals(0, n_channels=1, n_times=200)
    signals = signals.reshape(200, 10, 200)
    code = partial(gdm.simultaneous_omp, signals, atoms.repeat(10, axis=1), 3)
    columns, groups = signals.reshape(-1, 200).T, np.arange(0, 2000, 10, dtype=np.int32)
    peer = partial(spams.somp, columns, atoms[:, 0].T, groups, L=3, eps=0.0, numThreads=1)
    show("Simultaneous OMP, 200 signals of 10 x 200", seconds(code), "SPAMS", seconds(peer))

    settings = {"n_channels": 1, "dictionary": "gaussian", "coefficients": "gaussian"}
    signals = gdm.make_signals(0, n_atoms=30, n_times=30, n_signals=511, sparsity=8, **settings)[0]
    rows, limits = signals[:, 0], [(-1, 1)] * 511 + [(None, None)]
    dual = np.vstack([rows, -rows[0] - rows[1]]).T
    one = seconds(partial(linprog, -np.eye(512)[-1], A_eq=dual, b_eq=np.zeros(30), bounds=limits))
    fit = partial(gdm.ERSpUD(30, 8, random_state=0).fit, signals)
    show("ERSpUD, 30 atoms, 511 signals", seconds(fit, 2), "255 programs in HiGHS", 255 * one)

    frame = gdm.frames.paley_frame(15) + np.random.default_rng(0).normal(0, 0.01, (30, 15))

    def every_set():
        sets = frame[np.array(list(itertools.combinations(range(30), 5)))]
        return np.abs(np.linalg.eigvalsh(sets @ sets.mT) - 1).max()

    exact = seconds(partial(gdm.frames.restricted_isometry_constant, frame, 5), 2)
    show("Restricted isometry constant, 5 of 30 atoms", exact, "NumPy", seconds(every_set, 1))


if __name__ == "__main__":
    for part in (learners, itkm, others):
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            part()
