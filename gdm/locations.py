"""Local paths and object-storage URLs, treated alike."""

import hashlib
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, TypeVar

from gdm import buckets
from gdm.errors import InputError, RunError

if TYPE_CHECKING:
    from obstore.store import ObjectStore

Result = TypeVar("Result")


def is_remote(location: str) -> bool:
    return "://" in location


def resolve(location: str, folder: str | os.PathLike[str]) -> str:
    """Return a URL as it is, and a path as an absolute one, taken from `folder`."""
    if is_remote(location):
        return _checked_url(location)
    return os.path.normpath(Path(folder).absolute() / Path(location).expanduser())


def _checked_url(url: str) -> str:
    # Neither message repeats the URL, which may hold a secret.
    scheme, rest = url.split("://", 1)
    if scheme.lower() not in buckets.SCHEMES:
        known = ", ".join(f"{name}://" for name in buckets.SCHEMES)
        raise InputError(f"{scheme}:// is not supported. Give a path, or a URL in {known}.")
    _, signed, query = rest.partition("?")
    if ":" in rest.split("/")[0] or (signed and "=" in query):
        raise InputError(
            f"A {scheme}:// URL holds a bucket and a path only, because it is stored with the "
            "results. Put credentials and the endpoint in the environment or in an AWS profile."
        )
    return f"{scheme.lower()}://{rest}"


def open_objects(location: str) -> "ObjectStore":
    """Return the objects under an existing folder or a bucket prefix."""
    from obstore.store import LocalStore

    if not is_remote(location):
        return LocalStore(location)
    with reaching(location):
        return buckets.open_bucket(_checked_url(location))


@contextmanager
def reaching(location: str) -> Iterator[None]:
    """Turn a failed request to object storage into a RunError that holds no credentials.

    FileNotFoundError and AlreadyExistsError pass, as do all errors of a local path.
    """
    from obstore.exceptions import AlreadyExistsError, BaseError

    try:
        yield
    except Exception as error:
        if is_remote(location) and type(error).__module__.startswith("botocore"):
            raise RunError(f"Cannot get AWS credentials for {location}: {error}") from None
        refused = isinstance(error, BaseError | PermissionError)
        if is_remote(location) and refused and not isinstance(error, AlreadyExistsError):
            raise RunError(f"Cannot use {location}: {buckets.explain(error)}.") from None
        raise


def patiently(location: str, request: Callable[[], Result]) -> Result:
    """Make a request within `reaching`, again and again while object storage is down.

    The client retries by itself, except for a create-only write that was cut off midway. That one
    may have succeeded, so repeating it can raise AlreadyExistsError.
    """
    from obstore.exceptions import GenericError

    deadline = time.monotonic() + buckets.OUTAGE_SECONDS
    with reaching(location):
        while True:
            try:
                return request()
            except GenericError as error:
                if (
                    not is_remote(location)
                    or buckets.answered(error)
                    or time.monotonic() > deadline
                ):
                    raise
                time.sleep(1)


def check_reachable(url: str, seconds: float = 10) -> None:
    """Raise RunError within about `seconds` unless a bucket prefix can be listed."""
    with reaching(url):
        next(iter(buckets.open_bucket(_checked_url(url), seconds).list(chunk_size=1)), None)


def list_remote(prefix: str) -> list[str]:
    """Return the URL of every object under a bucket prefix."""
    check_reachable(prefix)
    items = patiently(prefix, lambda: open_objects(prefix).list().collect())
    return sorted(f"{prefix.rstrip('/')}/{item['path']}" for item in items)


def content_digest(location: str) -> str:
    """Return a text that changes whenever the file's contents do."""
    if is_remote(location):
        objects, key = _in_bucket(location)
        head = patiently(location, lambda: objects.head(key))
        return f"{head['size']}:{head['e_tag']}"
    with Path(location).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def local_copies(locations: list[str]) -> Iterator[dict[str, Path]]:
    """Give a local path for each location. Remote files keep their names and their neighbours."""
    paths = {location: Path(location) for location in locations}
    if urls := list(filter(is_remote, locations)):
        with TemporaryDirectory(prefix="gdm-") as folder:
            yield paths | {url: _download(url, Path(folder)) for url in urls}
    else:
        yield paths


def _download(url: str, folder: Path) -> Path:
    prefix, name = url.rsplit("/", 1)
    path = folder / hashlib.sha256(prefix.encode()).hexdigest()[:16] / name
    path.parent.mkdir(exist_ok=True)
    objects, key = _in_bucket(url)

    def copy() -> None:
        with path.open("wb") as file:
            file.writelines(objects.get(key).stream())

    patiently(url, copy)
    return path


def _in_bucket(url: str) -> tuple["ObjectStore", str]:
    """Split at the bucket, so that all of its files share one client and its connections."""
    scheme, _, bucket, key = url.split("/", 3)
    return open_objects(f"{scheme}//{bucket}"), key
