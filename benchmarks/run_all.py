"""Runs every speed benchmark, one after another, and ends with the rows under twice their peer."""

import re
import subprocess
import sys
from pathlib import Path

RATIO = re.compile(r"\| ([\d,.]+)x \|$")

ratios: list[tuple[float, str]] = []
failed = []
for script in sorted(Path(__file__).parent.glob("*_speed.py")):
    print(f"\n## {script.name}\n", flush=True)
    with subprocess.Popen([sys.executable, script], stdout=subprocess.PIPE, text=True) as process:
        for row in process.stdout:
            print(row, end="", flush=True)
            if found := RATIO.search(row):
                ratios.append((float(found[1].replace(",", "")), row))
    if process.returncode:
        failed.append(script.name)

slow = [row for ratio, row in sorted(ratios) if ratio < 2]
print(f"\n## Under twice the peer: {len(slow)} of {len(ratios)} rows\n\n{''.join(slow)}")
if failed:
    sys.exit(f"These failed: {', '.join(failed)}")
