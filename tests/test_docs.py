import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```$", page.read_text(encoding="utf-8"))


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if blocks(page, "python") and page.name != "tutorial.md"],
    ids=lambda page: page.name,
)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(compile("\n".join(blocks(page, "python")), page.name, "exec"), {})


def test_the_reference_pages_match_the_code():
    for name, text in runpy.run_path(str(ROOT / "docs" / "generate.py"))["pages"]().items():
        assert (ROOT / "docs" / name).read_text(encoding="utf-8") == text, "run `make reference`"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!https?:|#)([^)#\s]+)", page.read_text(encoding="utf-8")):
        assert (page.parent / target).exists(), target


def test_the_tutorial_runs_word_for_word(real_data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("ssvep").symlink_to(real_data / "ssvep")
    page, study = ROOT / "docs" / "tutorial.md", Path("study.toml")
    first, *rest = "".join(blocks(page, "sh")).splitlines()
    subprocess.run([sys.executable, "-m", *shlex.split(first)], check=True)
    for line in "".join(blocks(page, "toml")).splitlines():
        text, count = re.subn(rf"(?m)^{line.split()[0]} = .*", line, study.read_text("utf-8"))
        assert count == 1
        study.write_text(text, "utf-8")
    for command in rest:
        subprocess.run([sys.executable, "-m", *shlex.split(command)], check=True)
    exec("\n".join(blocks(page, "python")), {})
