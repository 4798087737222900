"""Sparse coding for users: their arrays in, a checked code out."""

from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from gdm.arrays import Items, as_atoms, as_signals, is_univariate, map_items
from gdm.coding.code import UNUSED, Code, synthesise
from gdm.coding.coder import Coder, signal_lengths, split_norms, stacked
from gdm.coding.pursuit import PlainCoder
from gdm.coding.rotations import RotatedCoder
from gdm.coding.shifts import ShiftCoder
from gdm.errors import InputError

PURSUITS = ("omp", "mp")


def sparse_encode(
    X: Any, atoms: Any, sparsity: int = 1, *, pursuit: str = "omp", rotations: bool | str = False
) -> Code:
    """Write each signal as a sum of at most `sparsity` atoms, by M-OMP.

    Each step picks the atom, and its shift if atoms are shorter than signals, that correlates best
    with the residual, then refits the picks by least squares. It stops early once only rounding
    error is left.

    Args:
        X: (n_signals, n_channels, n_times) signals, (n_signals, n_times) univariate ones, a list of
            signals of unequal lengths, or MNE Epochs. float32 is coded in float32.
        atoms: (n_atoms, n_channels, atom_length) atoms or a list of them, of any norm.
        sparsity: The most terms in a signal.
        pursuit: "omp", or "mp" for plain matching pursuit, which never refits.
        rotations: True lets each term turn or mirror its atom's channels (nDRI-OMP), and "proper"
            only turn them. Coefficients are then never negative, the search runs in float32, and
            the code's `rotation` is (n_signals, sparsity, n_channels, n_channels).

    Returns:
        A `Code` whose `atom`, `shift` and `coefficient` are (n_signals, sparsity).

    Raises:
        InputError: For NaN, a zero atom, unequal channel counts, atoms longer than a signal, or,
            without shifts, a sparsity above the number of atoms.
    """
    signals, given = as_signals(X, finite=False), as_atoms(atoms)
    padded, dtype = stacked(given), signals[0].dtype
    units, norms = split_norms(padded.astype(np.promote_types(padded.dtype, dtype), copy=False))
    units = units.astype(dtype, copy=False)
    check_shapes(signals, len(units), units.shape[1], units.shape[2], sparsity)
    if isinstance(given, list):
        lengths = signal_lengths(given)
        code = _encode_unequal(as_signals(signals), units, lengths, sparsity, pursuit, rotations)
    else:
        code = _encode_unchecked(signals, units, sparsity, pursuit, rotations)
    coefficient = (code.coefficient / norms.take(code.atom)).astype(dtype, copy=False)
    return Code(code.atom, code.shift, coefficient, code.lengths, code.rotation, is_univariate(X))


def sparse_decode(code: Code, atoms: Any) -> Items:
    """Return the signals that `code` makes of `atoms`, shaped like those that it was made from."""
    given = as_atoms(atoms)
    if not isinstance(given, list):
        return synthesise(given, code)
    spare = int(np.ptp(signal_lengths(given)))
    longer = synthesise(stacked(given), replace(code, lengths=code.lengths + spare))
    return map_items(lambda signal: signal[..., :-spare], longer)


def make_coder(
    signals: Items, atom_length: int, pursuit: str = "omp", rotations: bool | str = False
) -> Coder:
    """Return the coder that suits the signals: one with shifts if any is longer than the atoms."""
    if _is_plain(signals, atom_length, rotations):
        return PlainCoder(np.asarray(signals), _is_orthogonal(pursuit))
    return _placing_coder(signals, atom_length, pursuit, rotations)


def check_shapes(
    signals: Items, n_atoms: int, n_channels: int, atom_length: int, sparsity: int
) -> None:
    """Refuse a dictionary or a sparsity that does not suit the signals."""
    check_count("sparsity", sparsity)
    lengths = [s.shape[1] for s in signals] if isinstance(signals, list) else [signals.shape[2]]
    if len(signals[0]) != n_channels:
        raise InputError(f"The signals have {len(signals[0])} channels, the atoms {n_channels}.")
    if min(lengths) < atom_length:
        raise InputError(
            f"Atoms of {atom_length} samples are longer than signal {np.argmin(lengths)}, "
            f"which has {min(lengths)}."
        )
    n_shifts = max(lengths) - atom_length + 1
    if sparsity > n_atoms * n_shifts:
        places = "without shifts" if n_shifts == 1 else f"at {n_shifts} shifts"
        raise InputError(f"Sparsity {sparsity} is more than {n_atoms} atoms allow {places}.")


def check_count(name: str, value: Any, least: int = 1) -> None:
    """Refuse a parameter that is not a whole number from `least` up."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")


def _encode_unchecked(
    signals: Items, atoms: np.ndarray, sparsity: int, pursuit: str, rotations: bool | str
) -> Code:
    """Code signals that have yet to be searched for NaN and infinity.

    Plain pursuit gives such a signal no pick, so the search, a quarter of the time for long
    signals, is needed only if one has none.
    """
    plain = _is_plain(signals, atoms.shape[2], rotations)
    coder = make_coder(
        signals if plain else as_signals(signals), atoms.shape[2], pursuit, rotations
    )
    with np.errstate(invalid="ignore"):
        code = coder.encode(atoms, sparsity)[0]
    if plain and code.atom[:, 0].min() == UNUSED:
        as_signals(signals)
    return code


def _is_plain(signals: Items, atom_length: int, rotations: bool | str) -> bool:
    return not rotations and isinstance(signals, np.ndarray) and signals.shape[2] == atom_length


def _placing_coder(
    signals: Items, atom_length: int, pursuit: str, rotations: bool | str
) -> ShiftCoder:
    if rotations not in (False, True, "proper"):
        raise InputError(f"rotations must be False, True or 'proper', not {rotations!r}.")
    if not rotations:
        return ShiftCoder(signals, atom_length, _is_orthogonal(pursuit))
    if not _is_orthogonal(pursuit):
        raise InputError("With rotations, terms are always refitted, so pursuit must be 'omp'.")
    return RotatedCoder(signals, atom_length, reflections=rotations != "proper")


def _is_orthogonal(pursuit: str) -> bool:
    if pursuit not in PURSUITS:
        raise InputError(f"pursuit must be 'omp' or 'mp', not {pursuit!r}.")
    return pursuit == "omp"


def _extended(items: np.ndarray, n_zeros: int) -> np.ndarray:
    return np.pad(items, [(0, 0)] * (items.ndim - 1) + [(0, n_zeros)])


def _encode_unequal(
    signals: Items,
    atoms: np.ndarray,
    lengths: np.ndarray,
    sparsity: int,
    pursuit: str,
    rotations: bool | str,
) -> Code:
    """Extend the signals, so that the zeros that pad a short atom may hang over their ends."""
    spare = int(np.ptp(lengths))
    longer = map_items(lambda signal: _extended(signal, spare), signals)
    coder = _placing_coder(longer, atoms.shape[2], pursuit, rotations)
    code = coder.encode(atoms, sparsity, forbidden=lengths - lengths.min())[0]
    return replace(code, lengths=code.lengths - spare)
