"""Publishing a dataset: whole shards first, in any order and from anywhere, and its root last."""

import json
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import zarr
from zarr.codecs import Crc32cCodec
from zarr.errors import ZarrUserWarning
from zarr.storage import MemoryStore

from gdm.storage.objects import FORMAT_VERSION, Objects
from gdm.storage.schema import FIT_COORDINATES, ROOT, VARIABLES, Tiling


@dataclass(frozen=True)
class Array:
    """The declaration of one array. Without a tiling it is a single chunk."""

    name: str
    dims: tuple[str, ...]
    shape: tuple[int, ...]
    dtype: str = "float32"
    tiling: Tiling | None = None

    def shard_name(self, *index: int) -> str:
        return "/".join([self.name, "c", *map(str, index)])


@dataclass(frozen=True)
class DatasetWriter:
    objects: Objects
    name: str

    def write_shard(self, array: Array, corner: tuple[int, ...], values: np.ndarray) -> None:
        """Publish the shard that starts at `corner`. `values` fill it, up to the array's end."""
        encoded: dict[str, Any] = {}
        region = tuple(slice(at, at + size) for at, size in zip(corner, values.shape, strict=True))
        _declare(MemoryStore(encoded), array)[region] = values
        self._publish(encoded, [name for name in encoded if not name.endswith(ROOT)])

    def commit(
        self,
        sharded: list[Array],
        variables: Mapping[str, np.ndarray],
        coordinates: Mapping[str, tuple[str, np.ndarray]],
        attributes: Mapping[str, Any],
    ) -> None:
        """Write the small arrays and all metadata. The shards of `sharded` must be in place."""
        encoded: dict[str, Any] = {}
        memory = MemoryStore(encoded)
        labels = " ".join(name for name, (dim, _) in coordinates.items() if name != dim)
        attributes = {"format_version": FORMAT_VERSION, **attributes, "coordinates": labels}
        zarr.create_group(memory, attributes=attributes)
        for array in sharded:
            _declare(memory, array)
        for name, values in variables.items():
            _declare(memory, Array(name, VARIABLES[name].dims, values.shape))[...] = values
        for name, (dim, values) in coordinates.items():
            dtype = "str" if values.dtype.kind in "OUT" else values.dtype.name
            _declare(memory, Array(name, (dim,), values.shape, dtype))[...] = values
        with warnings.catch_warnings():
            # Consolidated metadata is an extension of Zarr 3, and the one that xarray looks for.
            warnings.simplefilter("ignore", ZarrUserWarning)
            zarr.consolidate_metadata(memory)
        self._publish(encoded, sorted(encoded, key=lambda name: name == ROOT))

    def _publish(self, encoded: dict[str, Any], names: list[str]) -> None:
        for name in names:
            self.objects.create(f"{self.name}/{name}", encoded[name].to_bytes())


def json_text(value: Any) -> str:
    """Encode nested values as one attribute, which NetCDF and xarray both handle."""
    return json.dumps(value, sort_keys=True, ensure_ascii=False)


def _declare(memory: MemoryStore, array: Array) -> zarr.Array:
    known = VARIABLES.get(array.name)
    description = known.description if known else FIT_COORDINATES.get(array.name)
    return zarr.create_array(
        memory,
        name=array.name,
        shape=array.shape,
        dtype=array.dtype,
        chunks=array.tiling.chunks if array.tiling else array.shape,
        shards=array.tiling.shards if array.tiling else None,
        dimension_names=array.dims,
        # Learned floats do not compress, but a checksum turns damage into an error.
        compressors=Crc32cCodec(),
        fill_value=np.nan if array.dtype.startswith("float") else None,
        attributes={"long_name": description} if description else {},
        config={"write_empty_chunks": True},
    )
