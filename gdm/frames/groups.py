"""Small finite groups, and random ways for them to act by orthogonal matrices."""

import functools
import itertools
import math
from collections.abc import Sequence

import numpy as np

Permutation = tuple[int, ...]


class Group:
    """The group that some permutations generate. Element 0 is the identity."""

    def __init__(self, generators: tuple[Permutation, ...]) -> None:
        self.table = table = _multiplication_table(np.array(generators))
        # A generic symmetric matrix that commutes with the group has irreducible eigenspaces.
        commuting = np.random.default_rng(0).normal(size=len(table))[table[table.argmin(axis=1)]]
        values, vectors = np.linalg.eigh(commuting + commuting.T)
        spaces = np.split(vectors, np.flatnonzero(np.diff(values) > 1e-8) + 1, axis=1)
        self.irreducibles = [space[table].mT @ space for space in spaces]
        pairs = np.random.default_rng(0).integers(len(table), size=(len(table), 2))
        spans = {self._span(each) for each in [*pairs, *np.arange(len(table))[:, None]]}
        self.subgroups = [np.array(span) for span in sorted(spans)]

    def random_action(self, dim: int, rng: np.random.Generator) -> np.ndarray:
        """Return (order, dim, dim) orthogonal matrices that multiply as the elements do."""
        action = np.zeros((len(self.table), dim, dim))
        start = 0
        while start < dim:
            fitting = [part for part in self.irreducibles if part.shape[1] <= dim - start]
            part = fitting[int(rng.random() * len(fitting))]
            stop = start + part.shape[1]
            action[:, start:stop, start:stop] = part
            start = stop
        return action

    def _span(self, generators: np.ndarray) -> tuple[int, ...]:
        members, size = np.union1d(generators, 0), 0
        while size < len(members):
            size, members = len(members), np.unique(self.table[members][:, members])
        return tuple(members)


def random_group(rng: np.random.Generator) -> Group:
    """Return a cyclic, an affine or a polyhedral group."""
    family = _families()[int(rng.random() * 3)]
    return _group(family[int(rng.random() * len(family))])


_group = functools.cache(Group)


@functools.cache
def _families() -> tuple[Sequence[tuple[Permutation, ...]], ...]:
    # Every symmetric packing has a symmetry of prime order, so the small primes count twice.
    cyclic = [(_affine(1, 1, order),) for order in (2, 3, 3, 4, 5, 5, 6, 7, 7, 8, 11)]
    affine = {
        (modulus, powers): (_affine(1, 1, modulus), _affine(factor, 0, modulus))
        for modulus, factor in itertools.combinations(range(9, 1, -1), 2)
        if math.gcd(modulus, factor) == 1
        and len(powers := frozenset(pow(factor, n, modulus) for n in range(modulus))) <= 4
    }
    polyhedral = [
        ((1, 2, 0, 3), (1, 0, 3, 2)),  # Tetrahedron
        ((1, 2, 3, 0), (1, 0, 2, 3)),  # Cube
        ((1, 2, 3, 4, 0), (1, 2, 0, 3, 4)),  # Icosahedron
        (_linear(0, 2, 1, 0), _linear(1, 1, 1, 2)),  # Quaternions
        (_linear(0, 2, 1, 0), _linear(1, 1, 0, 1)),  # The tetrahedron's double cover
    ]
    return cyclic, list(affine.values()), polyhedral


def _affine(factor: int, offset: int, modulus: int) -> Permutation:
    return tuple((factor * x + offset) % modulus for x in range(modulus))


def _linear(a: int, b: int, c: int, d: int) -> Permutation:
    """Return how a 2 × 2 matrix moves the nine points of the plane modulo 3."""
    return tuple((a * x + b * y) % 3 * 3 + (c * x + d * y) % 3 for x, y in np.ndindex(3, 3))


def _multiplication_table(generators: np.ndarray) -> np.ndarray:
    elements = [np.arange(generators.shape[1])]
    index = {elements[0].tobytes(): 0}
    for element in elements:
        for product in element[generators]:
            if index.setdefault(product.tobytes(), len(elements)) == len(elements):
                elements.append(product)
    stacked = np.array(elements)
    return np.array([[index[each.tobytes()] for each in left[stacked]] for left in elements])
