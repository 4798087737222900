"""The versions that a result is recorded with."""

import platform
from functools import cache
from importlib.metadata import version

import gdm

PACKAGES = ("numpy", "scipy", "numba", "scikit-learn", "mne", "xarray", "zarr")


@cache
def versions() -> dict[str, str]:
    own = {"gdm": gdm.__version__, "python": platform.python_version()}
    return own | {package: version(package) for package in PACKAGES}
