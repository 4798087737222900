"""Users' dictionaries and weights, checked and cut into blocks that fit in memory."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gdm.arrays import Items, as_atoms
from gdm.errors import InputError
from gdm.metrics.pools import Pool
from gdm.metrics.sets import Sets
from gdm.metrics.stacks import Rules


@dataclass(slots=True)
class Dictionary:
    """Checked atoms, and their weights: summing to 1, or None if they are equal."""

    atoms: Items
    weights: np.ndarray | None = None

    @property
    def n_values(self) -> int:
        atoms = self.atoms
        return sum(atom.size for atom in atoms) if isinstance(atoms, list) else atoms.size


class Block:
    """Dictionaries that are prepared and compared together."""

    def __init__(self, dictionaries: Sequence[Dictionary], rules: Rules) -> None:
        atoms = [each.atoms for each in dictionaries]
        self.pool = Pool(atoms, rules)
        self.sets = Sets(list(map(len, atoms)), [each.weights for each in dictionaries])


def as_dictionary(atoms: Any, weights: Any, name: str) -> Dictionary:
    """Check one dictionary's atoms and weights. `InputError` calls the dictionary `name`."""
    try:
        atoms = as_atoms(atoms)
        return Dictionary(atoms, None if weights is None else _as_weights(weights, len(atoms)))
    except InputError as error:
        raise InputError(f"In {name}: {error}") from None


def as_dictionaries(dictionaries: Any, weights: Any, name: str) -> list[Dictionary]:
    """Check a sequence of dictionaries, and None or a sequence of their weights."""
    try:
        dictionaries = list(np.asarray(dictionaries) if _is_array(dictionaries) else dictionaries)
        weights = [None] * len(dictionaries) if weights is None else list(weights)
    except TypeError as error:
        raise InputError(f"Expected a sequence with an item for each {name}: {error}.") from None
    if len(weights) != len(dictionaries):
        raise InputError(
            f"There are {len(dictionaries)} dictionaries but weights for {len(weights)}."
        )
    pairs = enumerate(zip(dictionaries, weights, strict=True))
    return [as_dictionary(atoms, shares, f"{name} {index}") for index, (atoms, shares) in pairs]


def cut(loads: Sequence[float], start: int = 0, stop: int | None = None) -> Iterator[slice]:
    """Cut loads[start:stop] into slices whose loads sum to at most 1, or that hold one item."""
    stop = len(loads) if stop is None else stop
    total = 0.0
    for index in range(start, stop):
        if index > start and total + loads[index] > 1:
            yield slice(start, index)
            start, total = index, 0.0
        total += loads[index]
    if start < stop:
        yield slice(start, stop)


def _is_array(value: Any) -> bool:
    return hasattr(value, "__array__")


def _as_weights(weights: Any, n_atoms: int) -> np.ndarray | None:
    try:
        weights = np.asarray(weights).astype(np.float64, casting="same_kind")
    except (TypeError, ValueError) as error:
        raise InputError(f"The weights are not real numbers: {error}") from None
    if weights.shape != (n_atoms,):
        raise InputError(f"There are {n_atoms} atoms, but the weights have shape {weights.shape}.")
    least, most = weights.min(), weights.max()
    if not 0 <= least <= most < np.inf:
        index = np.argmin(np.isfinite(weights) & (weights >= 0))
        raise InputError(f"Weight {index} is {weights[index]}; it must be finite and not negative.")
    if most == 0:
        raise InputError("The weights are all zero.")
    weights /= most
    return None if least == most else weights / weights.sum()
