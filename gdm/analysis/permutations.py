"""Permutation tests, and their adjustment for several looks at one question."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from gdm.compiled import kernel
from gdm.errors import InputError

SIGNIFICANCE = 0.05

_BATCH_VALUES = 2**15
_LEAST_BATCH = 250


@dataclass(frozen=True)
class PermutationTest:
    """A statistic that is large under an effect: as observed, then under each permutation."""

    values: np.ndarray = field(repr=False)

    @property
    def observed(self) -> float:
        return float(self.values[0])

    @property
    def chance(self) -> float:
        """The mean under permutation."""
        return float(self.values[1:].mean())

    @property
    def p(self) -> float:
        """The share of the permutations, the observed one included, that reach the observed."""
        return _share_reaching(self.values, self.values[0])

    @property
    def smallest_p(self) -> float:
        """The p-value of the most extreme permutation. It is large when a cohort is too small."""
        return _share_reaching(self.values, self.values.max())


def _share_reaching(values: np.ndarray, bar: float) -> float:
    return float(np.mean(values >= bar - _tolerance(values)))


def _tolerance(values: np.ndarray) -> float:
    # Permutations that only rename the groups tie with the observed one, up to rounding.
    return 1e-9 * np.abs(values).max()


def permutation_test(
    statistic: Callable[[np.ndarray], np.ndarray],
    codes: np.ndarray,
    strata: np.ndarray,
    permutations: int,
    seed: int,
) -> PermutationTest:
    """Evaluate `statistic` on `codes` as they are, and permuted at random within strata.

    It takes (n, batch) codes and returns (batch,) values. One seed gives one set of permutations.
    """
    if permutations < 1:
        raise InputError(f"permutations must be 1 or more, not {permutations}.")
    bits = np.random.default_rng(seed).bit_generator
    rows = np.argsort(strata, kind="stable")
    starts = np.searchsorted(strata[rows], strata[rows])
    n_draws = np.count_nonzero(starts < np.arange(len(rows)))
    batch = max(_LEAST_BATCH, _BATCH_VALUES // len(codes))
    values = []
    for start in range(0, permutations + 1, batch):
        shuffled = codes.astype(np.uint32)[:, None].repeat(min(batch, permutations + 1 - start), 1)
        draws = bits.random_raw((n_draws, (shuffled.shape[1] + 1) // 2)).view(np.uint32)
        _shuffle(shuffled, rows.view(np.uintp), starts.view(np.uintp), draws)
        if start == 0:
            shuffled[:, 0] = codes
        values.append(statistic(shuffled))
    return PermutationTest(np.concatenate(values))


@kernel(_nrt=False)
def _shuffle(codes: np.ndarray, rows: np.ndarray, starts: np.ndarray, draws: np.ndarray) -> None:
    """Shuffle each column by Fisher and Yates. `rows` are sorted by stratum, from its `starts`."""
    drawn = 0
    for place in range(len(rows)):
        row, start = rows[place], starts[place]
        if row != rows[start]:
            choices = np.uintp(place + 1) - start
            for column in range(codes.shape[1]):
                other = rows[start + (draws[drawn, column] * choices >> np.uintp(32))]
                codes[row, column], codes[other, column] = codes[other, column], codes[row, column]
            drawn += 1


def adjusted_p(tests: Sequence[PermutationTest]) -> list[float]:
    """Adjust p-values for picking the best of several tests that share their permutations.

    Each is referred to every permutation's smallest p-value over the tests (Westfall and Young).
    """
    if not tests:
        return []
    evidence = np.array([_evidence(test.values) for test in tests])
    return np.mean(evidence.max(axis=0) >= evidence[:, :1], axis=1).tolist()


def _evidence(values: np.ndarray) -> np.ndarray:
    """Rank the values. The standard score breaks ties between tests that both come out on top."""
    order, tolerance = values.argsort(), _tolerance(values)
    ordered, evidence = values[order] - values.mean(), np.empty(len(values))
    below = np.arange(len(values))
    below[1:] *= ordered[1:] - ordered[:-1] > tolerance
    np.maximum.accumulate(below, out=below)
    spread = (ordered @ ordered / len(values)) ** 0.5 + tolerance or 1
    evidence[order] = below + np.arctan(ordered[below] / spread) / 4
    return evidence
