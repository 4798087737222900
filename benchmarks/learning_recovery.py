"""How many planted atoms M-DLA finds at 0.99 with default settings, and with `escape=False`.

Arguments choose parts: targets, sizes, limits, shifts.
"""

import sys
import time
from functools import partial
from pathlib import Path

from timing import duration  # isort: skip

import numpy as np

import gdm

sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))
from planted import best_matches, bursts, mixtures


def report(name, draw, sparsity, seeds, shifts=False):
    """Print the mean share found with and without escape, clean seeds, passes and time."""
    found, plain, passes, times = [], [], [], []
    for seed in range(seeds):
        signals, atoms = draw(seed)
        learner = gdm.MDLA(len(atoms), sparsity, atoms.shape[2] if shifts else None)
        start = time.process_time()
        learner.set_params(random_state=seed).fit(signals)
        times.append(time.process_time() - start)
        passes.append(learner.n_iter_)
        found.append(best_matches(atoms, learner.atoms_, shifts) > 0.99)
        learner.set_params(escape=False).fit(signals)
        plain.append(best_matches(atoms, learner.atoms_, shifts) > 0.99)
    cells = [name, f"{np.mean(found):.1%}", f"{np.all(found, axis=1).sum()} of {seeds}"]
    cells += [f"{np.mean(plain):.1%}", f"{np.median(passes):.0f}", duration(np.median(times))]
    print(f"| {' | '.join(cells)} |", flush=True)


def unshifted(name, seeds=3, shape=(135, 10, 20), n_signals=2000, sparsity=3, snr_db=20, **law):
    draw = partial(mixtures, shape=shape, n_signals=n_signals, sparsity=sparsity, snr_db=snr_db)
    report(name, partial(draw, **law), sparsity, seeds)


def targets():
    for snr_db in (np.inf, 30, 20, 10):
        noise = "no noise" if snr_db == np.inf else f"{snr_db} dB"
        unshifted(f"The paper's problem, {noise}", 10, snr_db=snr_db)
    unshifted("K-SVD's protocol, 20 dB", 10, (50, 1, 20), 1500, coefficients="gaussian")


def sizes():
    for n_channels in (2, 3, 22):
        unshifted(f"{n_channels} channels", shape=(135, n_channels, 20))
    unshifted("20 atoms", shape=(20, 10, 20))
    unshifted("500 atoms, 7,500 signals", 2, (500, 10, 20), 7500)
    for sparsity in (1, 6):
        unshifted(f"Sparsity {sparsity}", sparsity=sparsity)
    for law in ("gaussian", "positive"):
        unshifted(f"{law.capitalize()} coefficients", coefficients=law)
    unshifted("2 channels, sparsity 6", shape=(135, 2, 20), sparsity=6)


def limits():
    unshifted("500 atoms, 2,000 signals", 2, (500, 10, 20))
    unshifted("500 signals", n_signals=500)
    unshifted("250 signals", n_signals=250)
    unshifted("5 dB", snr_db=5)
    unshifted("500 atoms, 2 channels, sparsity 6", 1, (500, 2, 20), 7500, 6)
    unshifted("Sparsity 12", 2, sparsity=12)
    unshifted("Sparsity 20", 5, sparsity=20)


def shifted(name, each=1, **layout):
    report(name, partial(bursts, each=each, **layout), each, seeds=10, shifts=True)


def shifts():
    shifted("5 atoms of 22 x 80 in 72 trials of 750")
    shifted("The same at 6 dB", snr_db=6)
    shifted("5 atoms of 1 x 64 in 100 trials of 500", shape=(5, 1, 64), lengths=[500] * 100)
    shifted("5 atoms of 3 x 64, 150 times in one signal", 150, shape=(5, 3, 64), lengths=[40_000])
    shifted(
        "20 atoms of 4 x 32, 2 in each of 200 trials", 2, shape=(20, 4, 32), lengths=[200] * 200
    )


if __name__ == "__main__":
    for part in (targets, sizes, limits, shifts):
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            part()
