"""Kernels that place, choose and refit the terms a·turnᵀ·U of rotation-invariant codes.

Every array but the atoms is in lanes, with groups of signals first: the residual is (groups,
channels, times, WIDTH), and `Terms` has a slot for each term. Atoms have unit norm and orthogonal
rows, strongest first.
"""

from typing import NamedTuple

import numpy as np

from gdm.coding.givens import start_turn, sweep
from gdm.coding.lanes import (
    WIDTH,
    aligned_zeros,
    gather,
    if_above,
    load,
    multiply_transposed,
    spread,
    store,
    subtract_product,
)
from gdm.compiled import kernel

# A term below this share of its signal's norm would only fit the rounding of the others.
NEGLIGIBLE = 2e-5


class Terms(NamedTuple):
    atom: np.ndarray  # (groups, slots, WIDTH) int32
    shift: np.ndarray  # the same
    coefficient: np.ndarray  # (groups, slots, WIDTH) float32, never negative
    turn: np.ndarray  # (groups, slots, channels, channels, WIDTH): the rotation's transpose

    @classmethod
    def empty(cls, groups: int, slots: int, n_channels: int) -> "Terms":
        shape = (groups, slots, WIDTH)
        turn = aligned_zeros((groups, slots, n_channels, n_channels, WIDTH))
        turn[:, :, range(n_channels), range(n_channels)] = 1
        atom, shift = np.zeros((2, *shape), np.int32)
        return cls(atom, shift, np.zeros(shape, np.float32), turn)


class Work(NamedTuple):
    """Scratch space for one group, in lanes."""

    atoms: np.ndarray  # (slots, channels, atom length)
    powers: np.ndarray  # (slots, channels, 1)
    window: np.ndarray  # (channels, atom length)
    cross: np.ndarray  # (channels, channels)
    change: np.ndarray  # (channels, channels)
    values: np.ndarray  # (1,)
    noise: np.ndarray  # (more than channels²,) standard normal

    @classmethod
    def empty(cls, slots: int, n_channels: int, length: int, noise: np.ndarray) -> "Work":
        atom, square = (n_channels, length), (n_channels, n_channels)
        shapes = (slots, *atom), (slots, n_channels, 1), atom, square, square, (1,)
        return cls._make([*(aligned_zeros((*shape, WIDTH)) for shape in shapes), noise])


@kernel(_nrt=False)
def _open(signals: np.ndarray, shift: np.ndarray, window: np.ndarray) -> np.ndarray:
    """Return each lane's stretch under an atom: `window`, filled, or the signals if they fit it."""
    if signals.shape[1] == window.shape[1]:
        return signals
    for lane in range(WIDTH):
        for c in range(window.shape[0]):
            for t in range(window.shape[1]):
                window[c, t, lane] = signals[c, np.uintp(shift[lane] + t), lane]
    return window


@kernel(_nrt=False)
def _close(signals: np.ndarray, shift: np.ndarray, window: np.ndarray) -> None:
    if signals.shape[1] != window.shape[1]:
        for lane in range(WIDTH):
            for c in range(window.shape[0]):
                for t in range(window.shape[1]):
                    signals[c, np.uintp(shift[lane] + t), lane] = window[c, t, lane]


@kernel(_nrt=False)
def place(
    residual: np.ndarray, atoms: np.ndarray, terms: Terms, slot: int, sign: float, work: Work
) -> None:
    """Take one slot's terms, times `sign`, from the residual."""
    atom, square = work.atoms[0], work.change
    for g in range(len(residual)):
        gather(atoms, terms.atom[g, slot], atom)
        scale = spread(sign) * load(terms.coefficient, g, slot)
        for i in range(len(square)):
            for c in range(len(square)):
                store(scale * load(terms.turn, g, slot, i, c), square, i, c)
        window = _open(residual[g], terms.shift[g, slot], work.window)
        subtract_product(square, atom, window)
        _close(residual[g], terms.shift[g, slot], window)


