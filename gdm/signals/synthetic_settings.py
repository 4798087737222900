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

    dictionary: Literal["uniform", "gaussian", "dirac_hadamard", "skewed_basis"] = "uniform"
    """How atoms are made. `uniform` draws entries from [−1, 1] and `gaussian` from a standard
    normal. `dirac_hadamard` is the standard basis followed by Hadamard vectors (96 atoms in 64
    dimensions take half of them), and `skewed_basis` a basis of a given `condition`. Each atom is
    then scaled to unit Frobenius norm."""

    condition: float = Field(1.0, ge=1, lt=math.inf)
    """The condition number of a `skewed_basis`."""

    coefficients: Literal["uniform", "gaussian", "positive", "signs", "geometric", "dominant"] = (
        "uniform"
    )
    """How coefficients are drawn: `uniform` on [−1, 1], standard `gaussian`, `positive` (uniform
    on [0, 1]) or `signs` (±1). The second paper's have unit norm and random signs: `geometric`
    ones fall by a ratio q from each to the next, and `dominant` ones have one of size q while the
    others share the rest equally."""

    spread: float = Field(0.1, ge=0, le=1)
    """That q is drawn for each signal from [1 − spread, 1]. The second paper calls it b."""

    rotated: bool = False
    """Turn the channels of each atom by a new, uniformly random rotation each time it is used."""

    reflections: bool = True
    """Whether those rotations include reflections. False keeps the determinant at +1."""

    max_shift: int = Field(0, ge=0)
    """Signals are this many samples longer than atoms, and each atom starts anywhere it fits."""

    snr_db: float = Field(math.inf, gt=-math.inf)
    """Ratio of each signal's energy to that of its white Gaussian noise. `inf` adds none."""

    noise_level: float = Field(0.0, ge=0, lt=math.inf)
    """The second paper's noise (eq. 4): each signal becomes (y + r) / √(1 + ‖r‖²), where r is
    Gaussian with this standard deviation in each sample."""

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

    @model_validator(mode="after")
    def _check_dictionary(self) -> Self:
        dim = self.n_channels * self.n_times
        sizes = f"not {self.n_atoms} atoms in n_channels × n_times = {dim} dimensions"
        if self.dictionary == "skewed_basis" and self.n_atoms != dim:
            raise ValueError(f"a skewed_basis has as many atoms as dimensions, {sizes}")
        if self.dictionary == "dirac_hadamard" and (
            dim.bit_count() > 1 or not dim <= self.n_atoms <= 2 * dim
        ):
            raise ValueError(
                "dirac_hadamard needs a power of two as its dimension, and from one to two times "
                f"as many atoms, {sizes}"
            )
        return self
