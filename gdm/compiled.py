"""The decorator that compiles every kernel, and where its machine code is cached."""

import atexit
import functools
import hashlib
import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import platformdirs
from numba.extending import is_jitted

# Lets loops vectorise, but keeps NaN and infinity meaningful.
FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}


def kernel(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Compile with numba on first call, releasing the GIL. Use bare or with numba's options.

    A kernel may call a kernel of another file that its own file imports by name.
    """
    if function is None:
        return functools.partial(kernel, **options)
    # numba notices edits to a kernel's own file only, so the files it calls name the folder.
    sources = sorted(_imported_sources(function.__globals__))
    digest = hashlib.sha256(b"".join(Path(source).read_bytes() for source in sources))
    users_folder = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(cache_folder() / digest.hexdigest()[:16])
    try:
        return numba.njit(cache=True, nogil=True, **{"error_model": "numpy", **options})(function)
    finally:
        numba.config.CACHE_DIR = users_folder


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


def _imported_sources(namespace: dict[str, Any]) -> set[str]:
    modules = {
        value.py_func.__code__.co_filename: value.py_func.__globals__
        for value in namespace.values()
        if is_jitted(value) and value.py_func.__globals__ is not namespace
    }
    return set(modules).union(*map(_imported_sources, modules.values()))
