"""Reading Zarr so that a missing or damaged shard is an error, never numbers."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import zarr
from zarr.storage import ObjectStore, StorePath

from gdm.storage.objects import DamagedStoreError, Objects, check_format
from gdm.storage.schema import ROOT

# Reading a dataset of this size to check it takes a fraction of a second.
ALWAYS_READ_BYTES = 2**26


def open_group(objects: Objects, dataset: str) -> zarr.Group:
    path = StorePath(_WholeStore(objects.backend, read_only=True), dataset)
    with reading(objects, dataset):
        group = zarr.open_group(path, mode="r", zarr_format=3, use_consolidated=True)
    check_format(int(str(group.attrs["format_version"])), objects.url(dataset))
    return group


def read_part(objects: Objects, dataset: str, name: str, region: Any = ...) -> np.ndarray:
    """Read a region of one array, without the cost of importing xarray."""
    array: Any = open_group(objects, dataset)[name]
    with reading(objects, array.path):
        return array[region]


@contextmanager
def reading(objects: Objects, name: str) -> Iterator[None]:
    """Tell damage, which Zarr raises as ValueError, from a store that cannot be reached."""
    try:
        with objects.explained(f"read {name} from"):
            yield
    except ValueError as error:
        raise DamagedStoreError(
            f"{objects.url(name)} is damaged: {str(error).splitlines()[0].rstrip('.')}. "
            "`gdm run STUDY --verify` rebuilds it."
        ) from error


def damaged_objects(objects: Objects, dataset: str, read_all: bool) -> list[str]:
    """Return a finished dataset's missing shards and, if it is read, those that fail a checksum."""
    present = objects.list(dataset)
    read_all = read_all or sum(listed.size for listed in present.values()) <= ALWAYS_READ_BYTES
    try:
        arrays = dict(open_group(objects, dataset).arrays())
    except DamagedStoreError:
        return [f"{dataset}/{ROOT}"]
    return [
        name
        for array in arrays.values()
        for name, region in _shards(array)
        if name not in present or (read_all and not _readable(objects, array, region))
    ]


def _shards(array: zarr.Array) -> Iterator[tuple[str, tuple[slice, ...]]]:
    axes = [
        [(index, slice(start, start + side)) for index, start in enumerate(range(0, size, side))]
        for size, side in zip(array.shape, array.shards or array.chunks, strict=True)
    ]
    for shard in itertools.product(*axes):
        index, region = zip(*shard, strict=True)
        yield "/".join([array.path, "c", *map(str, index)]), region


def _readable(objects: Objects, array: zarr.Array, region: tuple[slice, ...]) -> bool:
    try:
        with reading(objects, array.path):
            array[region]
    except DamagedStoreError:
        return False
    return True


class _WholeStore(ObjectStore):
    """Every chunk is written, so an absent one is lost. Zarr would fill it in silently."""

    async def get(self, key: str, prototype: Any, byte_range: Any = None) -> Any:
        content = await super().get(key, prototype, byte_range)
        if content is None or len(content) == 0:
            raise ValueError(f"{key} is missing or empty")
        return content
