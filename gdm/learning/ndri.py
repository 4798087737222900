"""The rotation-invariant dictionary learning algorithm, nDRI-DLA."""

from dataclasses import KW_ONLY, dataclass, field
from functools import partial
from typing import ClassVar

import numpy as np

from gdm.arrays import Items
from gdm.coding.coder import Coder, unit_atoms
from gdm.coding.rotations import RotatedCoder
from gdm.coding.spans import is_wide, narrowed
from gdm.learning.base import Callback, Learner
from gdm.learning.checks import check_flag
from gdm.learning.gram_start import gram_atoms
from gdm.learning.rotation_chain import Chain, term_stages
from gdm.learning.state import Fit, Progress

# A pass is judged by its draws after this many refits, which take most of the chance out of them.
QUENCH_ROUNDS = 2
# Learning goes on while the median atom's squared step is above this share of `tol`.
RESTLESS = 0.06
# Passes with each number of terms before the last, as far as half of `max_iter` allows.
STAGE_PASSES = 15


@dataclass(eq=False)
class _ChainFit(Fit):
    chain: Chain = field(kw_only=True)


@dataclass(eq=False, repr=False)
class NDRIDLA(Learner):
    """Learn multichannel atoms that may be rotated anew each time they occur, by nDRI-OMP.

    The model is Yᵢ = Σⱼ aᵢⱼ Rᵢⱼ U_k(i,j)(t − τᵢⱼ) + noise, with unit atoms U, `sparsity` terms a
    signal, aᵢⱼ ≥ 0, and orthogonal (n_channels, n_channels) matrices Rᵢⱼ, which `encode` returns as
    `rotation`. Atoms are found only up to a rotation. Each pass revises the code, then moves each
    atom along Σ w · a · Rᵀ · residual, where a signal's weight w falls with its relative error.

    `history_` follows a working code, which has fewer terms than `sparsity` in early passes, and
    throughout if that many rotations could fit anything. After `fit`, its last value, `explained_`
    and `usage_` come from `encode`. Parameters and attributes are those of `Learner`, and:

    Args:
        reflections: Let rotations mirror atoms. False keeps every determinant at +1.
        gram_start: Without shifts or `init`, start from a dictionary of the matrices YᵀY, which
            rotations leave unchanged. False starts from signals.
        sample_rotations: While learning, draw rotations from their posterior. False fits them by
            least squares, as the first paper does, which biases the atoms if there is noise.
    """

    _: KW_ONLY
    tol: float = 5e-3
    reflections: bool = True
    gram_start: bool = True
    sample_rotations: bool = True

    rotates: ClassVar[bool] = True

    def _check_parameters(self) -> None:
        super()._check_parameters()
        for name in ("reflections", "gram_start", "sample_rotations"):
            check_flag(name, getattr(self, name))

    def _coder(self, signals: Items, atom_length: int) -> Coder:
        return RotatedCoder(signals, atom_length, self.reflections)

    def _start(self, coder: Coder, progress: Progress) -> np.ndarray:
        atoms, signals = super()._start(coder, progress), coder.signals
        shifted = isinstance(signals, list) or signals.shape[2] > atoms.shape[2]
        if self.init is not None or not self.gram_start or shifted:
            return atoms
        found = gram_atoms(
            np.asarray(signals), len(atoms), progress.sparsity, self.escape, progress.rng
        )
        return unit_atoms(found.astype(atoms.dtype), atoms)

    def _learn(self, coder: Coder, progress: Progress, callback: Callback) -> tuple[Fit, bool]:
        atoms, (n_channels, length) = self._start(coder, progress), coder.atom_shape
        n_rows = int(coder.lengths.max()) + (progress.sparsity - 1) * length
        if isinstance(coder.signals, list) or not is_wide(n_channels, n_rows):
            fit, converged = self._iterate(coder, atoms, progress, callback, self.escape)
            return self._recoded(coder, fit.atoms, progress), converged
        # Each signal may be turned freely, so it can be turned into a few of its channels.
        narrow = RotatedCoder(narrowed(coder.signals, n_rows)[1], length, reflections=True)
        axes, atoms = narrowed(atoms, n_rows)
        widened = partial(np.matmul, axes[:, :, :n_rows])
        report = callback and (lambda atoms: callback(widened(atoms)))
        fit, converged = self._iterate(narrow, atoms, progress, report, self.escape)
        return self._recoded(coder, widened(fit.atoms), progress), converged

    def _encode(self, coder: Coder, atoms: np.ndarray, progress: Progress) -> Fit:
        assert isinstance(coder, RotatedCoder)
        n_terms, chain = self._stages_left(coder, progress)[0], progress.memory.get("chain")
        if chain is not None and chain.pursuit.n_terms == n_terms:
            chain = chain.recoded(atoms, progress.rng)
        else:
            chain = Chain.start(coder, atoms, n_terms, self.sample_rotations, progress.rng)
        quenched = chain.pursuit.copy()
        quenched.refit(QUENCH_ROUNDS)
        return _ChainFit(coder, atoms, *coder.read(quenched), chain=chain)

    def _update(self, fit: Fit, progress: Progress) -> np.ndarray:
        assert isinstance(fit, _ChainFit)
        chain = progress.memory["chain"] = fit.chain.stepped()
        steps = np.square(chain.atoms - fit.atoms).sum(axis=(1, 2))
        restless = bool(np.median(steps) > RESTLESS * self.tol)
        progress.hold = restless or len(self._stages_left(chain.coder, progress)) > 1
        return chain.atoms

    def _stages_left(self, coder: RotatedCoder, progress: Progress) -> list[int]:
        """Return the numbers of terms from this pass on. Given atoms skip to the last."""
        stages = term_stages(coder, progress.sparsity)
        passes = min(STAGE_PASSES, self.max_iter // (2 * len(stages)))
        if self.init is not None or not passes:
            return stages[-1:]
        return stages[min(len(progress.history) // passes, len(stages) - 1) :]
