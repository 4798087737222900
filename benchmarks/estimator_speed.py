"""Time a fitted learner's methods, `partial_fit` and `DictionaryClassifier`.

Run with the peers' Python. Arguments choose parts: methods, shifted_methods, batches, classifier.
"""

from functools import partial
from itertools import cycle, islice

from timing import show, timed  # isort: skip

import numpy as np
import spams
from coding_speed import add_terms, fft_pursuit, sparse_product
from learning_peers import (
    Problem,
    bursts,
    found,
    mixtures,
    run_parts,
    show_race,
    spams_code,
    spams_learner,
    time_to_goal,
)

import gdm

PROBLEMS = [
    Problem((8, 3, 10), 100, 2),
    Problem((135, 10, 20), 2000, 3),
    Problem((135, 10, 20), 20_000, 3),
    Problem((20, 64, 50), 500, 2),
    Problem((10, 306, 100), 200, 2),
    Problem((2000, 3, 32), 2000, 3),
    Problem((200, 1, 1000), 1000, 50),
]
# atoms' shape, lengths of the signals, sparsity
SHIFTED = [
    ((2, 1, 16), [100] * 10, 1),
    ((5, 22, 80), [750] * 72, 1),
    ((5, 306, 100), [600] * 6, 5),
    ((3, 3, 1000), [100_000], 20),
    ((20, 3, 32), range(100, 2000, 50), 5),
]
CLASSES = 4


def race(job, ours, peer, work):
    ours()
    show(job, timed(ours), peer, timed(work))


def fitted(atoms, signals, sparsity, length=None):
    return gdm.MDLA(len(atoms), sparsity, length, init=atoms, max_iter=0).fit(signals)


def methods():
    for problem, dtype in [(PROBLEMS[1], "float64"), *((each, "float32") for each in PROBLEMS)]:
        signals, atoms = problem.draw(dtype)
        learner, atoms = fitted(atoms, signals, problem.sparsity), atoms.astype(dtype)
        code, task = learner.encode(signals), (signals, atoms, problem.sparsity)
        for method, given, peer, work in [
            (learner.encode, signals, "SPAMS `omp`", partial(spams_code, *task)),
            (learner.transform, signals, "SPAMS `omp`", partial(spams_transform, *task)),
            (learner.score, signals, "SPAMS `omp`", partial(spams_residuals, *task)),
            (learner.decode, code, "SciPy", partial(sparse_product, code, learner.atoms_)),
        ]:
            race(f"`{method.__name__}`: {problem}, {dtype}", partial(method, given), peer, work)


def spams_transform(signals, atoms, sparsity):
    return spams_code(signals, atoms, sparsity).toarray().T


def spams_residuals(signals, atoms, sparsity):
    rows = spams_code(signals, atoms, sparsity).T @ atoms.reshape(len(atoms), -1)
    rows -= signals.reshape(rows.shape)
    return np.vecdot(rows, rows)


def draw_shifted(shape, lengths, sparsity):
    trials, atoms = bursts(0, shape, lengths, sparsity)
    trials = [np.float32(trial) for trial in trials]
    job = f"{shape[0]} shifted atoms of {shape[1]} x {shape[2]:,}, {len(trials)} signals"
    job += f" of up to {max(lengths):,}, sparsity {sparsity}"
    return job, np.array(trials) if len(set(lengths)) == 1 else trials, np.float32(atoms)


def shifted_methods():
    for case in SHIFTED:
        (job, signals, atoms), sparsity = draw_shifted(*case), case[-1]
        learner = fitted(atoms, signals, sparsity, atoms.shape[2])
        peer = "matching pursuit by SciPy's FFT", partial(fft_pursuit, signals, atoms, sparsity)
        for method in learner.encode, learner.transform, learner.score:
            race(f"`{method.__name__}`: {job}", partial(method, signals), *peer)
        code = learner.encode(signals)
        peer = "NumPy", partial(add_terms, code, learner.atoms_)
        race(f"`decode`: {job}", partial(learner.decode, code), *peer)


