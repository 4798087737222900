"""The [cluster] section of a study file."""

from typing import Annotated, Any, Self

from pydantic import ByteSize, Field, ValidationError, field_validator, model_validator

from gdm.errors import InputError
from gdm.flows.clusters.kinds import KINDS
from gdm.messages import did_you_mean
from gdm.settings import Location, Section

# These go into a job script's header, where there is no quoting and a line break starts a command.
Word = Annotated[str, Field(pattern=r"^[\w.,:@+=/-]+$")]
Line = Annotated[str, Field(pattern=r"^[^\r\n]+$")]
Count = Annotated[int, Field(ge=1)]

REMOTE_WORKERS = 8
REMOTE_MEMORY = 4 * 10**9


class Cluster(Section):
    """Where a study runs. No setting here changes a result."""

    kind: str = "local"
    """`local`, `scheduler` (implied by `address`), `slurm`, `pbs`, `sge`, `lsf` or `kubernetes`."""
    workers: Count | None = None
    """Most single-threaded workers. Default: one a core here, or 8 on a queue or Kubernetes."""
    memory: Annotated[ByteSize, Field(ge=10**8)] | None = None
    """Memory of each worker, such as "4GB". Default: a share of this machine's, or else 4 GB."""
    wait_seconds: Annotated[float, Field(gt=0)] | None = None
    """How long a run waits while it has no worker. Default: 600, or a day in a job queue."""

    address: str | None = None
    """A running Dask scheduler, such as "tls://head:8786"."""
    tls_ca_file: Location | None = None
    """The authority's certificate for that scheduler. Default: as in Dask's configuration."""
    tls_cert: Location | None = None
    """The certificate that this client shows it."""
    tls_key: Location | None = None
    """That certificate's key, if it is in a file of its own."""

    workers_per_job: Count = 1
    """Workers, and so cores, in each job of a queue."""
    queue: Word | None = None
    """The queue, or Slurm partition."""
    account: Word | None = None
    """The account or project that jobs are charged to."""
    walltime: Annotated[str, Field(pattern=r"^\d+:[0-5]\d:[0-5]\d$")] = "01:00:00"
    """Time limit of a job, as hours:minutes:seconds. A job that reaches it is replaced."""
    directives: tuple[Line, ...] = ()
    """More options for the job's header, such as "--qos=long"."""
    prologue: tuple[str, ...] = ()
    """Shell commands that each job runs first, such as "module load python"."""
    interface: Word | None = None
    """The network interface, such as "ib0", on which jobs and the driver reach each other."""
    shared_folder: Location | None = None
    """A folder that all nodes see, for the run's keys and job logs. Default: the home folder."""

    image: str | None = None
    """The container image, with this version of gdm, that Kubernetes runs."""
    namespace: str | None = None
    """The Kubernetes namespace. Default: the current one."""
    secret: str | None = None
    """A Kubernetes Secret whose keys become the workers' environment, for storage credentials."""

    @model_validator(mode="before")
    @classmethod
    def _address_implies_scheduler(cls, table: Any) -> Any:
        if isinstance(table, dict) and table.get("address"):
            return {"kind": "scheduler", **table}
        return table

    @field_validator("kind")
    @classmethod
    def _known_kind(cls, text: str) -> str:
        kind = text.strip().lower()
        if kind not in KINDS:
            hint = did_you_mean(kind, KINDS)
            raise ValueError(f"{text!r} is no kind of cluster. {hint}Kinds: {', '.join(KINDS)}.")
        return kind

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.kind == "scheduler" and not self.address:
            raise ValueError('a scheduler needs an `address`, such as "tls://head:8786".')
        if self.kind != "scheduler" and self.address:
            raise ValueError(f"`address` names a running scheduler, but `kind` is {self.kind!r}.")
        if self.kind == "kubernetes" and not self.image:
            raise ValueError("Kubernetes needs the `image` that its workers run.")
        return self

    def override(self, cluster: str | None, workers: int | None) -> "Cluster":
        """Apply `--cluster` (a kind or a scheduler's address) and `--workers`."""
        table = self.model_dump(exclude_unset=True)
        if cluster is not None:
            if ":" in cluster:
                table |= {"kind": "scheduler", "address": cluster}
            elif cluster.lower() != self.kind:
                # Numbers meant for a large cluster would swamp this machine.
                is_local = cluster.lower() == "local"
                table = {} if is_local else table | {"kind": cluster, "address": None}
        if workers is not None:
            table["workers"] = workers
        try:
            return Cluster.model_validate(table)
        except ValidationError as error:
            first = error.errors()[0]
            option = "--workers" if first["loc"] == ("workers",) else "--cluster"
            raise InputError(f"{option}: {first['msg'].removeprefix('Value error, ')}") from None

    @property
    def max_workers(self) -> int:
        """The number of workers to plan for."""
        if self.workers is None and self.kind == "local":
            from dask.system import CPU_COUNT  # Respects affinity and container limits.

            return CPU_COUNT
        return self.workers or REMOTE_WORKERS

    @property
    def worker_memory(self) -> int | None:
        """Bytes of memory for each worker, or None where the workers are not ours to start."""
        if self.memory is not None:
            return int(self.memory)
        if self.kind == "local":
            from distributed.system import MEMORY_LIMIT

            return MEMORY_LIMIT // self.max_workers
        return None if self.kind == "scheduler" else REMOTE_MEMORY
