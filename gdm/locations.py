"""Local paths and object-storage URLs, treated alike."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from obstore.store import ObjectStore


def is_remote(location: str) -> bool:
    return "://" in location


def resolve(location: str, folder: str | os.PathLike[str]) -> str:
    """Return a URL as it is, and a path as an absolute one, taken from `folder`."""
    if is_remote(location):
        return location
    return os.path.normpath(Path(folder).absolute() / Path(location).expanduser())


def open_objects(location: str) -> "ObjectStore":
    """Return the objects under an existing folder or a bucket prefix."""
    from obstore.store import LocalStore, from_url

    return from_url(location) if is_remote(location) else LocalStore(location)


def list_remote(prefix: str) -> list[str]:
    """Return the URL of every object under a bucket prefix."""
    pages = open_objects(prefix).list()
    return sorted(f"{prefix.rstrip('/')}/{item['path']}" for page in pages for item in page)


def content_digest(location: str) -> str:
    """Return a text that changes whenever the file's contents do."""
    if is_remote(location):
        prefix, name = location.rsplit("/", 1)
        head = open_objects(prefix).head(name)
        return f"{head['size']}:{head['e_tag']}"
    with Path(location).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def local_copies(locations: list[str]) -> Iterator[dict[str, Path]]:
    """Give a local path for each location. Remote files keep their names and their neighbours."""
    with TemporaryDirectory(prefix="gdm-") as folder:
        yield {
            location: _download(location, Path(folder)) if is_remote(location) else Path(location)
            for location in locations
        }


def _download(url: str, folder: Path) -> Path:
    prefix, name = url.rsplit("/", 1)
    path = folder / hashlib.sha256(prefix.encode()).hexdigest()[:16] / name
    path.parent.mkdir(exist_ok=True)
    with path.open("wb") as file:
        file.writelines(open_objects(prefix).get(name).stream())
    return path
