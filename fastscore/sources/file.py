"""What a file format must give for its files to be part of a data set."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from contextlib import contextmanager
from dataclasses import dataclass

import pyarrow as pa
from pyarrow.fs import FileSystem

from fastscore.sources.batching import BATCH_BYTES
from fastscore.sources.csv.roles import ColumnRoles
from fastscore.sources.source import Bounds


@dataclass(frozen=True)
class Stretch:
    """Consecutive rows of a file, which `read` gives on any thread, a batch at a time."""

    first_row: int
    read: Callable[[], Iterable[pa.RecordBatch]]


class DataFile(ABC):
    """One file. Making the object reads its header or footer, and leaves nothing open.

    Partition columns, casts to the data set's types and positions are the data set's business.
    """

    schema: pa.Schema
    rows: int | None = None  # None where only reading tells; such files are read one after another
    indivisible_rows = 0  # the most rows that cannot be shared between two stretches

    def __init__(self, path: str, filesystem: FileSystem, wanted: ColumnRoles) -> None:
        self.path = path
        self.filesystem = filesystem

    @abstractmethod
    def stretches(self, columns: Sequence[str], labels: Sequence[str]) -> Iterator[Stretch]:
        """The rows in order. `columns` are all in `schema`; `labels` may come dictionary-encoded."""

    def thread_bytes(self, columns: Sequence[str]) -> int:
        """The batch being read, the one before it and their scores, and as much again in the allocators."""
        return 6 * BATCH_BYTES

    def keep_as_text(self, columns: Set[str]) -> None:  # noqa: B027
        """Other files hold these columns as text. Only a format that guesses its types can follow them."""

    def prune(self, columns: Sequence[str], may_match: Callable[[Bounds], bool]) -> "DataFile":
        """This file without the stretches that its statistics rule out."""
        return self


@contextmanager
def naming(path: str) -> Iterator[None]:
    """Arrow's errors do not say which file is damaged."""
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        if isinstance(error, MemoryError | FileNotFoundError | PermissionError):
            raise
        raise ValueError(f"cannot read {path}: {error}") from error
