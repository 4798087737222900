"""The cache: records of arrays and plain values, found by key and stored in packs.

A pack is its index followed by its records, all in MessagePack. Its name holds the checksum and
the length of the index, and the index holds the checksum of each record.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import msgpack
import numpy as np

from gdm.storage.keys import checksum
from gdm.storage.objects import DamagedStoreError, Objects

Record = dict[str, Any]

PACK_NAME = re.compile(r"cache/[0-9a-f]{32}-\d+\.pack")
PACK_BYTES = 64 * 2**20
_ARRAY = 1  # The MessagePack extension type of an array.


class Entry(NamedTuple):
    """Where a record is, with the few facts that planning needs without reading it."""

    pack: str
    start: int
    size: int
    checksum: str
    facts: tuple[Any, ...]


def write_records(objects: Objects, items: Iterable[tuple[str, Record, tuple[Any, ...]]]) -> None:
    """Store (key, record, facts) items. The same items always make the same packs."""
    index: list[tuple[Any, ...]] = []
    body = bytearray()
    for key, record, facts in items:
        content = msgpack.packb(record, default=_encode)
        index.append((key, len(body), len(content), checksum(content), facts))
        body += content
        if len(body) >= PACK_BYTES:
            _write_pack(objects, index, body)
            index, body = [], bytearray()
    if index:
        _write_pack(objects, index, body)


def read_records(objects: Objects, entries: Sequence[Entry]) -> list[Record]:
    """Return the records in the order given, with one request a pack."""
    contents = _read_contents(objects, entries)
    return [msgpack.unpackb(contents[entry.checksum], ext_hook=_decode) for entry in entries]


class Cache:
    """The index of a store's packs. A pack that fails a checksum is left out and noted."""

    def __init__(self, objects: Objects) -> None:
        self.objects = objects
        self.entries: dict[str, Entry] = {}
        self.damaged: set[str] = set()
        self._seen: set[str] = set()
        self.refresh()

    def refresh(self) -> None:
        """Take in the packs that were written since the last look."""
        new = {
            name: listed.size
            for name, listed in self.objects.list("cache").items()
            if name not in self._seen and PACK_NAME.fullmatch(name)
        }
        self._seen.update(new)
        with ThreadPoolExecutor(8) as threads:
            for entries in threads.map(self._read_index, new, new.values()):
                for key, entry in entries:
                    self.entries.setdefault(key, entry)

    def verify(self, keys: Iterable[str]) -> None:
        """Check the records of these keys, where stored, against their checksums."""
        wanted = _by_pack(self.entries[key] for key in keys if key in self.entries)
        for pack, entries in wanted.items():
            try:
                _read_contents(self.objects, entries)
            except DamagedStoreError:
                self.damaged.add(pack)
                self.entries = {key: e for key, e in self.entries.items() if e.pack != pack}

    def delete_damaged(self) -> None:
        """Make way for the packs that will be computed again under the same names."""
        self.objects.delete(self.damaged)
        self._seen -= self.damaged
        self.damaged = set()

    def _read_index(self, pack: str, size: int) -> list[tuple[str, Entry]]:
        expected, length = re.split(r"[/.-]", pack)[1:3]
        body = int(length)
        head = self.objects.read_range(pack, 0, body) if size > body else b""
        rows = msgpack.unpackb(head, use_list=False) if checksum(head) == expected else ()
        if not rows or body + sum(row[2] for row in rows) != size:
            self.damaged.add(pack)
            return []
        return [(key, Entry(pack, body + start, *rest)) for key, start, *rest in rows]


def _write_pack(objects: Objects, index: list[tuple[Any, ...]], body: bytearray) -> None:
    head = msgpack.packb(index, default=_encode)
    objects.create(f"cache/{checksum(head)}-{len(head)}.pack", head + body)


def _by_pack(entries: Iterable[Entry]) -> dict[str, list[Entry]]:
    packs = defaultdict(list)
    for entry in entries:
        packs[entry.pack].append(entry)
    return packs


def _read_contents(objects: Objects, entries: Sequence[Entry]) -> dict[str, bytes]:
    """Return the records' bytes by checksum."""
    contents = {}
    for pack, wanted in _by_pack(entries).items():
        start = min(entry.start for entry in wanted)
        span = objects.read_range(pack, start, max(e.start + e.size for e in wanted) - start)
        for entry in wanted:
            content = span[entry.start - start : entry.start - start + entry.size]
            if checksum(content) != entry.checksum:
                raise DamagedStoreError(
                    f"{objects.url(pack)} fails its checksum. Run the study again to replace it."
                )
            contents[entry.checksum] = content
    return contents


def _encode(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    fields = (value.dtype.str, value.shape, value.tobytes())
    return msgpack.ExtType(_ARRAY, msgpack.packb(fields))


def _decode(_code: int, content: bytes) -> np.ndarray:
    dtype, shape, data = msgpack.unpackb(content)
    return np.frombuffer(data, dtype).reshape(shape)
