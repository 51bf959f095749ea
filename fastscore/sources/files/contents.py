"""A file of a data set, and what a format must give for its rows to be read."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal, NamedTuple

import pyarrow as pa
from pyarrow.fs import FileInfo

from fastscore.sources.batching import BATCH_BYTES
from fastscore.system.locations import Location
from fastscore.where.conditions import Condition

Format = Literal["parquet", "ipc", "csv"]
# The number of a row, and what reads the batches from there on, on any thread.
Stretch = tuple[int, Callable[[], Iterable[pa.RecordBatch]]]


class Version(NamedTuple):
    """Changes whenever a file's rows may have."""

    size: int | None
    modified: int | None
    changed: int = 0  # a copy can keep the size and the modification time, but not this


@dataclass(frozen=True)
class DataFile:
    location: Location
    format: Format
    name: str  # its path below the data set's root
    partition: Mapping[str, pa.Scalar]
    version: Version | None  # None for a table format's files, which never change
    is_named: bool = False  # the caller named it outright


class Contents(ABC):
    """An opened file. Opening reads its header or footer, and leaves no handle behind.

    Partition columns, casts to the data set's types and positions are the data set's business.
    """

    schema: pa.Schema
    rows: int | None = None  # None where only reading tells
    indivisible_rows = 0  # the most rows that cannot be shared between two stretches
    notes: Mapping[bytes, bytes] = {}  # what the writer noted in the footer
    fingerprint = ""  # of the content, where the format gives one without reading it all
    legacy_times: frozenset[str] = frozenset()  # columns that other readers type differently
    intervals: frozenset[str] = frozenset()  # columns of Parquet's INTERVAL, which Arrow reads as bytes

    @abstractmethod
    def stretches(
        self, columns: Sequence[str], labels: Sequence[str], where: Condition | None
    ) -> Iterator[Stretch]:
        """The rows in order, without some that fail `where`. `labels` may come dictionary-encoded."""

    def thread_bytes(self, columns: Sequence[str]) -> int:
        """The batch being read, the one before it and their scores, and as much again in the allocators."""
        return 6 * BATCH_BYTES

    def is_too_wide(self, columns: Sequence[str]) -> bool:
        """Whether a reader for each thread would take too much memory, so that they share one's columns."""
        return False


def version_of(location: Location, info: FileInfo | None = None) -> Version:
    if not location.is_local:
        info = info or location.info()
        return Version(info.size, info.mtime and int(info.mtime.timestamp()))  # a HEAD tells only seconds
    try:
        status = os.stat(location.path)
    except FileNotFoundError:
        return Version(None, None)
    return Version(status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@contextmanager
def naming(place: object) -> Iterator[None]:
    """Arrow's errors do not say which file is damaged."""
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        if isinstance(error, MemoryError | FileNotFoundError | PermissionError):
            raise
        raise ValueError(f"cannot read {place}: {error}") from error
