"""Creating Dask's clusters and clients so that Ctrl-C cannot leave one half made."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from typing import Any


def open_whole(stack: ExitStack, make: Callable[[], Any]) -> Any:
    """Return `make()`, which the stack will close. An interruption waits until it is made.

    A half-made client would hang the interpreter's exit for a minute.
    """
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(lambda: stack.enter_context(closing(make()))).result()
