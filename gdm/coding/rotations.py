"""nDRI-OMP: atoms that may turn, and move if they are shorter than the signals."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from gdm.arrays import Items
from gdm.coding.code import UNUSED, Code
from gdm.coding.coder import Patches, split_norms, stacked
from gdm.coding.lanes import WIDTH, from_lanes, to_lanes
from gdm.coding.rotated_pursuit import RotatedPursuit
from gdm.coding.shifts import ShiftCoder
from gdm.coding.spans import is_wide, narrowed, widened
from gdm.errors import InputError

# After the greedy picks, each term may be swapped and mirrored up to this many times.
REVISIONS = 2
MIRROR_ROUNDS = 4
# A signal is revised again only if that took this share off its error, and left more than `EXACT`.
NOTABLE = 0.02
EXACT = 1e-6
# Then come up to this many runs of refits, until one moves the residual by less than `SETTLED`.
FINAL_RUNS = 6
FINAL_ROUNDS = 4
SETTLED = 1e-4
# Signals are padded to the longest, and to a multiple of 16 in number. This is 4 GB of them.
MAX_VALUES = 2**30


class RotatedCoder(ShiftCoder):
    """Codes signals as sums of a·R·U, with a ≥ 0 and R orthogonal, or proper if not `reflections`.

    The search runs in float32, on signals scaled to unit norm.
    """

    def __init__(self, signals: Items, atom_length: int, reflections: bool = True) -> None:
        super().__init__(signals, atom_length)
        self.reflections = reflections
        self.shifted = self.longest > atom_length
        if max(len(signals), WIDTH) * self.atom_shape[0] * self.longest > MAX_VALUES:
            raise InputError(
                f"With rotations, {len(signals)} signals of up to {self.longest:,} samples exceed "
                f"the limit of {MAX_VALUES:,} values. Use fewer, or cut long ones into pieces."
            )
        units, norms = split_norms(stacked(signals))
        self.norms = norms.astype(np.float64)
        self.lanes, self.last_shift = to_lanes(units), to_lanes(self.lengths - atom_length)

    def pursuit(
        self, atoms: np.ndarray, sparsity: int, forbidden: np.ndarray | None = None
    ) -> RotatedPursuit:
        """Return a pursuit of all the signals that has yet to pick its terms."""
        signals = self.lanes, self.last_shift
        return RotatedPursuit(*signals, atoms, sparsity, self.reflections, forbidden)

    def encode(
        self, atoms: np.ndarray, sparsity: int, forbidden: np.ndarray | None = None
    ) -> tuple[Code, np.ndarray]:
        # Terms may leave their signal's span, as far as the others can cancel that.
        n_rows = self.longest + (sparsity - 1) * atoms.shape[2]
        if is_wide(self.atom_shape[0], n_rows):
            return self._encode_narrowed(atoms, sparsity, forbidden, n_rows)
        pursuit = self.pursuit(atoms, sparsity, forbidden)
        pursuit.grow()
        if sparsity > 1:
            _repeat(_revise, pursuit, len(self.lengths), REVISIONS)
        _repeat(_settle, pursuit, len(self.lengths), FINAL_RUNS)
        code, explained = self.read(pursuit)
        return replace(code, rotation=_orthogonal(code.rotation)), explained

    def read(self, pursuit: RotatedPursuit) -> tuple[Code, np.ndarray]:
        """Return a pursuit's code in the signals' units, and the energy that it explains."""
        count = len(self.lengths)
        atom, shift, size = (from_lanes(part, count) for part in pursuit.terms[:3])
        used = size > 0
        code = Code(
            np.where(used, atom, UNUSED).astype(np.int64),
            (used * shift).astype(np.int64),
            (used * size * self.norms[:, None]).astype(self.dtype),
            self.lengths,
            np.ascontiguousarray(pursuit.rotations(count), self.dtype),
        )
        return code, self.energy * (1 - from_lanes(pursuit.errors(), count).astype(np.float64))

    def similarity(self, atoms: np.ndarray) -> np.ndarray:
        """Only each atom's nearest other one is registered; the rest of its row is 0."""
        count, margin = len(atoms), atoms.shape[2] // 2 * self.shifted
        table = np.eye(count)
        if count > 1:
            padded = np.pad(atoms, [(0, 0), (0, 0), (margin, margin)])
            pursuit = RotatedCoder(padded, atoms.shape[2], self.reflections).pursuit(atoms, 1)
            pursuit.pick(0, to_lanes(np.arange(count)[:, None], np.int32))
            nearest, _, size = (from_lanes(part[:, 0], count) for part in pursuit.terms[:3])
            table[np.arange(count), nearest] = size
        return table

    def patches(self, atoms: np.ndarray, code: Code, chosen: np.ndarray) -> Patches:
        atom, coefficient = code.atom[chosen].reshape(-1, 1), code.coefficient[chosen]
        windows = self._windows(atoms, code, chosen, 0)
        return Patches(windows.reshape(atom.size, -1), atom, coefficient.reshape(-1, 1))

    def pull(self, code: Code, n_atoms: int, margin: int = 0) -> Callable[[np.ndarray], np.ndarray]:
        def total(atoms: np.ndarray) -> np.ndarray:
            windows = self._windows(atoms, code, np.arange(len(code.atom)), margin)
            shares = (code.atom[..., None] == np.arange(n_atoms)) * code.coefficient[..., None]
            return np.tensordot(shares, windows, ([0, 1], [0, 1]))

        return total

    def recentring(self, atoms: np.ndarray, code: Code) -> dict[int, np.ndarray]:
        return super().recentring(atoms, code) if self.shifted else {}

    def _encode_narrowed(
        self, atoms: np.ndarray, sparsity: int, forbidden: np.ndarray | None, n_rows: int
    ) -> tuple[Code, np.ndarray]:
        signal_axes, rows = narrowed(stacked(self.signals), n_rows)
        atom_axes, narrow_atoms = narrowed(atoms, n_rows)
        signals = [signal[:, :length] for signal, length in zip(rows, self.lengths, strict=True)]
        code, explained = RotatedCoder(signals, atoms.shape[2]).encode(
            narrow_atoms, sparsity, forbidden
        )
        assert code.rotation is not None
        axes = signal_axes[:, None], atom_axes[code.atom]
        return replace(code, rotation=widened(code.rotation, *axes, self.reflections)), explained

    def _windows(
        self, atoms: np.ndarray, code: Code, chosen: np.ndarray, margin: int
    ) -> np.ndarray:
        """Return (signals, terms, channels, times): the residual under each term, turned back."""
        assert code.rotation is not None
        residual = from_lanes(self.lanes, len(self.norms))[chosen] * self.norms[chosen, None, None]
        residual = np.pad(residual.astype(self.dtype), [(0, 0), (0, 0), (margin, margin)])
        view = np.lib.stride_tricks.sliding_window_view
        rows, shift, rotation = np.arange(len(chosen)), code.shift[chosen], code.rotation[chosen]
        terms = rotation @ (code.coefficient[chosen, :, None, None] * atoms[code.atom[chosen]])
        places = view(residual, atoms.shape[2], 2, writeable=True)
        for slot in range(shift.shape[1]):
            places[rows, :, shift[:, slot] + margin] -= terms[:, slot]
        return rotation.mT @ view(residual, atoms.shape[2] + 2 * margin, 2)[rows[:, None], :, shift]