def batches():
    """Each side takes the fewest batches that find as many atoms as SPAMS has after 16."""
    for problem in [*PROBLEMS[:2], *PROBLEMS[3:5], Problem((500, 3, 50), 8000, 3)]:
        stream(problem)


def stream(problem):
    signals, atoms = problem.draw()
    task = np.array_split(signals, 4), len(atoms), problem.sparsity
    goal = found(atoms, spams_stream(*task, 16))
    to_goal = partial(time_to_goal, reached=lambda a: found(atoms, a) >= goal, patience=2)
    theirs = to_goal(partial(spams_stream, *task))
    for learner in gdm.MDLA, gdm.OnlineDL:
        our_stream(learner, *task, 4)
        job = f"`{learner.__name__}.partial_fit` to {goal:.0%}, by quarters: {problem}"
        show_race(job, to_goal(partial(our_stream, learner, *task)), "SPAMS", theirs)


def our_stream(learner, parts, n_atoms, sparsity, n_batches):
    learner = learner(n_atoms, sparsity, random_state=0)
    for part in islice(cycle(parts), n_batches):
        learner.partial_fit(part)
    return learner.atoms_


def spams_stream(parts, n_atoms, sparsity, n_batches):
    settings = {"mode": 3, "lambda1": sparsity, "numThreads": 1, "verbose": False, "iter": 1}
    state = {"K": n_atoms}
    for part in islice(cycle(parts), n_batches):
        columns = part.reshape(len(part), -1).T
        atoms, model = spams.trainDL(columns, True, batchsize=len(part), **state, **settings)
        state = {"D": atoms, "model": model}
    return atoms.T


def classifier():
    for problem in [*PROBLEMS[:2], *PROBLEMS[3:5]]:
        (own, _, _), count, sparsity = problem
        # Each class has atoms of its own.
        signals = [mixtures(label, *problem, snr_db=20)[0] for label in range(CLASSES)]
        signals, labels = np.concatenate(signals, dtype="f"), np.arange(CLASSES).repeat(count)
        ours = gdm.DictionaryClassifier(gdm.MDLA(own, sparsity, random_state=0))
        fit = partial(spams_classes, signals, labels, own, sparsity)
        predict = partial(spams_predict, signals, fit(), sparsity)
        scores = ours.fit(signals, labels).score(signals, labels), np.mean(predict() == labels)
        job = f"{CLASSES} classes, each with {problem} ({scores[0]:.0%} right)"
        peer = f"SPAMS, 20 passes ({scores[1]:.0%})"
        race(f"`DictionaryClassifier.fit`: {job}", partial(ours.fit, signals, labels), peer, fit)
        race(f"`predict`: {job}", partial(ours.predict, signals), "SPAMS `omp`", predict)
    for case in SHIFTED[:3] + SHIFTED[4:]:
        (job, signals, atoms), sparsity = draw_shifted(*case), case[-1]
        ours = gdm.DictionaryClassifier(gdm.MDLA(len(atoms), sparsity, atoms.shape[2], max_iter=1))
        ours.fit(signals, np.arange(len(signals)) % CLASSES)
        one, ours = partial(fft_pursuit, signals, atoms, sparsity), partial(ours.predict, signals)
        peer = "matching pursuit by SciPy's FFT"
        show(f"`predict`: {CLASSES} classes, {job}", timed(ours), peer, CLASSES * timed(one))


def spams_classes(signals, labels, n_atoms, sparsity):
    classes = (signals[labels == label] for label in range(CLASSES))
    return [spams_learner("OMP", 250, own, n_atoms, sparsity, 20) for own in classes]


def spams_predict(signals, dictionaries, sparsity):
    return np.argmin([spams_residuals(signals, atoms, sparsity) for atoms in dictionaries], axis=0)


if __name__ == "__main__":
    run_parts(methods, shifted_methods, batches, classifier)
