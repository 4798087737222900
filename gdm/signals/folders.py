"""Listings of local folders and bucket prefixes, and the order in which people sort names."""

import os
import re
from collections.abc import Iterator

from gdm import locations
from gdm.errors import InputError


class Folders:
    """Lists each folder once, since a cohort asks about the same ones many times."""

    def __init__(self) -> None:
        self._listed: dict[str, dict[str, bool]] = {}

    def names(self, folder: str) -> dict[str, bool]:
        """Return each name in a folder, and whether it is a folder. Empty if there is none."""
        if folder not in self._listed:
            remote = locations.is_remote(folder)
            self._listed |= _list_remote(folder) if remote else {folder: _list_local(folder)}
        return self._listed[folder]

    def exists(self, location: str) -> bool:
        """Say whether there is a file at `location`."""
        if not locations.is_remote(location):
            return os.path.isfile(location)  # noqa: PTH113 (pathlib raises on impossible names)
        folder, name = split(location)
        return self.names(folder).get(name) is False

    def walk(self, folder: str, depth: int = 8) -> Iterator[str]:
        """Yield every file under a folder that is not hidden."""
        for name, is_folder in self.names(folder).items():
            if name.startswith("."):
                continue
            if not is_folder:
                yield f"{folder}/{name}"
            elif depth:
                yield from self.walk(f"{folder}/{name}", depth - 1)


def split(location: str) -> tuple[str, str]:
    """Return the folder and the name."""
    folder, _, name = location.rpartition("/")
    return folder, name


def split_suffix(location: str) -> tuple[str, str]:
    """Return what precedes the suffix, and the suffix in lower case (`.fif.gz` is one)."""
    found = re.search(r"\.\w+(\.gz)?$", location, re.IGNORECASE)
    return (location[: found.start()], found[0].lower()) if found else (location, "")


def natural(text: str) -> tuple[list[tuple[int, str]], str]:
    """A sort key under which S2 comes before S10."""
    pieces = re.split(r"([0-9]+)", text.casefold())
    return [
        (len(piece.lstrip("0")), piece.lstrip("0")) if index % 2 else (0, piece)
        for index, piece in enumerate(pieces)
    ], text


def _list_local(folder: str) -> dict[str, bool]:
    if not os.path.isdir(f"{folder}/"):  # noqa: PTH112 (pathlib raises on impossible names)
        return {}
    try:
        with os.scandir(f"{folder}/") as entries:
            return dict(sorted((entry.name, entry.is_dir()) for entry in entries))
    except OSError as error:
        raise InputError(f"cannot list {folder}: {error.strerror}") from error


def _list_remote(prefix: str) -> dict[str, dict[str, bool]]:
    """One listing of a prefix answers for every folder under it too."""
    tree: dict[str, dict[str, bool]] = {prefix: {}}
    for url in locations.list_remote(prefix):
        location = url
        while len(location) > len(prefix):
            folder, name = split(location)
            tree.setdefault(folder, {})[name] = location != url
            location = folder
    return tree
