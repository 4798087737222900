"""Starting real programs in tests, and finding what they leave behind."""

import os
import shutil
import signal
import socket
import subprocess
import time
import uuid
from contextlib import ExitStack, suppress

import psutil
import pytest

MARK = "GDM_TEST_FAMILY"


def require(program):
    if not shutil.which(program):
        message = f"`{program}` is not on PATH; `source .ci/services` installs it"
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(message)


def free_ports(count):
    with ExitStack() as stack:
        listeners = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [listener.getsockname()[1] for listener in listeners]


def eventually(condition, seconds=240, pause=0.1):
    """Return the first true value of `condition()`. The limit is generous for a loaded machine."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s: {condition}"
        time.sleep(pause)
    return value


class Family:
    """A process and all that descends from it, found by a variable that they inherit."""

    def __init__(self, command, env=None, **options):
        self._mark = uuid.uuid4().hex
        self.process = subprocess.Popen(
            [str(part) for part in command],
            env={**(os.environ if env is None else env), MARK: self._mark},
            **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options},
            stdin=subprocess.DEVNULL,
            text=True,
            start_new_session=True,
            # A suite that runs in the background ignores Ctrl-C, and children would inherit that.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )

    def members(self):
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get(MARK) == self._mark:
                    found.append(process)
        return found

    def listening_on(self):
        hosts = set()
        for process in self.members():
            with suppress(psutil.Error):
                sockets = process.net_connections()
                hosts |= {each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN}
        return hosts

    def press_ctrl_c(self):
        os.killpg(self.process.pid, signal.SIGINT)

    def finish(self):
        """Wait for the process, see that nothing outlives it, and return what it wrote."""
        out, err = self.process.communicate(timeout=400)
        eventually(lambda: not self.members(), seconds=60)
        return subprocess.CompletedProcess(self.process.args, self.process.returncode, out, err)

    def kill(self):
        for process in self.members():
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.process.communicate()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        if self.members() or self.process.returncode is None:
            self.kill()
