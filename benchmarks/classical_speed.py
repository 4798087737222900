"""Time the learners without shifts to 90% of the atoms, beside SPAMS, dictlearn and scikit-learn.

Run with the peers' Python. Each side makes the fewest passes that reach the goal; the peers level
off not far above it. Arguments choose learners.
"""

import sys
import warnings
from functools import partial

from timing import duration, seconds  # isort: skip

from dictlearn import DictionaryLearning
from learning_peers import Problem, found, our_learner, show_race, spams_learner, time_to_goal
from sklearn.decomposition import MiniBatchDictionaryLearning

import gdm

GOAL = 0.9
LEARNERS = "MDLA", "KSVD", "MOD", "OnlineDL", "L1DL", "ITKrM", "IncoherentDL"
# SPAMS has the coder and the batch size that were quickest, of OMP and l1 with 32 to 1,000 signals.
PROBLEMS = {
    Problem((2, 1, 16), 50, 1): ("OMP", 32),
    Problem((8, 3, 10), 100, 2): ("OMP", 32),
    Problem((50, 1, 20), 1500, 3): ("OMP", 32),
    Problem((135, 10, 20), 2000, 3): ("OMP", 250),
    Problem((20, 64, 16), 500, 2): ("OMP", 32),
    Problem((10, 306, 50), 300, 2): ("l1", 100),
    Problem((50, 1, 1000), 1500, 3): ("OMP", 100),
    Problem((200, 3, 32), 4000, 1): ("l1", 1000),
    Problem((64, 1, 256), 5000, 10): ("l1", 32),
    Problem((300, 3, 32), 15_000, 5): ("l1", 100),
}


def dictlearn_peer(signals, n_atoms, sparsity, passes):
    peer = DictionaryLearning(n_atoms, n_nonzero_coefs=sparsity, max_iter=passes, random_state=0)
    return peer.fit(signals.reshape(len(signals), -1)).components_


def sklearn_peer(signals, n_atoms, sparsity, passes):
    settings = {"alpha": 0.15, "fit_algorithm": "cd", "tol": 0, "max_no_improvement": None}
    peer = MiniBatchDictionaryLearning(n_atoms, max_iter=passes, random_state=0, **settings)
    return peer.fit(signals.reshape(len(signals), -1)).components_


def to_goal(learn, signals, atoms, sparsity, patience):
    learn(signals[:50], 2, 1, 3)  # Compiles.
    learn = partial(learn, signals, len(atoms), sparsity)
    return time_to_goal(learn, lambda learned: found(atoms, learned) >= GOAL, patience)


def race(problem, coder, batch):
    signals, atoms = problem.draw()
    task, peer = (signals, atoms, problem.sparsity), f"SPAMS, {coder}, batches of {batch}"
    times = {peer: to_goal(partial(spams_learner, coder, batch), *task, patience=2)}
    for peer, learn in ("dictlearn AK-SVD", dictlearn_peer), ("scikit-learn", sklearn_peer):
        times[peer] = to_goal(learn, *task, patience=min(2, *times.values()))
    fastest = min(times, key=times.get)
    for name in sys.argv[1:] or LEARNERS:
        if name == "ITKrM" and problem.shape[0] > 2 * atoms[0].size and problem.sparsity > 1:
            continue  # Thresholding cannot code on so coherent a dictionary.
        # The peers have no bound on coherence, so ours gets one that the truth meets.
        bound = {"max_coherence": (1 + gdm.frames.coherence(atoms)) / 2}
        parameters = bound if name == "IncoherentDL" else {}
        whole = getattr(gdm, name)(len(atoms), problem.sparsity, random_state=0, **parameters)
        whole.fit(signals[:50])
        ours = to_goal(partial(our_learner, name, **parameters), *task, patience=2)
        total = duration(seconds(partial(whole.fit, signals), 1, warm_up=False))
        note = f"whole fit: {found(atoms, whole.atoms_):.0%} in {total}"
        show_race(f"{name} to {GOAL:.0%}: {problem} ({note})", ours, fastest, times[fastest])


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for problem, settings in PROBLEMS.items():
        race(problem, *settings)
