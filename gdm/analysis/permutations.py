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
    return float(np.mean(values >= bar - _tolerance(values)))


def _tolerance(values: np.ndarray) -> float:
    # Permutations that only rename the groups tie with the observed one, up to rounding.
    return 1e-9 * np.abs(values).max()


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

    Each is referred to every permutation's smallest p-value over the tests (Westfall and Young).
    """
    if not tests:
        return []
    evidence = np.array([_evidence(test.values) for test in tests])
    strongest = evidence.max(axis=0)
    return [float(np.mean(strongest >= own)) for own in evidence[:, 0]]


def _evidence(values: np.ndarray) -> np.ndarray:
    """Rank the values. The standard score breaks ties between tests that both come out on top."""
    ordered, tolerance = np.sort(values), _tolerance(values)
    below = np.searchsorted(ordered, values - tolerance)
    scores = (ordered[below] - values.mean()) / (values.std() + tolerance or 1)
    return below + np.arctan(scores) / 4
