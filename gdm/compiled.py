"""The decorator that compiles every kernel, and where its machine code is cached."""

import atexit
import functools
import hashlib
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import numba
import platformdirs
from numba.core import event
from numba.core.compiler_lock import global_compiler_lock

# Lets loops vectorise, but keeps NaN and infinity meaningful.
FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}

# No kernel is passed to another as a value, so none needs the wrapper that would allow it.
_OPTIONS: dict[str, Any] = {
    "cache": True,
    "nogil": True,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}

_config: Any = numba.config  # Its settings are made at run time.


def kernel(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Compile with numba on first call, releasing the GIL. Use bare or with numba's options.

    One that uses `fastmath` and is called by another needs `forceinline=True`. Otherwise it exists
    twice, alone and inside its caller, and which copy runs depends on what was cached.
    """
    if function is None:
        return functools.partial(kernel, **options)
    options = _OPTIONS | options
    users_folder, _config.CACHE_DIR = _config.CACHE_DIR, str(cache_folder() / _sources_digest())
    try:
        compiled = numba.njit(**options)(function)
    finally:
        _config.CACHE_DIR = users_folder
    if hasattr(compiled, "compile"):  # Not under NUMBA_DISABLE_JIT.
        lock = cache_folder() / f"{function.__module__}.{function.__name__}.lock"
        compiled.compile = functools.partial(_compile_once, compiled.compile, lock)
    return compiled


@contextmanager
def on_compile(announce: Callable[[], object]) -> Iterator[None]:
    """Call `announce` whenever a kernel is compiled, rather than loaded from the cache."""

    class Listener(event.Listener):
        def on_start(self, event: event.Event) -> None:
            announce()

        def on_end(self, event: event.Event) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        yield


def _compile_once(compile_or_load: Callable[[Any], Any], lock: Path, signature: Any) -> Any:
    """Let one process compile a kernel while the others wait, and then load its code."""
    from filelock import FileLock

    # numba's own lock comes first, or two threads could each hold the one that the other needs.
    with global_compiler_lock, ExitStack() as stack:
        with suppress(OSError, NotImplementedError):  # Some cluster file systems have no locks.
            stack.enter_context(FileLock(lock, is_singleton=True))
        return compile_or_load(signature)


@functools.cache
def cache_folder() -> Path:
    """Return NUMBA_CACHE_DIR, the user's cache folder or, if that is read-only, a temporary one."""
    folder = Path(os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_path("gdm"))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        folder = Path(tempfile.mkdtemp(prefix="gdm-kernels-"))
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        os.environ["NUMBA_CACHE_DIR"] = str(folder)  # Local workers inherit what is compiled.
    return folder


@functools.cache
def _sources_digest() -> str:
    """Hash all files with compiled code: numba would miss an edit to a callee in another file."""
    paths = sorted(Path(__file__).parent.glob("*/*.py"))
    sources = (path.read_bytes() for path in [Path(__file__), *paths])
    compiled = (source for source in sources if b"@kernel" in source or b"numba" in source)
    return hashlib.sha256(b"".join(compiled)).hexdigest()[:16]
