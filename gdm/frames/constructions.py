"""Equiangular tight frames in closed form. They meet the Welch bound."""

import itertools

import numpy as np
from scipy import linalg

from gdm.coding.encode import check_count
from gdm.errors import InputError


def simplex_frame(dim: int) -> np.ndarray:
    """Return the (dim + 1, dim) unit vertices of a regular simplex, with coherence 1 / dim."""
    check_count("dim", dim)
    return linalg.helmert(dim + 1).T * np.sqrt((dim + 1) / dim)


def paley_frame(dim: int) -> np.ndarray:
    """Return Paley's (2 dim, dim) unit vectors, with coherence 1 / √(2 dim − 1).

    They exist if q = 2 dim − 1 is a prime power and dim is odd: for dim = 3, 5, 7, 9, 13, 15, 19,
    21, 25 and so on. Any other raises `InputError`.
    """
    check_count("dim", dim, least=3)
    order = 2 * dim - 1
    prime = next(factor for factor in range(2, order + 1) if order % factor == 0)
    degree = round(np.log(order) / np.log(prime))
    if dim % 2 == 0 or prime**degree != order:
        raise InputError(
            f"There is no real Paley frame in {dim} dimensions: 2 dim − 1 = {order} must be a "
            "prime power, and dim odd. `pack` finds a good frame of any size."
        )
    # The field's elements are polynomials, numbered by their coefficients as digits.
    places = prime ** np.arange(degree)
    digits = np.arange(order)[:, None] // places % prime
    character = np.full(order, -1.0)
    character[_field_powers(prime, degree)[::2] @ places] = 1
    conference = np.ones((order + 1, order + 1))
    conference[1:, 1:] = character[(digits[:, None] - digits) % prime @ places]
    np.fill_diagonal(conference, 0)
    return np.linalg.eigh(conference).eigenvectors[:, dim:] * np.sqrt(2)


def _field_powers(prime: int, degree: int) -> np.ndarray:
    """Return the (prime^degree − 1, degree) powers of x, modulo a primitive polynomial."""
    one = (1,) + (0,) * (degree - 1)
    for reduction in itertools.product(range(1, prime), *[range(prime)] * (degree - 1)):
        powers = [one]
        while len(powers) == 1 or powers[-1] != one:
            *lower, top = powers[-1]
            pairs = zip((0, *lower), reduction, strict=True)
            powers.append(tuple((raised + top * term) % prime for raised, term in pairs))
        if len(powers) == prime**degree:
            break
    return np.array(powers[:-1])
