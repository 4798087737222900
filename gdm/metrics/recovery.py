"""How well a learned dictionary recovers a true one."""

from typing import Any, NamedTuple

import numpy as np

from gdm.errors import InputError
from gdm.metrics.blocks import Block, as_dictionary
from gdm.metrics.pools import ground_distances
from gdm.metrics.sets import METRICS
from gdm.metrics.stacks import Rules

THRESHOLDS = (0.99, 0.97)


class PrecisionRecall(NamedTuple):
    """The percentages of learned atoms that are true, and of true atoms that were learned."""

    precision: float
    recall: float


def detection_rate(
    true: Any,
    learned: Any,
    threshold: float = 0.99,
    rotations: bool = False,
    *,
    shifts: bool = False,
) -> float:
    """Return the percentage of true atoms that some learned atom matches.

    Two atoms at unit norm match if |⟨U, W⟩| ≥ `threshold`. With `rotations`, W's channels are
    first rotated to fit U best, and the correlation is the nuclear norm ‖UᵀW‖_*. With `shifts`,
    the best lag is taken. Shapes and errors are those of `gdm.atom_distances`.
    """
    _check_threshold(threshold)
    return _detected(_errors(*_blocks(true, learned, shifts), rotations).min(axis=1), threshold)


def precision_recall(
    true: Any,
    learned: Any,
    threshold: float = 0.99,
    rotations: bool = False,
    *,
    shifts: bool = False,
) -> PrecisionRecall:
    """Return the percentages of learned and of true atoms that match one of the other dictionary.

    Recall is `detection_rate`, which explains the arguments. `threshold` must be in (0, 1].
    """
    _check_threshold(threshold)
    errors = _errors(*_blocks(true, learned, shifts), rotations)
    return PrecisionRecall(*(_detected(errors.min(axis), threshold) for axis in (0, 1)))


def recovery_scores(
    true: Any, learned: Any, rotations: bool = False, *, shifts: bool = False
) -> dict[str, float]:
    """Return every measure of how well `learned` recovers `true`, by name.

    - `detection_0.99`, `detection_0.97`: `detection_rate` at those thresholds.
    - `{wasserstein,hausdorff}_{chordal,frobenius,unsigned}`: `gdm.distance` with p = 1. Chordal
      ones are NaN if the atoms span the whole space.
    - The same names with `_percent`: 100 (1 − d / m), where m is √n_channels for chordal and √2
      otherwise. `frobenius` reaches 2, so its percentage can be negative.
    - `error_mean`, `error_max`: over true atoms, the `unsigned` distance to the nearest learned.

    `rotations` registers atoms for the detection rates and the errors only. `shifts` takes the
    best lag for every measure.
    """
    a, b = _blocks(true, learned, shifts)
    matrices = {name: _between(a, b, name) for name in ("frobenius", "unsigned")}
    nearest = (_errors(a, b, rotations) if rotations else matrices["unsigned"]).min(axis=1)
    shapes = [stack.shape for _, stack in a.pool.bases() + b.pool.bases()]
    if all(rank < n_times for _, rank, n_times in shapes):
        matrices["chordal"] = _between(a, b, "chordal")
    scores = {f"detection_{level}": _detected(nearest, level) for level in THRESHOLDS}
    n_channels = a.pool.units()[0][1].shape[1]
    for metric in ("wasserstein", "hausdorff"):
        for name, square in (("chordal", n_channels), ("frobenius", 2), ("unsigned", 2)):
            found = matrices.get(name)
            value = np.nan if found is None else METRICS[metric](found, a.sets, b.sets, 1).item()
            scores[f"{metric}_{name}"] = value
            scores[f"{metric}_{name}_percent"] = 100 * (1 - value / square**0.5)
    return scores | {"error_mean": float(nearest.mean()), "error_max": float(nearest.max())}


def _check_threshold(threshold: float) -> None:
    if not (isinstance(threshold, int | float | np.number) and 0 < threshold <= 1):
        raise InputError(f"threshold is a correlation above 0 and at most 1, not {threshold!r}.")


def _blocks(true: Any, learned: Any, shifts: bool) -> tuple[Block, Block]:
    rules = Rules(shifts=shifts)
    return (
        Block([as_dictionary(true, None, "the true dictionary")], rules),
        Block([as_dictionary(learned, None, "the learned dictionary")], rules),
    )


def _between(a: Block, b: Block, ground: str) -> np.ndarray:
    return ground_distances(a.pool, b.pool, [ground])[ground]


def _errors(a: Block, b: Block, rotations: bool) -> np.ndarray:
    return _between(a, b, "procrustes" if rotations else "unsigned")


def _detected(errors: np.ndarray, threshold: float) -> float:
    # Between unit atoms, a correlation c is a distance of √(2 − 2c). Rounding must not undo a tie.
    return (
        100
        * int(np.count_nonzero(errors * errors <= 2 * (1 - float(threshold) + 1e-14)))
        / len(errors)
    )
