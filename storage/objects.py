"""Write-once objects in a folder or under a bucket prefix."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

from obstore.exceptions import AlreadyExistsError, BaseError

from gdm import locations
from gdm.errors import InputError, RunError

FORMAT_VERSION = 1

Answer = TypeVar("Answer")
StoreLocation = str | os.PathLike[str]


class DamagedStoreError(RunError):
    """An object is missing or fails its checksum."""


class Listed(NamedTuple):
    size: int
    written: datetime


class Objects:
    """The objects of one store. It pickles as its location, so credentials never travel."""

    def __init__(self, location: str) -> None:
        self.location = location.rstrip("/")
        self.backend = locations.open_objects(self.location)

    def __reduce__(self) -> tuple[type["Objects"], tuple[str]]:
        return Objects, (self.location,)

    def url(self, name: str) -> str:
        return f"{self.location}/{name}"

    def create(self, name: str, content: bytes) -> bool:
        """Publish an object whole. Return False, and change nothing, if the name is taken."""
        try:
            self._ask(f"write {name} to", lambda: self.backend.put(name, content, mode="create"))
        except AlreadyExistsError:
            return False
        return True

    def read(self, name: str) -> bytes:
        return self._ask(f"read {name} from", lambda: self.backend.get(name).bytes()).to_bytes()

    def read_range(self, name: str, start: int, size: int) -> bytes:
        request = partial(self.backend.get_range, name, start=start, length=size)
        return self._ask(f"read {name} from", request).to_bytes()

    def list(self, folder: str) -> dict[str, Listed]:
        """Return every object under a folder of the store, sorted by name."""
        found = self._ask("list", lambda: self.backend.list(folder).collect())
        return {
            item["path"]: Listed(item["size"], item["last_modified"])
            for item in sorted(found, key=lambda item: item["path"])
        }

    def folders(self) -> Sequence[str]:
        return self._ask("list", self.backend.list_with_delimiter)["common_prefixes"]

    def delete(self, names: Iterable[str]) -> None:
        for name in names:
            with suppress(DamagedStoreError):  # It is gone already.
                self._ask(f"delete {name} from", partial(self.backend.delete, name))

    @contextmanager
    def explained(self, action: str) -> Iterator[None]:
        """Turn a failed request into an error that names the store."""
        try:
            with locations.reaching(self.location):
                yield
        except AlreadyExistsError:
            raise
        except (BaseError, OSError) as error:
            kind = DamagedStoreError if isinstance(error, FileNotFoundError) else RunError
            cause = "it is missing" if kind is DamagedStoreError else str(error).splitlines()[0]
            raise kind(f"Could not {action} the store {self.location}: {cause}") from None

    def _ask(self, action: str, request: Callable[[], Answer]) -> Answer:
        with self.explained(action):
            return locations.patiently(self.location, request)


def store_exists(location: str) -> bool:
    """Whether a store can be listed. A bucket that cannot be reached raises RunError."""
    if locations.is_remote(location):
        locations.check_reachable(location)
        return True
    return Path(location).is_dir()


def open_store(store: StoreLocation) -> Objects:
    location = locations.resolve(os.fspath(store), ".")
    if not store_exists(location):
        raise InputError(f"There is no store at {location}.")
    return Objects(location)


def create_store(location: str) -> Objects:
    """Open a store for writing, making its folder if need be."""
    if not store_exists(location):
        try:
            Path(location).mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"Cannot make the store {location}: {error.strerror}.") from error
    return Objects(location)


def check_format(version: int, what: str) -> None:
    if version > FORMAT_VERSION:
        raise InputError(
            f"{what} has format version {version}, and this gdm reads up to {FORMAT_VERSION}. "
            "Upgrade gdm."
        )
