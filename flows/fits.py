"""One fit of one dictionary, and the task that does a batch of them and caches the results."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np

from gdm.errors import InputError, RunError
from gdm.flows.study import Learn
from gdm.learning.registry import LEARNERS
from gdm.storage.cache import Entry, Record, write_records
from gdm.storage.keys import checksum, key_of
from gdm.storage.objects import Objects
from gdm.storage.runs import Failure

# Raise it when a fit would record other values for a reason that no other revision covers.
REVISION = 1
# Multiply-adds a second that a typical learner reaches, and its passes; they size batches only.
_RATE, _PASSES = 1e10, 20


@dataclass(frozen=True, eq=False)
class Recipe:
    """A learner and its parameters, as the plan resolves them."""

    algorithm: str
    parameters: dict[str, Any]

    @classmethod
    def resolve(cls, learn: Learn, n_atoms: int, sparsity: int, length: int | None) -> "Recipe":
        """Fill in what `learn` leaves open from the given defaults."""
        parameters = {
            "n_atoms": learn.n_atoms or n_atoms,
            "sparsity": learn.sparsity or sparsity,
            "atom_length": learn.atom_length or length,
        }
        return cls(learn.algorithm, parameters | (learn.model_extra or {}))

    @cached_property
    def key(self) -> str:
        revisions = (REVISION, LEARNERS[self.algorithm].revision)
        return key_of(revisions, self.algorithm, self.parameters)

    def atom_shape(self, n_channels: int, n_times: int) -> tuple[int, int, int]:
        return self.parameters["n_atoms"], n_channels, self.parameters["atom_length"] or n_times

    def learner(self, seed: int, **more: Any) -> Any:
        return LEARNERS[self.algorithm].load()(**self.parameters, random_state=seed, **more)

    def seconds(self, n_signals: int, n_channels: int, n_times: int) -> float:
        """Return a rough cost of one fit."""
        work = n_signals * n_channels * n_times * self.parameters["n_atoms"] * _PASSES
        return 0.003 + work * (10 if self.parameters["atom_length"] else 1) / _RATE


class Fit(NamedTuple):
    key: str
    id: str
    recipe: Recipe
    seed: int
    seconds: float
    label: str = ""
    halves: bool = False


class Facts(NamedTuple):
    """What the cache's index says of a record. A class without trials has no atoms.

    The index stores these by position, so add new ones at the end.
    """

    digest: str = ""
    n_atoms: int = 0
    rank: int = 0
    n_iter: int = 0
    n_trials: int = 0
    rotates: bool = False
    dropped: str = "{}"
    fingerprint: str = ""
    notes: tuple[str, ...] = ()
    absent: bytes | None = b""
    """The trials' `absent_directions`, in float32."""
    interpolated: tuple[int, ...] = ()

    @classmethod
    def of(cls, entry: Entry) -> "Facts":
        return cls(*entry.facts)

    @property
    def n_dropped(self) -> int:
        return sum(json.loads(self.dropped).values())


class Source(Protocol):
    """Signals that are loaded once for all the fits on them."""

    def load(self) -> Any: ...

    def learn(self, loaded: Any, fit: Fit) -> tuple[Record, Facts]: ...


Job = tuple[Source, Sequence[Fit]]


def seed_of(*identity: Any) -> int:
    """Return a seed that depends on who is fitted, and on nothing else."""
    return int.from_bytes(hashlib.sha256(json.dumps(identity).encode()).digest()[:4])


def describe_fit(learner: Any, n_trials: int) -> tuple[Record, Facts]:
    """Return what every fit records of its learner."""
    from gdm.frames import coherence
    from gdm.metrics.subspaces import atom_ranks

    atoms, usage = learner.atoms_.astype(np.float32), learner.usage_.astype(np.float32)
    atoms = atoms.reshape(len(atoms), -1, atoms.shape[-1])
    record = {
        "atoms": atoms,
        "usage": usage,
        "explained": float(learner.explained_),
        "converged": bool(learner.converged_),
        "coherence": coherence(atoms),
    }
    digest = checksum(repr(atoms.shape).encode() + atoms.tobytes() + usage.tobytes())
    rank = int(atom_ranks(atoms).min())
    return record, Facts(digest, len(atoms), rank, learner.n_iter_, n_trials, learner.rotates)


def learn_batch(objects: Objects, jobs: Sequence[Job]) -> list[Failure]:
    """Do the fits and cache them. One that fails is returned, and the others go on."""
    failures: list[Failure] = []
    write_records(objects, (item for job in jobs for item in _learn_job(job, failures)))
    return failures


def reason_for(error: Exception) -> str:
    """Return one line on why a recording or a fit failed. A broken store stops the whole run."""
    if isinstance(error, RunError):
        raise error
    return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"


def _learn_job(job: Job, failures: list[Failure]) -> Iterator[tuple[str, Record, Facts]]:
    source, fits = job
    try:
        loaded = source.load()
    except Exception as error:
        failures += [Failure(what=fit.id, reason=reason_for(error)) for fit in fits]
        return
    for fit in fits:
        try:
            record, facts = source.learn(loaded, fit)
        except Exception as error:
            failures.append(Failure(what=fit.id, reason=reason_for(error)))
        else:
            yield fit.key, record, facts
