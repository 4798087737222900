"""How often each test rejects at p ≤ 0.05 in simulated cohorts without its effect.

Usage: python benchmarks/analysis_calibration.py [COHORTS]
"""

import sys
from pathlib import Path

import timing  # noqa: F401

sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))

from null_cohorts import QUESTIONS, SHAPES, cluster_rejection_rates, rejection_rate


def show(name: str, rates: list[float]) -> None:
    print(f"| {name} | {' | '.join(f'{rate:.1%}' for rate in rates)} |", flush=True)


def main(cohorts: int) -> None:
    print(f"| Test | {' | '.join(shape.__name__.capitalize() for shape in SHAPES)} |")
    print("|---" * (1 + len(SHAPES)) + "|")
    for test, factor in QUESTIONS:
        rates = [rejection_rate(test, factor, shape, cohorts) for shape in SHAPES]
        show(f"`{test.__name__}`, {factor}", rates)
    by_shape = [cluster_rejection_rates(shape, cohorts) for shape in SHAPES]
    for name in by_shape[0]:
        show(f"`{name}`", [rates[name] for rates in by_shape])


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1000)
