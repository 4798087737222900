"""Every public function, learner, set metric and command has a speed benchmark."""

import inspect
import re
from pathlib import Path

import pytest

import gdm
from gdm.cli.app import COMMANDS
from gdm.learning.registry import LEARNERS
from gdm.metrics.sets import METRICS

SCRIPTS = sorted((Path(__file__).parents[1] / "benchmarks").glob("*_speed.py"))
WORDS = set(re.findall(r"\w+", "".join(path.read_text(encoding="utf-8") for path in SCRIPTS)))


@pytest.mark.parametrize("package", [gdm, gdm.analysis, gdm.frames, gdm.report, gdm.signals])
def test_each_public_function_is_named(package):
    functions = {name for name in package.__all__ if inspect.isfunction(getattr(package, name))}
    assert functions and not functions - WORDS


def test_each_learner_set_metric_and_command_is_named():
    learners = [entry.load().__name__ for entry in LEARNERS.values()]
    assert not {*learners, *METRICS, *(command.__name__ for command in COMMANDS)} - WORDS
