"""One dataset as a lazy xarray.Dataset whose reads are checked."""

from typing import Any

import numpy as np
import xarray as xr
import zarr
from xarray.backends import BackendArray, BackendEntrypoint
from xarray.core import indexing

from gdm.storage.integrity import open_group, reading
from gdm.storage.objects import Objects


def open_dataset(objects: Objects, name: str) -> xr.Dataset:
    """Open a finished dataset. Indexing it reads only the chunks that it needs."""
    return xr.open_dataset(name, engine=_Backend, objects=objects)


class _Backend(BackendEntrypoint):
    open_dataset_parameters = ("filename_or_obj", "drop_variables", "objects")

    def open_dataset(self, filename_or_obj: Any, **options: Any) -> xr.Dataset:
        objects = options["objects"]
        group = open_group(objects, filename_or_obj)
        attributes: dict[str, Any] = group.attrs.asdict()
        variables = {
            name: xr.Variable(
                getattr(array.metadata, "dimension_names"),  # noqa: B009 (Zarr 3 only)
                indexing.LazilyIndexedArray(_CheckedArray(objects, array)),
                array.attrs.asdict(),
            )
            for name, array in sorted(group.arrays())
        }
        labels = attributes.pop("coordinates").split()
        coordinates = {
            name: variables.pop(name)
            for name, variable in list(variables.items())
            if name in labels or variable.dims == (name,)
        }
        return xr.Dataset(variables, xr.Coordinates(coordinates, indexes={}), attributes)


class _CheckedArray(BackendArray):
    def __init__(self, objects: Objects, array: zarr.Array) -> None:
        self.objects = objects
        self.array = array
        self.shape = array.shape
        # pandas and scikit-learn handle text as objects, but not as NumPy's StringDType.
        self.dtype = np.dtype(object) if array.dtype.kind == "T" else array.dtype

    def __getitem__(self, key: indexing.ExplicitIndexer) -> np.ndarray:
        support = indexing.IndexingSupport.OUTER
        return indexing.explicit_indexing_adapter(key, self.shape, support, self._read)

    def _read(self, key: tuple[Any, ...]) -> np.ndarray:
        with reading(self.objects, self.array.path):
            return np.asarray(self.array.oindex[key], dtype=self.dtype)
