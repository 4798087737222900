"""Child processes that cannot outlive the driver, even when it is killed outright.

A companion is `python -m MODULE FOLDER` with a pipe from the driver as its standard input. The
operating system closes that pipe when the driver dies, and the companion then cleans up and exits.
A fresh interpreter, unlike `multiprocessing`, never runs the user's script a second time.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

SECONDS_TO_EXIT = 5


class Companion:
    """The driver's handle on a companion, which has a private scratch folder."""

    def __init__(self, module: str, environment: Mapping[str, str], *arguments: str) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="gdm-"))
        self._log = self.folder / "log"
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", module, str(self.folder), *arguments],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                bufsize=0,
                env={
                    **environment,
                    "PYTHONPATH": os.pathsep.join(str(Path(p).absolute()) for p in sys.path),
                    "TMPDIR": str(self.folder),
                },
                start_new_session=True,  # Ctrl-C reaches the driver alone, which ends the rest.
            )

    def send(self, message: Any) -> None:
        """Pass a message that, unlike arguments, other users of the machine cannot read."""
        assert self.process.stdin
        with suppress(BrokenPipeError):  # Whoever watches the process reports its death.
            self.process.stdin.write(json.dumps(message).encode() + b"\n")

    def last_words(self) -> str:
        return last_lines(self._log)

    def close(self) -> None:
        assert self.process.stdin and self.process.stdout
        self.process.stdin.close()
        try:
            self.process.wait(SECONDS_TO_EXIT)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()
        self.process.stdout.close()
        shutil.rmtree(self.folder, ignore_errors=True)


def last_lines(log: Path) -> str:
    """Return the end of a log, where the reason for a failure is."""
    return "\n".join(log.read_text(errors="replace").strip().splitlines()[-8:])


def leave_with_driver() -> None:
    """In a companion, leave as soon as the driver closes the pipe or dies."""

    def watch() -> None:
        while os.read(0, 4096):
            pass
        leave()

    threading.Thread(target=watch, daemon=True).start()


def leave() -> NoReturn:
    """In a companion, remove the scratch folder and exit without a slow, noisy shutdown."""
    shutil.rmtree(sys.argv[1], ignore_errors=True)
    os._exit(0)
