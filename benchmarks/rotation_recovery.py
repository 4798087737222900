"""How many true atoms nDRI-DLA recovers, with default settings.

    python benchmarks/rotation_recovery.py [paper | sizes | parts] [--seeds N]

`paper` is the first paper's problem at each noise level, `sizes` changes one thing in it at a time,
and `parts` turns off one part of the learner at a time.
"""

import argparse
import time

import timing  # noqa: F401

# isort: split
import numpy as np

import gdm

PAPER = {"n_atoms": 135, "sparsity": 3, "rotated": True}
# Each row is a change to the paper's signals, and one to the learner's settings.
TABLES = {
    "paper": [
        ({"rotated": rotated, "snr_db": snr_db}, {})
        for rotated in (True, False)
        for snr_db in (np.inf, 30, 20, 10)
    ],
    "sizes": [
        (signals, {})
        for signals in (
            *({"n_channels": count} for count in (2, 3, 22)),
            {"n_channels": 22, "n_times": 80},
            {"n_atoms": 20},
            {"n_atoms": 500},
            {"n_atoms": 500, "n_signals": 8000},
            {"n_signals": 500},
            *({"sparsity": count} for count in (1, 2, 4, 5, 6)),
            {"sparsity": 6, "n_signals": 8000},
            {"sparsity": 6, "n_times": 60},
            *({"sparsity": 6, "n_channels": count} for count in (2, 3)),
            *({"coefficients": name} for name in ("gaussian", "positive", "signs")),
            *({"snr_db": snr_db} for snr_db in (5, 0)),
            {"reflections": False, "n_channels": 3, "coefficients": "positive"},
            {"max_shift": 40, "n_channels": 3, "n_atoms": 20},
            {"max_shift": 40, "n_atoms": 20},
        )
    ],
    "parts": [
        ({"snr_db": snr_db}, {part: False} if part else {})
        for snr_db in (np.inf, 10)
        for part in (None, "gram_start", "sample_rotations", "escape")
    ],
}


def trial(signals: dict, settings: dict, seed: int) -> list[float]:
    """Return the detection rates at 0.99, 0.97 and 0.9, the passes and the seconds of one fit."""
    signals = PAPER | signals
    X, truth = gdm.make_signals(seed, **signals)
    shifts = "max_shift" in signals
    learner = gdm.NDRIDLA(
        len(truth),
        signals["sparsity"],
        truth.shape[2] if shifts else None,
        reflections=signals.get("reflections", True),
        random_state=seed,
        **settings,
    )
    start = time.process_time()
    learner.fit(X)
    seconds = time.process_time() - start
    distances = gdm.atom_distances(truth, learner.atoms_, "procrustes", shifts=shifts)
    correlations = 1 - distances.min(axis=1) ** 2 / 2
    rates = [100 * np.mean(correlations >= threshold) for threshold in (0.99, 0.97, 0.9)]
    return [*rates, learner.n_iter_, seconds]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("table", nargs="?", choices=TABLES, default="paper")
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    trial({"n_atoms": 5, "n_signals": 50}, {}, 0)  # Loads the kernels.
    print("| Change | At 0.99 | At 0.97 | At 0.9 | Passes | Seconds | Most seconds |")
    print("|---" * 7 + "|")
    for signals, settings in TABLES[arguments.table]:
        results = np.array([trial(signals, settings, seed) for seed in range(arguments.seeds)])
        *rates, passes, seconds = results.mean(axis=0)
        change = ", ".join(f"{name} = {value}" for name, value in (signals | settings).items())
        cells = [change, *(f"{rate:.1f}%" for rate in rates), f"{passes:.0f}", f"{seconds:.1f}"]
        print(f"| {' | '.join(cells)} | {results[:, -1].max():.1f} |", flush=True)


if __name__ == "__main__":
    main()
