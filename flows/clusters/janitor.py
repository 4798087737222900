"""A companion that cancels jobs or deletes pods if the driver is killed before it can."""

import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress

from gdm.flows import companion


@contextmanager
def janitor() -> Iterator[Callable[[list[str]], None]]:
    """Yield a function that notes a command, to be run only if the driver dies in this block."""
    with closing(companion.Companion("gdm.flows.clusters.janitor", os.environ)) as process:
        try:
            yield process.send
        finally:
            process.send(None)


if __name__ == "__main__":
    commands = [json.loads(line) for line in sys.stdin]
    if None not in commands:
        for command in reversed(commands):
            with suppress(OSError, subprocess.TimeoutExpired):
                subprocess.run(command, timeout=60)
    companion.leave()
