"""Keeping libraries' logs off the user's screen for the length of a run."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

SILENT = logging.CRITICAL + 1


@contextmanager
def silenced(handlers: Iterable[logging.Handler]) -> Iterator[None]:
    """Stop the handlers from writing."""
    levels = {handler: handler.level for handler in handlers}
    for handler in levels:
        handler.setLevel(SILENT)
    try:
        yield
    finally:
        for handler, level in levels.items():
            handler.setLevel(level)


@contextmanager
def muted(*names: str) -> Iterator[None]:
    """Discard what the named loggers and their descendants log, whatever their levels."""
    saved = {log: (log.handlers, log.propagate) for log in map(logging.getLogger, names)}
    for log in saved:
        log.handlers, log.propagate = [logging.NullHandler()], False
    try:
        yield
    finally:
        for log, (handlers, propagate) in saved.items():
            log.handlers, log.propagate = handlers, propagate
