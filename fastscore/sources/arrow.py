"""Arrow data in memory, and streams of it."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import pyarrow as pa

from fastscore.columns.origin import Origin
from fastscore.columns.schemas import empty_batch
from fastscore.sources.batching import resized
from fastscore.sources.local import LocalSource, OpenStream
from fastscore.sources.piece import Piece


def batch_pieces(batches: Iterable[pa.RecordBatch]) -> Iterator[Piece]:
    """A piece for each batch of the whole input."""
    row = 0
    for batch in resized(batches):
        yield Piece(partial(iter, [(batch, Origin(row=row, position=row))]))
        row += batch.num_rows


class Stream(LocalSource):
    """Batches that come one after another. `open_stream` is called once for each pass."""

    def __init__(self, schema: pa.Schema, open_stream: OpenStream) -> None:
        self._schema = schema
        self._open_stream = open_stream

    @property
    def schema(self) -> pa.Schema:
        return self._schema

    def pieces(self, columns: Sequence[str], labels: Sequence[str] = ()) -> Iterator[Piece]:
        return batch_pieces(batch.select(columns) for batch in self._open_stream())


class ArrowTable(Stream):
    def __init__(self, table: pa.Table) -> None:
        super().__init__(table.schema, lambda: iter(table.to_batches()))
        self._rows = table.num_rows

    @property
    def rows(self) -> int:
        return self._rows


class ArrowBatch(ArrowTable):
    def __init__(self, batch: pa.RecordBatch) -> None:
        super().__init__(pa.Table.from_batches([batch]))

    def restore(self, schema: pa.Schema, open_stream: OpenStream) -> pa.RecordBatch:
        return pa.concat_batches(list(open_stream()) or [empty_batch(schema)])


class ArrowReader(Stream):
    """A RecordBatchReader or any other `__arrow_c_stream__`, which gives its rows only once."""

    def __init__(self, stream: Any) -> None:
        is_reader = isinstance(stream, pa.RecordBatchReader)
        reader = stream if is_reader else pa.RecordBatchReader.from_stream(stream)
        unread = [reader]

        def open_once() -> Iterator[pa.RecordBatch]:
            if not unread:
                raise ValueError("this job reads the data twice, and a stream cannot: pass a table or files")
            return iter(unread.pop())

        super().__init__(reader.schema, open_once)

    def restore(self, schema: pa.Schema, open_stream: OpenStream) -> pa.RecordBatchReader:
        return lazy_reader(schema, open_stream)


def lazy_reader(schema: pa.Schema, open_stream: OpenStream) -> pa.RecordBatchReader:
    """A reader that opens the stream when its first batch is asked for."""

    def batches() -> Iterator[pa.RecordBatch]:
        yield from open_stream()

    return pa.RecordBatchReader.from_batches(schema, batches())
