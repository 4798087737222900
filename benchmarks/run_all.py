"""Runs every speed benchmark, one after another, and prints their tables."""

import subprocess
import sys
from pathlib import Path

for script in sorted(Path(__file__).parent.glob("*_speed.py")):
    print(f"\n## {script.name}\n", flush=True)
    subprocess.run([sys.executable, script], check=True)