@kernel(_nrt=False)
def choose(
    residual: np.ndarray,
    atoms: np.ndarray,
    terms: Terms,
    slot: int,
    candidates: np.ndarray,
    shifts: np.ndarray,
    reflections: bool,
    work: Work,
) -> None:
    """Register candidates on a residual that lacks this slot, and keep any that beats its term."""
    atom, cross, turn = work.atoms[0], work.cross, work.change
    for g in range(len(residual)):
        for k in range(candidates.shape[1]):
            gather(atoms, candidates[g, k], atom)
            multiply_transposed(atom, _open(residual[g], shifts[g, k], work.window), cross)
            start_turn(cross, turn)
            value = sweep(cross, turn, reflections, 0.0, spread(0), work.noise)
            best = load(terms.coefficient, g, slot)
            for i in range(len(turn)):
                for c in range(len(turn)):
                    kept = load(terms.turn, g, slot, i, c)
                    store(if_above(value, best, load(turn, i, c), kept), terms.turn, g, slot, i, c)
            store(value, work.values, 0)
            for lane in range(WIDTH):
                if work.values[0, lane] > terms.coefficient[g, slot, lane]:
                    terms.coefficient[g, slot, lane] = work.values[0, lane]
                    terms.atom[g, slot, lane] = candidates[g, k, lane]
                    terms.shift[g, slot, lane] = shifts[g, k, lane]


@kernel(_nrt=False)
def refit(
    residual: np.ndarray,
    atoms: np.ndarray,
    powers: np.ndarray,
    terms: Terms,
    variance: np.ndarray,
    offsets: np.ndarray,
    reflections: bool,
    momentum: float,
    work: Work,
) -> None:
    """Register each term on what the others leave, round after round.

    `powers` (atoms, channels, 1) are the rows' squared norms. Rotations are drawn given white noise
    of each signal's `variance`, or fitted if that is 0. `offsets` (groups, rounds, slots) say where
    in `work.noise` each draw starts.
    """
    cross, change, slots = work.cross, work.change, offsets.shape[2]
    for g in range(len(residual)):
        for k in range(slots):
            gather(atoms, terms.atom[g, k], work.atoms[k])
            gather(powers, terms.atom[g, k], work.powers[k])
        for visit in range(offsets.shape[1] * slots):
            k = visit % slots
            atom, turn, old = work.atoms[k], terms.turn[g, k], load(terms.coefficient, g, k)
            window = _open(residual[g], terms.shift[g, k], work.window)
            multiply_transposed(atom, window, cross)
            for i in range(len(turn)):
                for c in range(len(turn)):
                    own = old * load(turn, i, c)
                    store(own, change, i, c)
                    store(load(cross, i, c) + own * load(work.powers, k, i, 0), cross, i, c)
            heat = load(variance, g) / (old + spread(1e-6))
            noise = work.noise[offsets[g, visit // slots, k] :]
            new = sweep(cross, turn, reflections, momentum, heat, noise)
            new = if_above(new, spread(NEGLIGIBLE), new, spread(0))
            store(new, terms.coefficient, g, k)
            for i in range(len(turn)):
                for c in range(len(turn)):
                    store(new * load(turn, i, c) - load(change, i, c), change, i, c)
            subtract_product(change, atom, window)
            _close(residual[g], terms.shift[g, k], window)


@kernel(_nrt=False)
def pull(
    residual: np.ndarray, terms: Terms, weights: np.ndarray, work: Work, out: np.ndarray
) -> None:
    """Add Σ weight·a·turn·residual over each atom's terms to `out` (atoms, channels, times)."""
    square, total = work.change, work.atoms[0]
    for g in range(len(residual)):
        for k in range(terms.atom.shape[1]):
            scale = load(weights, g) * load(terms.coefficient, g, k)
            for i in range(len(square)):
                for c in range(len(square)):
                    store(scale * load(terms.turn, g, k, i, c), square, c, i)
                for t in range(total.shape[1]):
                    store(spread(0), total, i, t)
            subtract_product(square, _open(residual[g], terms.shift[g, k], work.window), total)
            for lane in range(WIDTH):
                atom = np.uintp(terms.atom[g, k, lane])
                for c in range(total.shape[0]):
                    for t in range(total.shape[1]):
                        out[atom, c, t] -= total[c, t, lane]


@kernel(_nrt=False)
def rebase(terms: Terms, bases: np.ndarray, work: Work) -> None:
    """Multiply each turn on the left by its atom's matrix in `bases`."""
    for g in range(len(terms.turn)):
        for k in range(terms.turn.shape[1]):
            gather(bases, terms.atom[g, k], work.cross)
            for i in range(len(work.change)):
                for c in range(len(work.change)):
                    store(load(terms.turn, g, k, i, c), work.change, c, i)
            multiply_transposed(work.cross, work.change, terms.turn[g, k])