def _repeat(
    move: Callable[[RotatedPursuit], np.ndarray], pursuit: RotatedPursuit, count: int, times: int
) -> None:
    """Make a move up to `times` times, each time for the signals that it says may gain more."""
    rest = np.flatnonzero(from_lanes(move(pursuit), count))
    if times > 1 and len(rest) == count:
        _repeat(move, pursuit, count, times - 1)
    elif times > 1 and len(rest):
        part = pursuit.only(rest)
        _repeat(move, part, len(rest), times - 1)
        pursuit.absorb(part, rest)


def _revise(pursuit: RotatedPursuit) -> np.ndarray:
    before = pursuit.errors()
    for slot in range(pursuit.n_terms):
        pursuit.swap(slot)
        pursuit.refit(2)
    for slot in range(pursuit.n_terms if pursuit.reflections else 0):
        pursuit.mirror(slot, MIRROR_ROUNDS)
    after = pursuit.errors()
    return (after < (1 - NOTABLE) * before) & (after > EXACT)


def _settle(pursuit: RotatedPursuit) -> np.ndarray:
    return pursuit.settle(FINAL_ROUNDS) > SETTLED**2


def _orthogonal(rotations: Any) -> np.ndarray:
    """Take out the drift of many float32 plane rotations, by one Newton–Schulz step."""
    return 1.5 * rotations - 0.5 * rotations @ (rotations.mT.copy() @ rotations)
