"""Write the study file for a folder of recordings."""

import csv
import io
from pathlib import Path

from gdm import locations
from gdm.errors import InputError
from gdm.signals import patterns
from gdm.signals.guessing.files import find_files
from gdm.signals.guessing.study import Proposal, propose_study
from gdm.signals.guessing.text import study_text


def write_study(folder: str, path: Path, force: bool = False) -> Proposal:
    """Write a study of the folder's recordings to `path`, and beside it any manifest it needs."""
    root, path = locations.resolve(folder, ".").rstrip("/"), path.absolute()
    if not locations.is_remote(root):
        if not Path(root).is_dir():
            raise InputError(f"{folder} is not a folder")
        root = Path(root).as_posix()
    found, here = find_files(root), path.parent.as_posix()
    path.parent.mkdir(parents=True, exist_ok=True)
    source = found.settings
    if found.manifest:
        source = {"manifest": _write_manifest(found.manifest, path, force)}
    proposal = propose_study(source)
    proposal.guesses[:] = [g.replace(f"{root}/", "") for g in found.guesses + proposal.guesses]
    recordings = proposal.tables["recordings"]
    for key in source:
        prefix = here if key in ("bids", "manifest") else patterns.escape(here)
        recordings[key] = _relative(recordings[key], prefix)
    path.write_text(study_text(proposal), encoding="utf-8")
    return proposal


def _relative(location: str, folder: str) -> str:
    """Paths under the study's own folder are kept relative, so that the two can move together."""
    if location == folder:
        return "."
    relative = location.removeprefix(f"{folder}/")
    return f"./{relative}" if relative.startswith(("~", " ", "=", "+", "-", "@")) else relative


def _write_manifest(rows: list[dict[str, str]], study: Path, force: bool) -> str:
    path, here = study.with_name(f"{study.stem}-manifest.csv"), study.parent.as_posix()
    writer = csv.writer(text := io.StringIO())
    writer.writerow(rows[0])
    for row in rows:
        # A spreadsheet would run a name such as =1+1; the space keeps it text.
        cells = [_relative(cell, here) if "/" in cell else cell for cell in row.values()]
        writer.writerow(f" {c}" if c.startswith(("=", "+", "-", "@")) else c for c in cells)
    content = text.getvalue().encode("utf-8-sig")
    if not force and path.exists() and path.read_bytes() != content:  # It may hold corrections.
        raise InputError(f"{path} exists. Pass --force to replace it, or choose with --output.")
    path.write_bytes(content)
    return path.as_posix()
