"""Permutation tests, and their adjustment for several looks at one question."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from gdm.errors import InputError

SIGNIFICANCE = 0.05

_BATCH_VALUES = 2**21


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
    # Permutations that only rename the groups tie with the observed one, up to rounding.
    return float(np.mean(values >= bar - 1e-9 * np.abs(values).max()))


def permutation_test(
    statistic: Callable[[np.ndarray], np.ndarray], strata: np.ndarray, permutations: int, seed: int
) -> PermutationTest:
    """Evaluate `statistic` on the identity and on random permutations within strata.

    It takes (batch, n) indices and returns (batch,) values. One seed gives one set of permutations.
    """
    if permutations < 1:
        raise InputError(f"permutations must be 1 or more, not {permutations}.")
    rng = np.random.default_rng(seed)
    places = np.argsort(np.argsort(strata, kind="stable"))
    values = [statistic(np.arange(len(strata))[None])]
    batch = max(1, _BATCH_VALUES // len(strata))
    for start in range(0, permutations, batch):
        keys = strata + rng.random((min(batch, permutations - start), len(strata)))
        values.append(statistic(np.argsort(keys, axis=1)[:, places]))
    return PermutationTest(np.concatenate(values))


def adjusted_p(tests: Sequence[PermutationTest]) -> list[float]:
    """Adjust p-values for picking the best of several tests that share their permutations.

    Each is referred to the permutations' largest standardised statistic (Westfall and Young).
    """
    if not tests:
        return []
    values = np.array([test.values for test in tests], dtype=float)
    spread = values.std(axis=1, keepdims=True)
    varies = spread > 1e-9 * np.abs(values).max(axis=1, keepdims=True)
    scores = (values - values.mean(axis=1, keepdims=True)) / np.where(varies, spread, np.inf)
    largest = scores.max(axis=0)
    return [
        max(test.p, _share_reaching(largest, score))
        for test, score in zip(tests, scores[:, 0], strict=True)
    ]
