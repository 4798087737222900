"""Packings against a table of the best known: `python benchmarks/packing_recovery.py TABLE.csv`.

The table has columns dim, rank, count and min_squared_chordal. It is not part of this project:
Henry Cohn keeps one, which continues that of Conway, Hardin and Sloane.
"""

import timing  # isort: skip

import argparse
import csv
import time
from pathlib import Path

import numpy as np

import gdm


def smallest_squared_distance(bases):
    closeness = np.square(np.einsum("iat,jbt->ijab", bases, bases)).sum(axis=(2, 3))
    np.fill_diagonal(closeness, 0)
    return bases.shape[1] - closeness.max()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    gdm.frames.pack(5, 3)
    gaps, shares, times = [], [], []
    print("| Missed: dim, rank, count | Best known | Found |\n|---|---|---|")
    for row in csv.DictReader(arguments.table.read_text().splitlines()):
        dim, rank, count = (int(row[key]) for key in ("dim", "rank", "count"))
        start = time.process_time()
        bases = gdm.frames.pack(count, dim, rank, arguments.seed)
        times.append(time.process_time() - start)
        known, found = float(row["min_squared_chordal"]), smallest_squared_distance(bases)
        gaps.append(known - found)
        shares.append(1 - found / known)
        if gaps[-1] > 1e-6:
            print(f"| {dim}, {rank}, {count} | {known:.7f} | {found:.7f} |", flush=True)
    print(
        f"\n{np.sum(np.array(gaps) <= 1e-6)} of {len(gaps)} within 1e-6, the worst "
        f"{max(shares):.3%} short; {timing.duration(np.mean(times))} on average, "
        f"{timing.duration(max(times))} at most"
    )


if __name__ == "__main__":
    main()
