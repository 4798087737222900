"""The wheel, used away from the checkout."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
FOLDERS = {
    "gdm": "gdm",
    "flows": "gdm/flows",
    "storage": "gdm/storage",
    "deploy/studies": "gdm/studies",
}

pytestmark = pytest.mark.xdist_group("installation")


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    source = tmp_path_factory.mktemp("source")
    for folder in FOLDERS:
        junk = shutil.ignore_patterns("__pycache__")
        shutil.copytree(ROOT / folder, source / folder, symlinks=True, ignore=junk)
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    build = "from setuptools.build_meta import build_wheel; build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
    return next((source / "dist").glob("*.whl"))


def test_the_wheel_holds_every_source_file_and_one_import_name(wheel):
    packed = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    expected = {
        f"{installed}/{(Path(parent) / name).relative_to(ROOT / folder).as_posix()}"
        for folder, installed in FOLDERS.items()
        for parent, _, names in os.walk(ROOT / folder)
        for name in names
        if "__pycache__" not in parent
    }
    assert packed == expected


def test_the_demo_runs_from_the_wheel_beside_the_users_own_modules(wheel, tmp_path):
    zipfile.ZipFile(wheel).extractall(tmp_path / "site")
    for name in ("flows.py", "storage.py"):
        (tmp_path / name).write_text("raise SystemExit('the user\\'s own module was imported')")
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}

    def python(*words):
        done = subprocess.run(
            [sys.executable, *words], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done

    assert str(tmp_path) in python("-c", "import gdm.flows; print(gdm.flows.__file__)").stdout
    demo = python("-m", "gdm", "demo")
    assert "complete" in demo.stdout and "Traceback" not in demo.stderr
    assert len(list(tmp_path.glob("gdm-demo/results/reports/*.html"))) == 1
    assert "[synthetic]" in python("-m", "gdm", "studies", "recovery").stdout
