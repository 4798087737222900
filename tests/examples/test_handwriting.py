import re
import subprocess
import sys
from pathlib import Path

SCRIPT = Path(__file__).parents[2] / "examples" / "handwriting.py"


def run(*arguments):
    command = [sys.executable, SCRIPT, *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_rotations_at_least_halve_the_error_on_turned_letters(real_data, tmp_path):
    letters = real_data / "handwriting" / "trajectories_train.mat"
    result = run(letters, "--letters", "320", "--figure", tmp_path / "strokes.png")
    assert (result.returncode, result.stderr) == (0, "")
    rows = re.findall(r"\| (.+) \| (.+)% \| (.+)% \|", result.stdout)
    upright, turned = ({row[0]: float(row[column]) for row in rows} for column in (1, 2))
    assert turned["nDRI-DLA"] < turned["M-DLA"] / 2
    assert abs(turned["nDRI-DLA"] - upright["nDRI-DLA"]) < 1
    assert (tmp_path / "strokes.png").read_bytes().startswith(b"\x89PNG")


def test_a_missing_file_is_named(tmp_path):
    result = run(tmp_path / "letters.mat")
    assert result.returncode == 2
    assert "letters.mat" in result.stderr and "Traceback" not in result.stderr
