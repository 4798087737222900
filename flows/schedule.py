"""Serving a study as a Prefect deployment on a cron schedule."""

import hashlib
import os
import zoneinfo
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import platformdirs
import tzlocal

from gdm import locations
from gdm.errors import InputError, RunError
from gdm.flows.prefect_server import OwnServer, check_server, configured_url, new_password
from gdm.flows.sweep import load_sweep

if TYPE_CHECKING:
    from prefect.schedules import Schedule

SERVER_PID = "GDM_SCHEDULE_PID"


def serve(
    study: Path,
    cron: str,
    *,
    timezone: str | None = None,
    store: str | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    say: Callable[[str], None] = print,
) -> None:
    """Run a study at each time of a cron expression, until interrupted.

    Each run reads the study file and looks for recordings afresh. A time that comes while a run
    is still going is skipped. Raises InputError at once for a mistake in the study or schedule.
    """
    study = study.expanduser().absolute()
    store = store and locations.resolve(store, ".")
    sweep = load_sweep(study, **({"store": store} if store else {}))
    sweep.study.cluster.override(cluster, workers)
    # Two studies with one file name, or one study with two stores, are two deployments.
    digest = hashlib.sha256(f"{study}\n{sweep.study.store}".encode()).hexdigest()[:6]
    name = "".join(c if c.isalnum() else "-" for c in sweep.name) + f"-{digest}"

    # The runs inherit both. Prefect's log still goes to its UI.
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    os.environ[SERVER_PID] = str(os.getpid())
    url = configured_url()
    schedule = _schedule(cron, timezone)
    with _server(url, name) as where:
        say(f'Serving {study.name} as "{name}" at "{cron}" ({schedule.timezone}). Ctrl-C stops.')
        say(where)
        parameters = {"study": str(study), "store": store, "workers": workers, "cluster": cluster}
        _serve(name, schedule, parameters)


def _schedule(cron: str, timezone: str | None) -> "Schedule":
    from prefect.schedules import Cron

    zones = {zone.lower(): zone for zone in zoneinfo.available_timezones()}
    if timezone and timezone.lower() not in zones:
        raise InputError(f"--timezone: {timezone!r} is unknown. Give a name such as Europe/Paris.")
    zone = zones.get((timezone or tzlocal.get_localzone_name() or "").lower(), "UTC")
    try:
        return Cron(cron, timezone=zone)
    except ValueError:
        raise InputError(
            f"--cron: {cron!r} is not a cron expression. Give minute, hour, day, month and "
            'weekday in quotes: "0 2 * * *" is every night at two.'
        ) from None


@contextmanager
def _server(url: str | None, name: str) -> Iterator[str]:
    """Use the user's server or start one, and yield a line that says where runs can be seen."""
    if url:
        check_server()
        yield "Runs appear on your Prefect server."
        return
    history = platformdirs.user_state_path("gdm") / "schedules" / name
    password = history / "password"
    try:
        history.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not password.exists():
            password.touch(mode=0o600)
            password.write_text(new_password())
    except OSError as error:
        raise InputError(
            f"Cannot keep the schedule's history in {history}: {error.strerror}. "
            "Set XDG_STATE_HOME to a folder of yours, or PREFECT_API_URL to a Prefect server."
        ) from None
    with closing(OwnServer(history, password.read_text())) as server, server.in_use() as address:
        yield f"Prefect's UI is at {address}, and its password in {password}"


def _serve(name: str, schedule: "Schedule", parameters: dict) -> None:
    import httpx
    from prefect.client.schemas.objects import ConcurrencyLimitConfig, ConcurrencyLimitStrategy
    from prefect.types.entrypoint import EntrypointType

    from gdm.flows.scheduled import scheduled_study

    # Held by the server, so it also covers two machines that serve the same deployment.
    one_at_a_time = ConcurrencyLimitConfig(
        limit=1, collision_strategy=ConcurrencyLimitStrategy.CANCEL_NEW
    )
    try:
        scheduled_study.serve(
            name=name,
            schedule=schedule,
            parameters=parameters,
            global_limit=one_at_a_time,
            print_starting_message=False,
            entrypoint_type=EntrypointType.MODULE_PATH,
        )
    except* (httpx.HTTPError, RuntimeError) as group:
        reason = group.exceptions[0]
        raise RunError(f"The Prefect server refused or stopped answering: {reason}") from None
