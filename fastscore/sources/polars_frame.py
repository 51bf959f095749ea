"""polars DataFrames and LazyFrames."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import polars as pl
import pyarrow as pa
from polars.io.plugins import register_io_source

from fastscore.sources.arrow import batch_pieces
from fastscore.sources.batching import BATCH_ROWS
from fastscore.sources.local import LocalSource, OpenStream
from fastscore.sources.piece import Piece
from fastscore.sources.source import Extension


class PolarsFrame(LocalSource):
    def __init__(self, frame: pl.DataFrame) -> None:
        self._frame = frame

    @cached_property
    def schema(self) -> pa.Schema:
        return _to_arrow(self._frame.clear()).schema

    @property
    def rows(self) -> int:
        return self._frame.height

    def pieces(self, columns: Sequence[str], labels: Sequence[str] = ()) -> Iterator[Piece]:
        return batch_pieces(_to_arrow(self._frame[list(columns)]).to_batches())

    def restore(self, schema: pa.Schema, open_stream: OpenStream) -> pl.DataFrame:
        return pl.DataFrame(super().restore(schema, open_stream))

    def extend(self, extension: Extension, *, threads: int | None = None) -> pl.DataFrame:
        return self._frame.hstack(pl.DataFrame(self.added_columns(extension, threads)))


class PolarsQuery(LocalSource):
    """A LazyFrame, run by polars' streaming engine."""

    def __init__(self, frame: pl.LazyFrame) -> None:
        self._frame = frame

    @cached_property
    def schema(self) -> pa.Schema:
        return _to_arrow(pl.DataFrame(schema=self._frame.collect_schema())).schema

    def pieces(self, columns: Sequence[str], labels: Sequence[str] = ()) -> Iterator[Piece]:
        # By number, because polars reads a name such as "^a$" or "*" as a pattern.
        query = self._frame.select(pl.nth([self.schema.names.index(name) for name in columns]))
        frames = query.collect_batches(chunk_size=BATCH_ROWS)
        return batch_pieces(batch for frame in frames for batch in _to_arrow(frame.rechunk()).to_batches())

    def restore(self, schema: pa.Schema, open_stream: OpenStream) -> pl.LazyFrame:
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
    # Arrow has no 128-bit integers.
    frame = frame.with_columns(pl.col(pl.Int128, pl.UInt128).cast(pl.Decimal(38, 0)))
    return frame.to_arrow(compat_level=pl.CompatLevel.newest())
