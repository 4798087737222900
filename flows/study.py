"""The study file's settings."""

import inspect
from typing import Annotated, Any, Literal, Self

from pydantic import (
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveInt,
    field_validator,
    model_validator,
)

from gdm.analysis.settings import Analysis
from gdm.flows.clusters.settings import Cluster
from gdm.flows.mistakes import suggestion
from gdm.learning.registry import LEARNERS
from gdm.metrics.grounds import GROUNDS
from gdm.metrics.names import look_up
from gdm.metrics.sets import METRICS
from gdm.settings import Location, Section
from gdm.signals.settings import Preprocess, Recordings
from gdm.signals.synthetic_settings import Synthetic

Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class Learn(Section):
    """How dictionaries are learned. Any other parameter of the chosen learner may be set too."""

    model_config = ConfigDict(extra="allow")

    algorithm: str = "mdla"
    """The learner: mdla, ndri, itkm, itkrm, ksvd, mod, online, l1, erspud, incoherent or
    multicomponent."""
    n_atoms: Annotated[int, Field(gt=0, le=100_000)] | None = None
    """Atoms in each dictionary. Default: 5, or as many as a synthetic study plants."""
    sparsity: Annotated[int, Field(gt=0, le=10_000)] | None = None
    """Atoms that code one signal. Default: 1, or as many as a synthetic study mixes."""
    atom_seconds: Positive | None = None
    """Length of an atom, which may then shift within a trial. Default: the whole trial."""
    atom_length: PositiveInt | None = None
    """The same in samples, for signals that have no sampling rate."""
    start: Literal["data", "truth"] = "data"
    """A synthetic study may start from the true atoms, to measure local recovery."""
    curves: bool = True
    """Whether a synthetic study scores every pass, or only the last."""

    @field_validator("algorithm")
    @classmethod
    def _known_algorithm(cls, name: str) -> str:
        return _known(name, LEARNERS, "algorithm")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.atom_seconds and self.atom_length:
            raise ValueError("set atom_seconds or atom_length, not both")
        if self.model_extra:
            accepted = set(inspect.signature(LEARNERS[self.algorithm].load()).parameters)
            known = (accepted - {"init", "random_state"}) | set(type(self).model_fields)
            for key in sorted(self.model_extra.keys() - known):
                raise ValueError(
                    f"learn.{key} is not a setting of {self.algorithm}. {suggestion(key, known)}"
                )
        return self


class Compare(Section):
    """How dictionaries are compared."""

    grounds: tuple[str, ...] = ("chordal", "spatial", "frequency")
    """Distances between atoms. An empty list skips the comparison."""
    metrics: Annotated[tuple[str, ...], Field(min_length=1)] = ("wasserstein",)
    """Distances between sets of atoms: wasserstein, hausdorff."""
    p: Annotated[float, Field(gt=0)] = 1.0
    """The order of the Wasserstein distance; `inf` is allowed."""
    rank: PositiveInt | Literal["auto", "full"] = "auto"
    """Leading directions of each atom that are compared. "auto" is the lowest rank in the cohort,
    and at most bandwidth x atom duration. "full" keeps every direction, as the paper does, and
    every channel, even one that some recordings interpolate."""
    weights: Literal["uniform", "usage"] = "uniform"
    """The mass that Wasserstein gives each atom."""

    @field_validator("grounds")
    @classmethod
    def _known_grounds(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(_known(name, GROUNDS, "ground") for name in names))

    @field_validator("metrics")
    @classmethod
    def _known_metrics(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(_known(name, METRICS, "metric") for name in names))


class Study(Section):
    """The top level of a study file. It needs [recordings] or [synthetic]."""

    store: Location = Field("results", validate_default=True)
    """Where results go: a folder, or a URL such as s3://bucket/prefix."""
    seed: NonNegativeInt = 0
    """With each dictionary's identity, this decides every random choice."""
    recordings: Recordings | None = None
    synthetic: Synthetic | None = None
    preprocess: Preprocess = Field(default_factory=Preprocess)
    learn: Learn = Field(default_factory=Learn)
    compare: Compare = Field(default_factory=Compare)
    analysis: Analysis = Field(default_factory=Analysis)
    cluster: Cluster = Field(default_factory=Cluster)
    sweep: dict[str, Any] = Field(default_factory=dict)
    """Lists of values by setting, as in `"learn.sparsity" = [1, 4, 8]`. Every combination is one
    variant, except those that match a table in the list `skip`."""

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.recordings is None) == (self.synthetic is None):
            raise ValueError("a study needs either [recordings] or [synthetic]")
        if self.synthetic and self.preprocess != Preprocess():
            raise ValueError("[preprocess] applies to recordings, not to [synthetic] signals")
        if self.synthetic and self.learn.atom_seconds:
            raise ValueError("learn.atom_seconds needs a sampling rate; set learn.atom_length")
        if self.recordings and self.learn.start == "truth":
            raise ValueError('learn.start = "truth" needs [synthetic] signals')
        return self


def _known(name: str, known: Any, what: str) -> str:
    look_up(known, name, what)
    return name
