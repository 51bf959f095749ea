"""Sources that this process reads itself, in pieces that threads take one at a time."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from fastscore.columns.origin import Origin
from fastscore.columns.schemas import empty_batch
from fastscore.sources import progress
from fastscore.sources.piece import Listing, Located, Piece
from fastscore.sources.source import Extension, Partial, Source
from fastscore.sources.writing import write_scores
from fastscore.system.threads import ordered_map, thread_count

OpenStream = Callable[[], Iterator[pa.RecordBatch]]

# What is left of 500 MB beside the libraries and the compiler.
_BYTES_FOR_THREADS = 200_000_000


class LocalSource(Source):
    """A subclass gives `schema` and `pieces`, and `restore` if it stands for other than a Table."""

    has_positions = True

    @property
    def rows(self) -> int | None:
        """How many rows there are, if that is known without reading them."""
        return None

    @property
    def listing(self) -> Listing | None:
        """The files that the rows come from, if they do."""
        return None

    @abstractmethod
    def pieces(self, columns: Sequence[str], labels: Sequence[str] = ()) -> Iterator[Piece]:
        """All the rows in order, as batches of exactly `columns`. See `reduce` for `labels`."""

    def restore(self, schema: pa.Schema, open_stream: OpenStream) -> Any:
        """Batches as the kind of table that was given. A lazy kind opens the stream at each use."""
        return pa.Table.from_batches(open_stream(), schema)

    def thread_bytes(self, columns: Sequence[str]) -> int:
        """About how much memory each thread takes to read `columns` from files; 0 if it reads none."""
        return 0

    def batches(self, columns: Sequence[str]) -> Iterator[Located]:
        for piece in self.pieces(columns):
            yield from piece.read()

    def reduce(
        self,
        columns: Sequence[str],
        function: Callable[[pa.RecordBatch, Origin], Partial],
        merge: Callable[[Partial, Partial], Partial],
        *,
        labels: Sequence[str] = (),
        threads: int | None = None,
    ) -> Partial:
        schema = self.select(columns)

        def fold(earlier: list[Partial], later: list[Partial]) -> list[Partial]:
            return [merge(earlier[0], later[0])] if earlier and later else earlier or later

        def reduce_piece(piece: Piece) -> tuple[list[Partial], int]:
            result: list[Partial] = []
            rows = 0
            for batch, origin in piece.read():
                result = fold(result, [function(batch, origin)])
                rows += batch.num_rows
            return result, rows

        if threads is None and (each := self.thread_bytes(schema.names)):
            threads = min(thread_count(None), max(1, _BYTES_FOR_THREADS // each))
        total: list[Partial] = []
        done, expected = 0, self.rows
        pieces = self.pieces(schema.names, labels)
        for result, rows in ordered_map(reduce_piece, pieces, thread_count(threads)):
            total = fold(total, result)
            done += rows
            progress.report(done, expected)
        return total[0] if total else function(empty_batch(schema), Origin(position=0))

    def map(
        self,
        columns: Sequence[str],
        function: Callable[[pa.RecordBatch, Origin], pa.RecordBatch],
        schema: pa.Schema,
    ) -> LocalSource:
        return Mapped(self, tuple(columns), function, schema)

    def extend(self, extension: Extension, *, threads: int | None = None) -> Any:
        self.select(extension.columns)
        open_stream = partial(self._applied, extension.append, self.schema.names, threads)
        return self.restore(extension.schema(self.schema), open_stream)

    def added_columns(self, extension: Extension, threads: int | None) -> pa.Table:
        """Just the new columns, for a frame that keeps its own as they are."""
        batches = self._applied(extension.function, self.select(extension.columns).names, threads)
        return pa.Table.from_batches(batches, extension.added)

    def _applied(
        self,
        function: Callable[[pa.RecordBatch, Origin], pa.RecordBatch],
        columns: list[str],
        threads: int | None,
    ) -> Iterator[pa.RecordBatch]:
        def apply(piece: Piece) -> list[pa.RecordBatch]:
            return [function(*located) for located in piece.read()]

        for batches in ordered_map(apply, self.pieces(columns), thread_count(threads)):
            yield from batches

    def write(
        self, extension: Extension, directory: Path, *, settings: str, threads: int | None = None
    ) -> None:
        self.select(extension.columns)
        write_scores(self, extension, directory, settings, thread_count(threads))


class Derived(LocalSource):
    """Rows made from those of another source, which come back as its kind of table."""

    _inner: LocalSource

    @property
    def listing(self) -> Listing | None:
        return self._inner.listing

    def restore(self, schema: pa.Schema, open_stream: OpenStream) -> Any:
        return self._inner.restore(schema, open_stream)


class Mapped(Derived):
    """Another source's batches, each passed through a function by the thread that reads it."""

    def __init__(
        self,
        inner: LocalSource,
        columns: tuple[str, ...],
        function: Callable[[pa.RecordBatch, Origin], pa.RecordBatch],
        schema: pa.Schema,
    ) -> None:
        self._inner = inner
        self._columns = columns
        self._function = function
        self._schema = schema

    @property
    def schema(self) -> pa.Schema:
        return self._schema

    def thread_bytes(self, columns: Sequence[str]) -> int:
        return self._inner.thread_bytes(self._columns)

    def pieces(self, columns: Sequence[str], labels: Sequence[str] = ()) -> Iterator[Piece]:
        def read(piece: Piece) -> Iterator[Located]:
            for batch, origin in piece.read():
                yield self._function(batch, origin).select(columns), origin

        for piece in self._inner.pieces(self._columns):
            yield Piece(partial(read, piece), piece.part)
