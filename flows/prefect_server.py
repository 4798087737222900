"""The Prefect server that a run reports to: the user's own, or a temporary one on loopback."""

import logging
import os
import secrets
import signal
import threading
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from functools import cache
from pathlib import Path

from gdm.errors import RunError
from gdm.flows.companion import Companion
from gdm.flows.quiet import silenced

TELEMETRY_OFF = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS": "false",
}
SECONDS_TO_DRAIN = 10


@contextmanager
def prefect_server() -> Iterator[Callable[[], None]]:
    """Start a temporary server in the background, unless the user has configured one.

    Yields a function that imports Prefect, waits for the server and points Prefect at it. Call it
    in this thread, before importing a module that imports Prefect. It raises RunError if the
    server does not answer.
    """
    with ExitStack() as stack:
        temporary = None
        if not os.environ.get("PREFECT_API_URL"):
            temporary = stack.enter_context(closing(OwnServer()))

        @cache
        def wait_until_ready() -> None:
            # Only Prefect can tell whether a profile or prefect.toml names a server.
            url = configured_url()
            stack.enter_context(silenced(_console_handlers()))
            if temporary and not url:
                stack.enter_context(temporary.in_use())
            else:
                if temporary:
                    temporary.close()
                check_server()

        yield wait_until_ready


def configured_url() -> str | None:
    """Import Prefect with telemetry off, and return the address of the user's server, if any."""
    for name, value in TELEMETRY_OFF.items():
        os.environ.setdefault(name, value)
    with warnings.catch_warnings(), _ctrl_c_deferred():
        warnings.simplefilter("ignore")  # A read-only home draws a warning and does no harm.
        import prefect.main
    return prefect.settings.get_current_settings().api.url


@contextmanager
def _ctrl_c_deferred() -> Iterator[None]:
    """An import that is interrupted can swallow the interrupt, or turn it into another error."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    pressed = threading.Event()
    usual = signal.signal(signal.SIGINT, lambda *_: pressed.set())
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual)
    if pressed.is_set():
        signal.raise_signal(signal.SIGINT)


def check_server() -> None:
    """Raise RunError unless the user's server answers."""
    from prefect.client.orchestration import get_client

    with get_client(sync_client=True) as client:
        if error := client.api_healthcheck():
            address = client.api_url.copy_with(userinfo=b"")
            raise RunError(
                f"The Prefect server at {address} does not answer ({type(error).__name__}). "
                "Start it, or unset PREFECT_API_URL (also in your Prefect profile) "
                "to run with a temporary one."
            )


class OwnServer(Companion):
    """A Prefect server on loopback. It has a password, as other users can reach loopback too."""

    def __init__(self, history: Path | None = None, password: str | None = None) -> None:
        """With a `history` folder the server keeps runs there, fires schedules and has a UI."""
        self._has_history = history is not None
        arguments = [str(history)] if history else []
        self._password = password or new_password()
        # The user's Prefect settings describe their own server, which must stay untouched.
        inherited = {
            key: text for key, text in os.environ.items() if not key.startswith("PREFECT_")
        }
        own = {"PREFECT_SERVER_API_AUTH_STRING": self._password}
        super().__init__("gdm.flows.server_process", inherited | TELEMETRY_OFF | own, *arguments)

    @contextmanager
    def in_use(self) -> Iterator[str]:
        """Wait for the server, point Prefect at it, and yield its address."""
        from prefect import settings

        assert self.process.stdout
        port = self.process.stdout.readline().strip()
        if not port.isdigit():
            raise RunError(f"The Prefect server did not start:\n{self.last_words()}")
        _bypass_proxy()
        address = f"http://127.0.0.1:{int(port)}"
        with settings.temporary_settings(
            {
                settings.PREFECT_API_URL: f"{address}/api",
                settings.PREFECT_API_AUTH_STRING: self._password,
                settings.PREFECT_LOGGING_TO_API_ENABLED: self._has_history,
                settings.PREFECT_CLIENT_CSRF_SUPPORT_ENABLED: False,
            }
        ):
            try:
                yield address
            finally:
                _drain()


def new_password() -> str:
    return f"gdm:{secrets.token_urlsafe()}"


def _bypass_proxy() -> None:
    """Keep loopback traffic away from the web proxy that clusters often set."""
    hosts = os.environ.get("no_proxy") or os.environ.get("NO_PROXY", "")
    if hosts != "*" and "127.0.0.1" not in hosts.split(","):
        os.environ["no_proxy"] = f"{hosts},127.0.0.1".lstrip(",")


def _console_handlers() -> list[logging.Handler]:
    handlers = logging.getLogger().handlers + logging.getLogger("prefect._internal").handlers
    return [handler for handler in handlers if type(handler).__module__.startswith("prefect")]


def _drain() -> None:
    """Send pending events and logs while the server is there, which it will not be at exit."""
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    # In a thread with a running event loop, as in a notebook, drain_all would not block.
    with ThreadPoolExecutor() as threads:
        for worker in (EventsWorker, APILogWorker):
            threads.submit(worker.drain_all, SECONDS_TO_DRAIN)
