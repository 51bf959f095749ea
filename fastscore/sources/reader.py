"""What a `LocalSource` reads its rows from."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from fastscore.columns.origin import Located, Origin
from fastscore.columns.schemas import select_fields
from fastscore.sources.batching import resized

# Reads consecutive rows, a batch at a time, on any thread and independently of the other pieces.
Piece = Callable[[], Iterable[Located]]
OpenStream = Callable[[], Iterator[pa.RecordBatch]]
Restore = Callable[[pa.Schema, OpenStream], Any]


def as_table(schema: pa.Schema, open_stream: OpenStream) -> pa.Table:
    return pa.Table.from_batches(open_stream(), schema)


class Reader(ABC):
    schema: pa.Schema
    rows: int | None = None  # if that is known without reading them
    keeps_order = True  # each pass gives the rows in the same order
    is_single_use = False
    mixed_widths: frozenset[str] = frozenset()
    # Turns batches into the kind of table that was given. A lazy kind opens the stream at each use.
    restore: Restore = staticmethod(as_table)

    @abstractmethod
    def pieces(self, columns: Sequence[str], labels: Sequence[str] = ()) -> Iterator[Piece]:
        """All the rows in order, as batches of exactly `columns`. `labels` may come dictionary-encoded."""

    def check(self, columns: Sequence[str]) -> None:
        """Refuse the columns that do not exist or cannot be read."""
        select_fields(self.schema, columns)

    def check_unchanged(self) -> None:  # noqa: B027
        """After a pass, refuse its result if the data was replaced meanwhile."""

    def thread_bytes(self, columns: Sequence[str]) -> int:
        """About how much memory each thread takes to read `columns`; 0 if they are in memory already."""
        return 0

    def type_notes(self) -> Mapping[bytes, bytes]:
        """What pandas and Spark note in a Parquet file about types that it cannot express."""
        return self.schema.metadata or {}


class Stream(Reader):
    """Batches that come one after another. `open_columns` is called once for each pass."""

    def __init__(
        self,
        schema: pa.Schema,
        open_columns: Callable[[Sequence[str]], Iterable[pa.RecordBatch]],
        restore: Restore = as_table,
        *,
        rows: int | None = None,
        is_single_use: bool = False,
        is_gathered: bool = False,
    ) -> None:
        self.schema, self.restore, self.rows, self.is_single_use = schema, restore, rows, is_single_use
        self.keeps_order = rows is not None  # a query may give its rows in any order
        self.is_gathered = is_gathered
        self._open_columns = open_columns

    def pieces(self, columns: Sequence[str], labels: Sequence[str] = ()) -> Iterator[Piece]:
        return batch_pieces(self._open_columns(columns), self.is_gathered)


class Frame(Reader):
    """A data frame in memory. Only what a job reads is converted, so the rest comes back untouched."""

    @abstractmethod
    def attach(self, rows: np.ndarray | None, added: pa.Table) -> Any:
        """These rows of the frame, or all of them, followed by the columns `added`."""


def batch_pieces(batches: Iterable[pa.RecordBatch], is_gathered: bool = False) -> Iterator[Piece]:
    """A piece for each batch. Gathered rows are none of the input's, so they have no number in it."""
    row = 0
    for batch in resized(batches):
        yield partial(iter, [(batch, Origin(row=None if is_gathered else row, position=row))])
        row += batch.num_rows
