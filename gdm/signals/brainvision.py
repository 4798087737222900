"""BrainVision, with the checks that MNE's reader leaves out."""

import re
from pathlib import Path

import mne

from gdm.errors import InputError
from gdm.signals.files import brainvision_names


def check_names(header: Path) -> None:
    for name in brainvision_names(header):
        if not (header.parent / name).exists():
            raise InputError(
                f"it names the file {name}, which is missing. If the files were renamed, "
                "correct its DataFile and MarkerFile lines"
            )


def is_truncated(header: Path, raw: mne.io.BaseRaw) -> bool:
    """Say whether the header promises more than there is."""
    settings = dict(re.findall(rb"(?m)^(\w+)[ \t]*=[ \t]*(\w+)", header.read_bytes().lower()))
    if settings.get(b"dataformat") != b"binary" or not settings.get(b"datapoints", b"").isdigit():
        return False
    width = raw.info["nchan"] * (2 if raw.orig_format == "short" else 4)
    is_short = Path(raw.filenames[0] or "").stat().st_size < width * int(settings[b"datapoints"])
    if is_short and settings.get(b"dataorientation") == b"vectorized":
        raise InputError("it is truncated, and stores channel after channel, so some are lost")
    return is_short
