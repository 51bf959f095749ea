"""The source that this process runs itself: threads take a reader's pieces one at a time."""

from __future__ import annotations

import copy
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Self

import numpy as np
import pyarrow as pa

from fastscore.columns.arrays import widen_batch
from fastscore.columns.origin import Located, Origin
from fastscore.columns.schemas import empty_batch
from fastscore.columns.types import plain_schema
from fastscore.sources import progress
from fastscore.sources.disk.joining import join_on_disk
from fastscore.sources.disk.sorting import gather_batches
from fastscore.sources.disk.spool import Spool
from fastscore.sources.reader import Frame, Piece, Reader, Stream
from fastscore.sources.source import GREATEST, LEAST, BatchFunction, Partial, Source
from fastscore.sources.steps import Step
from fastscore.system.threads import ordered_map, thread_count


class LocalSource(Source):
    def __init__(self, reader: Reader) -> None:
        super().__init__(reader.schema)
        self.reader = reader
        self.origin = reader  # what the caller gave, which differs once rows are gathered or spooled
        self.mixed_widths = reader.mixed_widths
        self._final_checks: tuple[Callable[[], None], ...] = ()

    def with_reader(self, reader: Reader) -> Self:
        """The same steps on other rows, which have the columns that the steps read."""
        source = copy.copy(self)
        source.reader, source.stored, source.schema = (
            reader,
            reader.schema,
            self.pipeline.schema(reader.schema),
        )
        return source

    def with_final_check(self, check: Callable[[], None]) -> Self:
        """`check` runs at the end of each pass."""
        source = copy.copy(self)
        source._final_checks = (*self._final_checks, check)
        return source

    def batches(self, columns: Sequence[str], labels: Sequence[str] = ()) -> Iterator[Located]:
        """One pass on the caller's thread."""
        for piece in self._pieces(columns, labels):
            yield from piece()
        self._finish_pass()

    def gather(
        self,
        key: Sequence[str],
        columns: Sequence[str],
        function: BatchFunction,
        schema: pa.Schema,
        threads: int | None = None,
    ) -> LocalSource:
        given = plain_schema(self.select(columns))

        def open_columns(wanted: Sequence[str]) -> Iterator[pa.RecordBatch]:
            rows = (batch for batch, _ in self.batches(given.names, key))
            return (batch.select(wanted) for batch in gather_batches(rows, key, given, function, threads))

        gathered = LocalSource(Stream(schema, open_columns, self.reader.restore, is_gathered=True))
        gathered.origin = self.origin
        return gathered

    def join(
        self, other: Any, keys: Sequence[str], value: str, columns: Sequence[str], threads: int | None = None
    ) -> LocalSource:
        """Only the keys go through DuckDB. A second pass then finds each row's result by its position."""
        source = self.in_fixed_order([*columns, *keys])
        theirs = (batch for batch, _ in other.batches([*keys, value]))
        schema = plain_schema(other.select([*keys, value]))
        results = join_on_disk(source.batches(keys), theirs, schema, threads)
        kind = schema.field(value).type
        return source.with_step(Step(tuple(keys), pa.schema([(LEAST, kind), (GREATEST, kind)]), results))

    def stack(self, others: Sequence[Any], columns: Sequence[str], threads: int | None = None) -> LocalSource:
        def open_columns(wanted: Sequence[str]) -> Iterator[pa.RecordBatch]:
            for source in (self, *others):
                for located in source._map(list_piece, wanted, (), threads):
                    yield from (batch for batch, _ in located)

        def list_piece(piece: Piece) -> list[Located]:
            return list(piece())

        return LocalSource(Stream(self.select(columns), open_columns, self.reader.restore, is_gathered=True))

    def in_fixed_order(self, columns: Sequence[str]) -> LocalSource:
        """A source that gives the same rows in each pass. A stream's `columns` are first saved to disk."""
        if self.reader.keeps_order:
            return self
        needed = {*self.pipeline.needed_for(columns)[1], *columns}
        schema = pa.schema([field for field in self.stored if field.name in needed], self.stored.metadata)
        spool = Spool(batch for piece in self.reader.pieces(schema.names) for batch, _ in piece())
        is_gathered = isinstance(self.reader, Stream) and self.reader.is_gathered
        return self.with_reader(
            Stream(schema, spool.select, self.reader.restore, rows=spool.rows, is_gathered=is_gathered)
        )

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
            for batch, origin in piece():
                result, rows = fold(result, [function(batch, origin)]), rows + batch.num_rows
            return result, rows

        total: list[Partial] = []
        done, expected = 0, None if self.pipeline.filtered_by else self.reader.rows
        for result, rows in self._map(reduce_piece, schema.names, labels, threads):
            total, done = fold(total, result), done + rows
            progress.report(done, expected)
        return total[0] if total else function(empty_batch(schema), Origin(position=0))

    def collect(self, threads: int | None = None) -> Any:
        if not isinstance(self.reader, Frame):
            return self.reader.restore(self.returned, functools.partial(self.returned_rows, threads))
        added = self.added
        located = [
            one for some in self._map(lambda piece: list(piece()), added.names, (), threads) for one in some
        ]
        rows = None
        if any(origin.kept is not None for _, origin in located):
            rows = np.concatenate(
                [origin.offsets(len(batch)) + (origin.position or 0) for batch, origin in located]
            )
        return self.reader.attach(
            rows, pa.Table.from_batches((widen_batch(b, added) for b, _ in located), added)
        )

    def returned_rows(self, threads: int | None, by_piece: bool = True) -> Iterator[pa.RecordBatch]:
        """Threads that read `by_piece` are faster, but hold whole row groups."""
        schema, added = self.returned, self.added.names

        def complete(piece: Piece) -> list[pa.RecordBatch]:
            return [self.pipeline.complete(added, schema, *located) for located in piece()]

        pieces = self.reader.pieces(self.stored.names)
        if not by_piece:
            pieces = (functools.partial(iter, [located]) for piece in pieces for located in piece())
        for batches in ordered_map(complete, pieces, thread_count(threads)):
            yield from batches
        self._finish_pass()

    def _map(
        self,
        work: Callable[[Piece], Partial],
        columns: Sequence[str],
        labels: Sequence[str],
        threads: int | None,
    ) -> Iterator[Partial]:
        each = self.reader.thread_bytes(self.pipeline.needed_for(columns)[1])
        yield from ordered_map(work, self._pieces(columns, labels), thread_count(threads, each))
        self._finish_pass()

    def _pieces(self, columns: Sequence[str], labels: Sequence[str]) -> Iterator[Piece]:
        pipeline, inputs = self.pipeline.needed_for(columns)
        if not pipeline.stages:
            return self.reader.pieces(inputs, labels)

        def run(piece: Piece) -> Iterator[Located]:
            return (pipeline.run(columns, *located) for located in piece())

        wanted = set(columns)
        encoded = [*labels, *(name for name in pipeline.filtered_by if name not in wanted)]
        return (functools.partial(run, piece) for piece in self.reader.pieces(inputs, encoded))

    def _finish_pass(self) -> None:
        self.reader.check_unchanged()
        for check in self._final_checks:
            check()

    def _check_stored(self, columns: Sequence[str]) -> None:
        self.reader.check(columns)
