"""Online dictionary learning."""

from dataclasses import KW_ONLY, dataclass
from typing import ClassVar

import numpy as np

from gdm.coding.code import Code
from gdm.coding.encode import check_count
from gdm.coding.pursuit import PlainCoder
from gdm.coding.vectors import copy, subtract_rows
from gdm.compiled import FAST_MATH, kernel
from gdm.learning.base import Learner
from gdm.learning.sphere import normalise_into
from gdm.learning.state import Fit, Progress

# Batch t keeps (1 − 1/t) to this power of the statistics before it, which saw worse atoms.
FORGETTING = 2
TERMS_PER_ATOM, LEAST_BATCH = 8, 256
# After a pass that gains less than this share, small batches would add more noise than progress.
SLOW_GAIN = 0.01


@dataclass(eq=False, repr=False)
class OnlineDL(Learner):
    """Learn atoms from one small batch of signals after another (Mairal, Bach, Ponce and Sapiro).

    Each batch is coded by OMP and added to the fading statistics A = CᵀC and B = CᵀY. One sweep of
    block coordinate descent on them then updates the atoms. `partial_fit` takes signals as they
    arrive. Parameters and attributes are those of `Learner`, without shifts, and:

    Args:
        batch_size: Signals in a batch. None gives each atom about 8 terms, from at least 256,
            and takes all signals as one batch once a pass gains less than 1%.
    """

    _: KW_ONLY
    batch_size: int | None = None

    shifts: ClassVar[bool] = False

    def _update(self, fit: Fit, progress: Progress) -> np.ndarray:
        assert isinstance(fit.coder, PlainCoder)
        atoms, signals = fit.atoms.copy(), np.asarray(fit.coder.signals)
        rows = atoms.reshape(len(atoms), -1)
        batches = self._batches(fit, progress)
        # The loop has just coded every signal, which stands for all batches before this pass.
        products, sums = fit.coder.statistics(fit.code, len(atoms))
        _descend_by_blocks(rows, products, sums)
        for count, batch in enumerate(batches, 2):
            coder = PlainCoder(signals[batch])
            new = coder.statistics(self._encode_batch(coder, atoms, batch, progress), len(atoms))
            kept = (1 - 1 / count) ** FORGETTING if count > 2 else 1 / len(batches)
            for total, part in zip((products, sums), new, strict=True):
                total *= kept
                total += part
            _descend_by_blocks(rows, products, sums)
        return atoms

    def _batches(self, fit: Fit, progress: Progress) -> list[np.ndarray]:
        count, last = len(fit.code.atom), progress.memory.get("objective", np.inf)
        progress.memory["objective"] = fit.objective
        if self.batch_size is None and fit.objective > (1 - SLOW_GAIN) * last:
            return []
        size = max(TERMS_PER_ATOM * len(fit.atoms) // progress.sparsity, LEAST_BATCH)
        n_batches = -(-count // (self.batch_size or size))
        return np.array_split(progress.rng.permutation(count), n_batches)

    def _encode_batch(
        self, coder: PlainCoder, atoms: np.ndarray, batch: np.ndarray, progress: Progress
    ) -> Code:
        """Code the training signals at indices `batch`, which `coder` holds."""
        return coder.encode(atoms, progress.sparsity)[0]

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if self.batch_size is not None:
            check_count("batch_size", self.batch_size)


@kernel(fastmath=FAST_MATH)
def _descend_by_blocks(atoms: np.ndarray, products: np.ndarray, sums: np.ndarray) -> None:
    """Give each atom in turn the best unit direction for the others as they stand."""
    direction = np.empty(atoms.shape[1], atoms.dtype)
    partners, weights = np.empty(len(atoms), np.int64), np.empty(len(atoms))
    for k in range(len(atoms)):
        count = np.int64(0)
        for other in range(len(atoms)):
            partners[count], weights[count] = other, products[k, other]
            count += (other != k) & (products[k, other] != 0)
        copy(direction, sums[k])
        subtract_rows(direction, atoms, partners, weights, count)
        normalise_into(atoms[k], direction)
