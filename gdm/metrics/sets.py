"""Set metrics: from the ground distances between atoms to distances between dictionaries."""

from collections.abc import Callable
from functools import cached_property
from itertools import accumulate
from numbers import Real

import numpy as np

from gdm.compiled import kernel
from gdm.errors import InputError
from gdm.metrics.assignment import least_matchings
from gdm.metrics.transport import least_transports

# Up to this exponent, no power of a distance that is above rounding level underflows.
PLAIN_EXPONENT = 16


class Sets:
    """Dictionaries along one axis of a matrix of ground distances.

    Dictionary i has the `sizes[i]` atoms from `edges[i]` on. Its `weights` sum to 1, or are None
    if they are equal.
    """

    def __init__(self, sizes: list[int], weights: list[np.ndarray | None]) -> None:
        self.sizes, self.edges = sizes, np.array([0, *accumulate(sizes)])
        self._weights = {i: shares for i, shares in enumerate(weights) if shares is not None}
        self.weighted = bool(self._weights)

    def __len__(self) -> int:
        return len(self.sizes)

    @cached_property
    def masses(self) -> np.ndarray:
        """Each atom's share of its dictionary."""
        masses = (1 / np.array(self.sizes)).repeat(self.sizes)
        for i, shares in self._weights.items():
            masses[self.edges[i] : self.edges[i + 1]] = shares
        return masses


def check_exponent(p: object) -> float:
    """Return Wasserstein's `p` as a float. Anything but a positive number raises `InputError`."""
    if isinstance(p, bool) or not isinstance(p, (int, float, Real)) or not float(p) > 0:
        raise InputError(f"p must be a number above 0, or infinity, not {p!r}.")
    return float(p)


def hausdorff(distances: np.ndarray, rows: Sets, columns: Sets, p: float) -> np.ndarray:
    """The largest distance from an atom of either dictionary to its nearest in the other."""
    result = np.zeros((len(rows), len(columns)))
    to_columns = np.empty(distances.shape[1])
    _hausdorff(distances, rows.edges, columns.edges, rows is columns, to_columns, result)
    return result


def wasserstein(distances: np.ndarray, rows: Sets, columns: Sets, p: float) -> np.ndarray:
    """(min Σ π d^p)^(1/p) over couplings π; no root for p < 1, and min max d for p = ∞."""
    if p == np.inf:
        return _least_costs(distances, rows, columns, bottleneck=True)
    costs, scales = transport_costs(distances, rows, columns, p)
    totals = _least_costs(costs, rows, columns, bottleneck=False)
    return scales * totals ** (1 / p) if p > 1 else totals


# Each takes C-ordered ground distances and returns (len(rows), len(columns)) values. If `rows is
# columns`, it fills only the part above the diagonal and leaves zeros elsewhere.
METRICS: dict[str, Callable[[np.ndarray, Sets, Sets, float], np.ndarray]] = {
    "wasserstein": wasserstein,
    "hausdorff": hausdorff,
}


def transport_costs(
    distances: np.ndarray, rows: Sets, columns: Sets, p: float
) -> tuple[np.ndarray, np.ndarray | float]:
    """Return (distances / scale)^p, and each pair of dictionaries' scale, for finite p."""
    if p <= PLAIN_EXPONENT:
        return distances if p == 1 else distances**p, 1.0
    # In units of the bottleneck distance, the optimum is near 1 and dearer moves can be capped.
    scales = _least_costs(distances, rows, columns, bottleneck=True)
    units = np.maximum(scales, 1e-100).repeat(rows.sizes, axis=0).repeat(columns.sizes, axis=1)
    return np.minimum(distances / units, 1e100 ** (1 / p)) ** p, scales


def _least_costs(costs: np.ndarray, rows: Sets, columns: Sets, bottleneck: bool) -> np.ndarray:
    size, *other_sizes = {*rows.sizes, *columns.sizes}
    if not (other_sizes or rows.weighted or columns.weighted):
        return least_matchings(costs, size, rows is columns, bottleneck)
    sides = (rows.edges, rows.masses), (columns.edges, columns.masses)
    return least_transports(costs, *sides, rows is columns, bottleneck)


@kernel
def _hausdorff(
    distances: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    upper: bool,
    to_columns: np.ndarray,
    result: np.ndarray,
) -> None:
    for i in range(len(rows) - 1):
        first = i + 1 if upper else 0
        for column in range(len(to_columns)):
            to_columns[column] = np.inf
        for row in range(rows[i], rows[i + 1]):
            for column in range(len(to_columns)):
                to_columns[column] = min(to_columns[column], distances[row, column])
            for j in range(first, len(columns) - 1):
                nearest = np.inf
                for column in range(columns[j], columns[j + 1]):
                    nearest = min(nearest, distances[row, column])
                result[i, j] = max(result[i, j], nearest)
        for j in range(first, len(columns) - 1):
            for column in range(columns[j], columns[j + 1]):
                result[i, j] = max(result[i, j], to_columns[column])
