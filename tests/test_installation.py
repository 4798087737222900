"""The wheel, used away from the checkout."""

import os
import shutil
import subprocess
import sys
import venv
import zipfile
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement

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


def needed(requirements, extras=frozenset(), seen=None):
    """Return the (distribution, extras) that these requirements bring in."""
    seen = set() if seen is None else seen
    for wanted in map(Requirement, requirements or ()):
        item = (wanted.name, frozenset(wanted.extras))
        applies = (wanted.marker.evaluate({"extra": extra}) for extra in {"", *extras})
        if item not in seen and (not wanted.marker or any(applies)):
            seen.add(item)
            needed(metadata.requires(wanted.name), wanted.extras, seen)
    return seen


@pytest.fixture(scope="module")
def gdm_command(wheel, tmp_path_factory):
    """Run `gdm` from a new environment, as a user who can write neither there nor at home.

    It holds the wheel and only what that declares, linked from this one to spare the downloads.
    """
    root = tmp_path_factory.mktemp("installation")
    venv.create(root, symlinks=True)
    [site] = root.glob("lib/*/site-packages")
    pip = [sys.executable, "-m", "pip", "--python", root / "bin/python"]
    subprocess.run([*pip, "install", "--no-index", "--no-deps", wheel], check=True)
    [installed] = metadata.distributions(path=[str(site)])
    links = {
        file.parts[0]: file.dist.locate_file(file.parts[0])
        for name, _ in needed(installed.requires)
        for file in metadata.files(name)
        if file.parts[0] not in ("..", "__pycache__")
    }
    for name, target in links.items():
        (site / name).symlink_to(target)
    (root / "home").mkdir()
    subprocess.run(["chmod", "-R", "a-w", root], check=True)
    # The superuser writes anywhere, unless it gives up that right.
    user = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    assert subprocess.run([*user, "touch", root / "home/file"], capture_output=True).returncode

    def run(folder, *words, as_module=False):
        for name in ("flows.py", "storage.py"):
            (folder / name).write_text("raise SystemExit('the user\\'s own module was imported')")
        environment = {"HOME": str(root / "home"), "PATH": os.defpath}
        # Run as a module, it has the user's folder on its path.
        command = [root / "bin/python", "-m", "gdm"] if as_module else [root / "bin/gdm"]
        done = subprocess.run(
            [*user, *command, *words], cwd=folder, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        assert "Traceback" not in done.stderr and "Warning" not in done.stderr
        return done.stdout

    yield run
    subprocess.run(["chmod", "-R", "u+w", root], check=True)


def test_the_demo_runs(gdm_command, tmp_path):
    assert "complete" in gdm_command(tmp_path, "demo", as_module=True)
    assert len(list(tmp_path.glob("gdm-demo/results/reports/*.html"))) == 1
    assert "[synthetic]" in gdm_command(tmp_path, "studies", "recovery")


def test_two_commands_lead_from_real_recordings_to_a_report(gdm_command, real_data, tmp_path):
    for subject in ("subject01", "subject02"):
        shutil.copytree(real_data / "ssvep" / subject, tmp_path / "eeg" / subject)
    gdm_command(tmp_path, "init", "eeg")
    assert "complete" in gdm_command(tmp_path, "run", "--workers", "0")
    assert len(list(tmp_path.glob("results/reports/*.html"))) == 1
