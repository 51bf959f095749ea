"""A Zarr store on one of Arrow's filesystems, so that a URI means for a grid what it does for a table."""

import asyncio
from collections.abc import AsyncIterator
from typing import Any

from pyarrow.fs import FileType
from zarr.abc.store import OffsetByteRequest, RangeByteRequest, SuffixByteRequest
from zarr.storage import MemoryStore

from fastscore.system.locations import Location


class RemoteStore(MemoryStore):
    """Read-only. The base class supplies the parts of the interface that reading never uses."""

    def __init__(self, location: Location) -> None:
        super().__init__(read_only=True)
        self._location = location

    def __str__(self) -> str:
        return str(self._location)

    def __eq__(self, other: object) -> bool:
        return self is other

    async def get(self, key: str, prototype: Any = None, byte_range: Any = None) -> Any:
        try:
            return prototype.buffer.from_bytes(await asyncio.to_thread(self._read, key, byte_range))
        except FileNotFoundError:  # as is a chunk of nothing but fill values
            return None

    def _read(self, key: str, wanted: Any) -> bytes:
        with self._location.filesystem.open_input_file((self._location / key).path) as file:
            start, stop = 0, file.size()
            match wanted:
                case RangeByteRequest():
                    start, stop = wanted.start, min(wanted.end, stop)
                case OffsetByteRequest():
                    start = wanted.offset
                case SuffixByteRequest():
                    start = max(0, stop - wanted.suffix)
            return file.read_at(stop - start, start)

    async def exists(self, key: str) -> bool:
        return (await asyncio.to_thread((self._location / key).info)).type == FileType.File

    async def list_dir(self, prefix: str) -> AsyncIterator[str]:
        folder = self._location / prefix.strip("/") if prefix.strip("/") else self._location
        for info in await asyncio.to_thread(folder.listing):
            yield info.base_name
