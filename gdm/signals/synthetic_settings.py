"""The [synthetic] section of a study file."""

import math
from typing import Literal, Self

from pydantic import Field, model_validator

from gdm.settings import Section

# 8 GB of float64: the signals of one repeat are held by one worker.
MAX_VALUES = 1_000_000_000


class Synthetic(Section):
    """Signals made from a known dictionary. The defaults are the first paper's problem."""

    n_atoms: int = Field(135, ge=1)
    """Atoms in the true dictionary."""

    n_channels: int = Field(10, ge=1)
    """Channels of each atom and signal."""

    n_times: int = Field(20, ge=1)
    """Samples in each atom."""

    n_signals: int = Field(2000, ge=1)
    """Training signals in each repeat."""

    sparsity: int = Field(3, ge=1)
    """Distinct atoms summed in each signal."""

    dictionary: Literal["uniform", "gaussian"] = "uniform"
    """How atoms are made. `uniform` draws entries from [−1, 1] and `gaussian` from a standard
    normal. Each atom is then scaled to unit Frobenius norm."""

    coefficients: Literal["uniform", "gaussian", "positive", "signs"] = "uniform"
    """How coefficients are drawn: `uniform` on [−1, 1], standard `gaussian`, `positive` (uniform
    on [0, 1]) or `signs` (±1)."""

    rotated: bool = False
    """Turn the channels of each atom by a new, uniformly random rotation each time it is used."""

    reflections: bool = True
    """Whether those rotations include reflections. False keeps the determinant at +1."""

    max_shift: int = Field(0, ge=0)
    """Signals are this many samples longer than atoms, and each atom starts anywhere it fits."""

    snr_db: float = Field(math.inf, gt=-math.inf)
    """Ratio of each signal's energy to that of its white Gaussian noise. `inf` adds none."""

    repeats: int = Field(1, ge=1)
    """Independent draws of the dictionary and signals."""

    @property
    def signal_length(self) -> int:
        """Samples in each signal."""
        return self.n_times + self.max_shift

    @model_validator(mode="after")
    def _check_sizes(self) -> Self:
        if self.sparsity > self.n_atoms:
            raise ValueError(f"sparsity is {self.sparsity}, but n_atoms is only {self.n_atoms}")
        values = max(self.n_signals, self.n_atoms) * self.n_channels * self.signal_length
        if values > MAX_VALUES:
            raise ValueError(
                f"one repeat would hold {values:,} values; the limit is {MAX_VALUES:,}"
            )
        return self
