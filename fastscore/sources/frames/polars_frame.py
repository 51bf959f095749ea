"""polars DataFrames and LazyFrames."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
from polars.io.plugins import register_io_source

from fastscore.sources.batching import BATCH_ROWS
from fastscore.sources.reader import Frame, OpenStream, Piece, Reader, Stream, as_table, batch_pieces


def read_polars(frame: pl.DataFrame | pl.LazyFrame) -> Reader:
    if isinstance(frame, pl.DataFrame):
        return PolarsFrame(frame)
    schema = _to_arrow(pl.DataFrame(schema=frame.collect_schema())).schema

    def open_columns(columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
        # By number, because polars reads a name such as "^a$" or "*" as a pattern.
        query = frame.select(pl.nth([schema.get_field_index(name) for name in columns]))
        return (batch for part in _parts(query) for batch in _to_arrow(part.rechunk()).to_batches())

    return Stream(schema, open_columns, _as_lazy_frame)


class PolarsFrame(Frame):
    def __init__(self, frame: pl.DataFrame) -> None:
        self._frame = frame
        self.schema, self.rows = _to_arrow(frame.clear()).schema, frame.height
        self.restore = lambda schema, open_stream: pl.DataFrame(as_table(schema, open_stream))

    def pieces(self, columns: Sequence[str], labels: Sequence[str] = ()) -> Iterator[Piece]:
        return batch_pieces(_to_arrow(self._frame[list(columns)]).to_batches())

    def attach(self, rows: np.ndarray | None, added: pa.Table) -> pl.DataFrame:
        return (self._frame if rows is None else self._frame[rows]).hstack(pl.DataFrame(added))


def _parts(query: pl.LazyFrame) -> Iterator[pl.DataFrame]:
    if hasattr(query, "collect_batches"):
        yield from query.collect_batches(chunk_size=BATCH_ROWS)
        return
    with tempfile.TemporaryDirectory(
        prefix="fastscore-"
    ) as folder:  # before 1.34, polars streams only to files
        query.sink_parquet(
            path := Path(folder, "rows"), compression="uncompressed", row_group_size=BATCH_ROWS
        )
        saved = pl.scan_parquet(path)
        for start in range(0, saved.select(pl.len()).collect().item(), BATCH_ROWS):
            yield saved.slice(start, BATCH_ROWS).collect()


def _as_lazy_frame(schema: pa.Schema, open_stream: OpenStream) -> pl.LazyFrame:
    def scan(
        columns: list[str] | None, predicate: pl.Expr | None, limit: int | None, batch_size: Any
    ) -> Iterator[pl.DataFrame]:
        for batch in open_stream():
            frame = pl.DataFrame(batch)
            if limit is not None:
                frame = frame.head(limit)
                limit -= frame.height
            if predicate is not None:
                frame = frame.filter(predicate)
            yield frame if columns is None else frame[columns]
            if limit == 0:
                return

    return register_io_source(scan, schema=pl.DataFrame(schema.empty_table()).schema)


def _to_arrow(frame: pl.DataFrame) -> pa.Table:
    # Arrow has no 128-bit integers, and few functions for the views in which polars holds text.
    wide = [column for column in frame if str(column.dtype).endswith("Int128")]
    frame = frame.with_columns(column.cast(pl.Decimal(38, 0)) for column in wide)
    return frame.to_arrow(compat_level=pl.CompatLevel.oldest())
