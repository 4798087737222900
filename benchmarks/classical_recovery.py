"""What the classical learners recover. Arguments choose parts: starts, comparison, erspud, itkm."""

import sys
import time

from timing import duration  # isort: skip

import numpy as np

import gdm

KSVD_PROTOCOL = {"n_atoms": 50, "n_times": 20, "n_signals": 1500, "sparsity": 3, "snr_db": 20}
DIRAC_HADAMARD = {"n_atoms": 96, "n_times": 64, "n_signals": 10_000, "sparsity": 4} | {
    "dictionary": "dirac_hadamard",
    "coefficients": "geometric",
    "noise_level": 1 / 32,
}
BASIS = {"n_atoms": 32, "n_times": 32, "n_signals": 2000, "sparsity": 3} | {
    "dictionary": "skewed_basis",
    "coefficients": "geometric",
}
RIVALS = "L1DL", "ERSpUD", "KSVD", "ITKM"
FOUND = np.sqrt(2 - 2 * 0.99)


def errors(name, problem, seed=0, from_truth=False, **parameters):
    """Return each true atom's distance, up to sign, from the nearest learned one."""
    signals, atoms = gdm.make_signals(seed, n_channels=1, **problem)
    sizes = {"n_atoms": len(atoms), "sparsity": problem["sparsity"]}
    learner = getattr(gdm, name)(**sizes | parameters, random_state=seed)
    learned = learner.set_params(init=atoms if from_truth else None).fit(signals).atoms_
    gaps = [np.linalg.norm(atoms[:, None, 0] - sign * learned[:, 0], axis=2) for sign in (1, -1)]
    return np.min(gaps, axis=(0, 2))


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def starts():
    row("Problem", "Learner", "Without escape", "With escape")
    for title, problem, names, n_seeds in [
        ("K-SVD protocol", KSVD_PROTOCOL, ("MDLA", "KSVD", "MOD", "OnlineDL", "L1DL"), 20),
        ("Dirac-Hadamard", DIRAC_HADAMARD, ("ITKM", "ITKrM", "KSVD"), 10),
    ]:
        for name in names:
            cells = []
            for escape in (False, True):
                runs = [errors(name, problem, seed, escape=escape) for seed in range(n_seeds)]
                found = np.array(runs) < FOUND
                cells.append(f"{found.mean():.1%} ({found.all(axis=1).sum()} of {n_seeds})")
            row(title, name, *cells)


def comparison():
    row("", *RIVALS)
    overcomplete = BASIS | {"dictionary": "dirac_hadamard", "n_atoms": 48}
    row("48 atoms: found", *(share_found(name, overcomplete) for name in RIVALS))
    for title, change in [
        ("Orthonormal: error", {}),
        ("Condition number 4: error", {"condition": 4}),
        ("10 dB: error", {"snr_db": 10}),
    ]:
        row(title, *(f"{errors(name, BASIS | change).mean():.1e}" for name in RIVALS))
    for title, key, values in [
        ("Largest sparsity", "sparsity", (4, 6, 8, 12, 16, 20, 24)),
        ("Fewest signals", "n_signals", (2000, 1400, 1000, 700, 500, 350, 250, 175, 125, 90)),
    ]:
        row(title, *(last_success(name, key, values) for name in RIVALS))
    row("Time", *(timed(name) for name in RIVALS))
    row("Starts that find all, no escape", *(plain_successes(name) for name in RIVALS))


def share_found(name, problem):
    try:
        return f"{np.mean(errors(name, problem) < FOUND):.0%}"
    except gdm.InputError:
        return "refused"


def last_success(name, key, values):
    """Return the last of `values` before one at which an atom is missed."""
    last = "none"
    for value in values:
        if errors(name, BASIS | {key: value}).max() >= FOUND:
            break
        last = value
    return last


def timed(name):
    start = time.process_time()
    errors(name, BASIS)
    return duration(time.process_time() - start)


def plain_successes(name):
    worst = [errors(name, BASIS, seed, escape=False).max() for seed in range(5)]
    return f"{np.sum(np.array(worst) < FOUND)} of 5"


def erspud():
    row("Dimension", "Non-zeros", "Worst error in 3 draws")
    for dim, sparsity in zip(range(10, 70, 10), (3, 5, 8, 8, 10, 10), strict=True):
        problem = {"n_atoms": dim, "n_times": dim, "n_signals": int(np.ceil(5 * dim * np.log(dim)))}
        problem.update(sparsity=sparsity, dictionary="gaussian", coefficients="gaussian")
        row(dim, sparsity, f"{max(errors('ERSpUD', problem, seed).max() for seed in range(3)):.0e}")


def itkm():
    local = {"from_truth": True, "escape": False, "tol": 0, "max_iter": 8}
    counts = 2 ** np.arange(12, 19, 2)
    problems = [DIRAC_HADAMARD | {"n_signals": int(n), "noise_level": 0} for n in counts]
    found = [errors("ITKM", problem, **local).mean() for problem in problems]
    row("Signals", *counts)
    row("ITKM's error", *np.round(found, 4))
    row("Slope", f"{np.polyfit(np.log(counts), np.log(found), 1)[0]:.3f}")
    for seed in range(5):
        signals, atoms = gdm.make_signals(seed, n_channels=1, **DIRAC_HADAMARD)
        learner = gdm.ITKrM(adaptive=True, random_state=seed).fit(signals)
        found = gdm.detection_rate(atoms, learner.atoms_)
        row("Adaptive ITKrM", f"{len(learner.atoms_)} atoms", learner.sparsity_, f"{found:.0f}%")


if __name__ == "__main__":
    for part in (starts, comparison, erspud, itkm):
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            part()
