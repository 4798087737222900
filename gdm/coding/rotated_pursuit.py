"""nDRI-OMP's working state: the terms chosen for a batch of signals, and what they leave."""

import copy
import functools
from typing import Self

import numpy as np

from gdm.coding import rotated_terms
from gdm.coding.lanes import WIDTH, aligned_copy, from_lanes, to_lanes
from gdm.coding.rotated_terms import Terms, Work
from gdm.coding.screening import Screen

# Atoms registered for each pick. Twice as many change no code on the first paper's problem.
CANDIDATES = 3
MOMENTUM = 0.3
# Draws start at a random one of this many rows in a fixed table, which is quicker than new noise.
NOISE_OFFSETS = 1024


class RotatedPursuit:
    """Terms a·R·U for signals of unit norm, with the moves that improve them in place.

    `signals` (groups, channels, times, WIDTH) and `last_shift` (groups, WIDTH) are in lanes, and so
    is every other value that there is one of for each signal. The atoms have unit norm.
    """

    def __init__(
        self,
        signals: np.ndarray,
        last_shift: np.ndarray,
        atoms: np.ndarray,
        sparsity: int,
        reflections: bool,
        forbidden: np.ndarray | None = None,
    ) -> None:
        self.signals, self.last_shift, self.reflections = signals, last_shift, reflections
        self.forbidden = np.zeros(len(atoms), np.int64) if forbidden is None else forbidden
        self.terms = Terms.empty(len(signals), sparsity, atoms.shape[1])
        self.work = Work.empty(sparsity, atoms.shape[1], atoms.shape[2], _noise(atoms.shape[1]))
        self.residual = aligned_copy(signals)
        self.n_terms = 0
        self._adopt(atoms)

    def copy(self) -> Self:
        twin = copy.copy(self)
        twin.terms, twin.residual = (
            Terms(*map(aligned_copy, self.terms)),
            aligned_copy(self.residual),
        )
        return twin

    def only(self, chosen: np.ndarray) -> Self:
        """Return the pursuit of the signals at indices `chosen`, packed into fewer groups."""
        part, (group, lane) = copy.copy(self), np.divmod(chosen, WIDTH)
        arrays = self.signals, self.last_shift, *self._state()
        packed = [to_lanes(array[group, ..., lane], array.dtype) for array in arrays]
        part.signals, part.last_shift, part.residual, part.terms = *packed[:3], Terms(*packed[3:])
        return part

    def absorb(self, part: Self, chosen: np.ndarray) -> None:
        """Take over what has become of `only(chosen)`."""
        group, lane = np.divmod(chosen, WIDTH)
        for own, new in zip(self._state(), part._state(), strict=True):
            own[group, ..., lane] = from_lanes(new, len(chosen))

    def with_atoms(self, atoms: np.ndarray) -> Self:
        """Return the same terms on a dictionary that has moved."""
        moved = self.copy()
        moved._adopt(atoms)
        rotated_terms.rebase(moved.terms, moved.axes @ self.axes.mT, self.work)
        moved.residual = moved._subtract(aligned_copy(self.signals), moved.atoms)
        return moved

    def grow(self) -> None:
        """Fill the empty slots greedily, refitting all terms after each."""
        for slot in range(self.n_terms, self.terms.atom.shape[1]):
            self.pick(slot)
            self.n_terms += 1
            self.refit(2)

    def swap(self, slot: int) -> None:
        """Give one slot to another atom or shift, wherever that fits better."""
        self._place(slot, -1.0)
        self.pick(slot)

    def refit(self, rounds: int) -> None:
        """Register each term on what the others leave, `rounds` times."""
        self._refit(np.zeros_like(self.last_shift), self._no_offsets(rounds), self.reflections)

    def sample(self, rounds: int, variance: np.ndarray, rng: np.random.Generator) -> None:
        """Draw each rotation given the others and white noise of `variance`, `rounds` times."""
        offsets = rng.integers(NOISE_OFFSETS, size=(len(self.signals), rounds, self.n_terms))
        self._refit(variance, offsets, self.reflections)

    def mirror(self, slot: int, rounds: int) -> None:
        """Reflect one slot and let all terms adapt, wherever that ends with a better fit.

        Terms that have adapted to a wrong determinant hold it in place against any single move.
        """
        trial = self.copy()
        trial._place(slot, -1.0)
        trial.terms.turn[:, slot, -1] *= -1
        trial._place(slot, 1.0)
        trial._refit(np.zeros_like(self.last_shift), self._no_offsets(rounds), False)
        group, lane = np.nonzero(trial.errors() < self.errors())
        for own, new in zip(self._state(), trial._state(), strict=True):
            own[group, ..., lane] = new[group, ..., lane]

    def pick(self, slot: int, taken: np.ndarray | None = None) -> None:
        """Fill a slot that the residual lacks, from the atoms not `taken` (groups, any, WIDTH)."""
        if taken is None:  # An atom may recur in a signal only if it can stand somewhere else.
            shifted = self.signals.shape[2] > self.atoms.shape[2]
            others = [k for k in range(self.n_terms) if k != slot and not shifted]
            taken = np.ascontiguousarray(self.terms.atom[:, others])
        count = min(CANDIDATES, len(self.atoms) - taken.shape[1])
        shortlist = self.screen.shortlist(self.residual, self.last_shift, taken, count)
        rotated_terms.choose(
            self.residual, self.atoms, self.terms, slot, *shortlist, self.reflections, self.work
        )
        self._place(slot, 1.0)

    def settle(self, rounds: int) -> np.ndarray:
        """Refit, and return the squared distance that each residual moved."""
        before = self.residual.copy()
        self.refit(rounds)
        return _energy(np.subtract(before, self.residual, out=before))

    def errors(self) -> np.ndarray:
        """Return the squared norm of each residual."""
        return _energy(self.residual)

    def rotations(self, count: int) -> np.ndarray:
        """Return (count, sparsity, channels, channels): each term's R, for the atoms as given."""
        terms = self.terms._replace(turn=self.terms.turn.copy())
        rotated_terms.rebase(terms, np.ascontiguousarray(self.axes.mT), self.work)
        return from_lanes(terms.turn.swapaxes(2, 3), count)

    def descent(self, weights: np.ndarray) -> np.ndarray:
        """Return a change of the atoms that lowers Σ weight × error at fixed terms.

        Its direction is Σ w·a·Rᵀ·residual / Σ w·a² for each atom, and its length is the best one.
        """
        slope = np.zeros_like(self.atoms)
        rotated_terms.pull(self.residual, self.terms, weights, self.work, slope)
        squares = weights[:, None] * self.terms.coefficient**2
        mass = np.bincount(self.terms.atom.ravel(), squares.ravel(), len(slope))
        step = slope / np.maximum(mass, 1e-12).astype(np.float32)[:, None, None]
        curvature = np.vdot(weights, _energy(self._subtract(np.zeros_like(self.signals), step)))
        length = min(np.vdot(step, slope) / curvature, 1.5) if curvature > 0 else 0.0
        return length * (self.axes.mT @ step)

    def _state(self) -> tuple[np.ndarray, ...]:
        return self.residual, *self.terms

    def _adopt(self, atoms: np.ndarray) -> None:
        """Turn each atom, by a proper rotation, to orthogonal rows with the strongest first."""
        powers, axes = np.linalg.eigh(atoms.astype(np.float64) @ atoms.mT)
        self.axes = np.ascontiguousarray(axes[:, :, ::-1].mT, np.float32)
        self.axes[:, -1] *= np.sign(np.linalg.det(self.axes))[:, None]
        self.atoms = np.ascontiguousarray(self.axes @ atoms, np.float32)
        self.powers = np.ascontiguousarray(powers[:, ::-1, None], np.float32)
        self.screen = Screen(self.atoms, self.forbidden)

    def _subtract(self, target: np.ndarray, atoms: np.ndarray) -> np.ndarray:
        for slot in range(self.n_terms):
            rotated_terms.place(target, atoms, self.terms, slot, 1.0, self.work)
        return target

    def _place(self, slot: int, sign: float) -> None:
        rotated_terms.place(self.residual, self.atoms, self.terms, slot, sign, self.work)

    def _refit(self, variance: np.ndarray, offsets: np.ndarray, reflections: bool) -> None:
        momentum = MOMENTUM if self.n_terms > 1 else 0.0
        dictionary, rules = (self.atoms, self.powers), (variance, offsets, reflections, momentum)
        rotated_terms.refit(self.residual, *dictionary, self.terms, *rules, self.work)

    def _no_offsets(self, rounds: int) -> np.ndarray:
        return np.zeros((len(self.signals), rounds, self.n_terms), np.int64)


def _energy(signals: np.ndarray) -> np.ndarray:
    return np.einsum("gctl,gctl->gl", signals, signals)


@functools.cache
def _noise(n_channels: int) -> np.ndarray:
    shape = (NOISE_OFFSETS + n_channels**2, WIDTH)
    return np.random.default_rng(0).standard_normal(shape, np.float32)
