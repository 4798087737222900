import importlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

from numba.extending import is_jitted

import gdm

CALLEE = "from gdm.compiled import kernel\n@kernel\ndef inner():\n    return {}\n"
CALLER = """\
from gdm.compiled import kernel, on_compile
from gdm.trial.callee import inner
@kernel
def outer():
    return inner()
with on_compile(lambda: print("compiled")):
    print(outer())
"""


def package(folder):
    """A copy of the decorator, with two kernels in two files."""
    (folder / "gdm" / "trial").mkdir(parents=True)
    (folder / "gdm" / "__init__.py").touch()
    shutil.copy(Path(gdm.__file__).with_name("compiled.py"), folder / "gdm")
    (folder / "gdm/trial/callee.py").write_text(CALLEE.format(1))
    (folder / "gdm/trial/caller.py").write_text(CALLER)


def start(folder, cache):
    command = [sys.executable, "-B", "-c", "import gdm.trial.caller"]
    environment = os.environ | {"NUMBA_CACHE_DIR": str(cache)}
    return subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.PIPE, text=True)


def test_processes_compile_once_between_them_and_again_when_a_callee_changes(tmp_path):
    package(tmp_path)
    together = [start(tmp_path, tmp_path / "cache") for _ in range(2)]
    printed = sorted(process.communicate()[0].split() for process in together)
    assert printed == [["1"], ["compiled", "compiled", "1"]]
    (tmp_path / "gdm/trial/callee.py").write_text(CALLEE.format(2))
    assert start(tmp_path, tmp_path / "cache").communicate()[0].split()[-1] == "2"


def test_kernels_run_where_no_cache_can_be_written(tmp_path):
    package(tmp_path)
    unwritable = tmp_path / "gdm" / "__init__.py" / "cache"
    assert start(tmp_path, unwritable).communicate()[0].split()[-1] == "1"


def callees(kernel):
    names, namespace = kernel.py_func.__code__.co_names, kernel.py_func.__globals__
    return [namespace[name] for name in names if is_jitted(namespace.get(name))]


def rounds_freely(kernel):
    return kernel.targetoptions.get("fastmath") or any(map(rounds_freely, callees(kernel)))


def test_results_cannot_depend_on_which_kernels_were_cached():
    paths = Path(gdm.__file__).parent.glob("*/*.py")
    names = [f"gdm.{p.parent.name}.{p.stem}" for p in paths if b"@kernel" in p.read_bytes()]
    values = [value for name in names for value in vars(importlib.import_module(name)).values()]
    called = {callee for value in values if is_jitted(value) for callee in callees(value)}
    assert len(called) > 10
    for callee in filter(rounds_freely, called):
        assert callee.targetoptions.get("forceinline"), callee
