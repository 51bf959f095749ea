"""Arrow data in memory, and streams of it."""

from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa

from fastscore.columns.schemas import empty_batch
from fastscore.sources.reader import OpenStream, Restore, Stream, as_table


def read_table(table: pa.Table, restore: Restore = as_table) -> Stream:
    return Stream(table.schema, lambda columns: table.select(columns).to_batches(), restore, rows=len(table))


def read_batch(batch: pa.RecordBatch) -> Stream:
    def as_batch(schema: pa.Schema, open_stream: OpenStream) -> pa.RecordBatch:
        return pa.concat_batches(list(open_stream()) or [empty_batch(schema)])

    return read_table(pa.Table.from_batches([batch]), as_batch)


def read_stream(stream: Any) -> Stream:
    """A RecordBatchReader or any other `__arrow_c_stream__`, which gives its rows only once."""
    reader = stream if isinstance(stream, pa.RecordBatchReader) else pa.RecordBatchReader.from_stream(stream)
    unread = [reader]

    def open_once(columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
        if not unread:
            raise ValueError("this job reads the data twice, and a stream cannot: pass a table or files")
        return (batch.select(columns) for batch in unread.pop())

    return Stream(reader.schema, open_once, lazy_reader, is_single_use=True)


def lazy_reader(schema: pa.Schema, open_stream: OpenStream) -> pa.RecordBatchReader:
    """A reader that opens the stream when its first batch is asked for."""

    def batches() -> Iterator[pa.RecordBatch]:
        yield from open_stream()

    return pa.RecordBatchReader.from_batches(schema, batches())
