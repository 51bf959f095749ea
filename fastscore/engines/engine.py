"""What Spark and Dask have in common: a lazy frame in partitions, and tasks that run on each."""

from __future__ import annotations

import copy
from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, ClassVar, Self

import pyarrow as pa

from fastscore.columns.arrays import plain_batch
from fastscore.columns.hashing import hash_keys
from fastscore.columns.origin import Origin
from fastscore.columns.schemas import empty_batch, internal, select_fields
from fastscore.columns.types import plain_schema
from fastscore.engines.tasks import Task
from fastscore.sources.source import GREATEST, LEAST, BatchFunction, Partial, Source
from fastscore.sources.steps import Pipeline, Step
from fastscore.system.threads import thread_count
from fastscore.where.conditions import Condition

_HASH = internal("hash")


class EngineSource(Source):
    """An engine's frame. Steps wait to run in the task that needs their rows, which so stay in Arrow."""

    writer: ClassVar[str]  # how the engine writes a frame as Parquet

    def __init__(self, frame: Any, schema: pa.Schema) -> None:
        super().__init__(schema)
        self.frame, self.frame_schema = frame, schema
        self._is_callers = True  # the frame is the one that was given, so its rows can come back untouched
        self._gather: BatchFunction | None = None

    def filter(self, condition: Condition) -> Self:
        """The engine's own filter skips files. Its rules for NaN and text differ, so ours then follows."""
        source = super().filter(condition)
        source.frame = self._skipping_files(condition) if self._is_callers else self.frame
        return source

    def gather(
        self,
        key: Sequence[str],
        columns: Sequence[str],
        function: BatchFunction,
        schema: pa.Schema,
        threads: int | None = None,
    ) -> Self:
        hashed = self.with_step(
            Step(tuple(key), pa.schema([(_HASH, pa.int64())]), partial(_hashes, tuple(key)))
        )
        frame, held = hashed._as_frame([*columns, _HASH])
        source = self._holding(self._shuffled(frame), held)
        source.stored = source.schema = schema
        source._gather = function
        return source

    def join(
        self, other: Any, keys: Sequence[str], value: str, columns: Sequence[str], threads: int | None = None
    ) -> Self:
        ours, held = self._as_frame([*keys, *columns])
        kind = plain_schema(other.select([value])).field(0).type
        joined = self._joined(ours, other, keys, value)
        return self._holding(joined, pa.schema([*held, (LEAST, kind), (GREATEST, kind)]))

    def stack(self, others: Sequence[Any], columns: Sequence[str], threads: int | None = None) -> Self:
        frames, schemas = zip(*(source._as_frame(columns) for source in (self, *others)), strict=True)
        return self._holding(self._stacked(frames), schemas[0])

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
        results = self._reduced(self._task(schema.names, function, threads), merge)
        return results[0] if results else function(empty_batch(schema), Origin())

    def collect(self, threads: int | None = None) -> Any:
        if self._is_callers:
            return self._extended(self._task(self.added.names, _located, threads))
        complete = partial(self.pipeline.complete, self.added.names, self.returned)
        task = Task(self.frame_schema, self._gather, complete, _per_task(threads))
        return self._replaced(task, self.returned, for_caller=True)

    def _task(
        self, columns: Sequence[str], work: Callable[[pa.RecordBatch, Origin], Any], threads: int | None
    ) -> Task:
        pipeline, inputs = self.pipeline.needed_for(columns)
        reads = self.frame_schema if self._gather else select_fields(self.frame_schema, inputs)
        return Task(reads, self._gather, partial(_after, pipeline, tuple(columns), work), _per_task(threads))

    def _as_frame(self, columns: Sequence[str]) -> tuple[Any, pa.Schema]:
        """A frame of `columns` once the steps have run, for the engine to move; and its schema."""
        schema = plain_schema(self.select(columns))
        return self._replaced(self._task(schema.names, _plain, None), schema, for_caller=False), schema

    def _holding(self, frame: Any, schema: pa.Schema) -> Self:
        """A source for a frame that was made from this one."""
        source = copy.copy(self)
        source.frame, source._is_callers, source._gather, source.pipeline = frame, False, None, Pipeline()
        source.frame_schema = source.stored = source.schema = schema
        return source

    def _check_stored(self, columns: Sequence[str]) -> None:
        select_fields(self.stored, columns)

    @abstractmethod
    def _skipping_files(self, condition: Condition) -> Any:
        """The frame without some of the rows that fail, by as much of the condition as the engine takes."""

    @abstractmethod
    def _shuffled(self, frame: Any) -> Any:
        """Partitioned and sorted by its last column."""

    @abstractmethod
    def _joined(self, frame: Any, other: Self, keys: Sequence[str], value: str) -> Any:
        """A frame that starts with `keys`, followed by the LEAST and GREATEST of `other`'s values."""

    @abstractmethod
    def _stacked(self, frames: Sequence[Any]) -> Any:
        """The rows of frames that have the same columns."""

    @abstractmethod
    def _reduced(self, task: Task, merge: Callable[[Partial, Partial], Partial]) -> list[Partial]:
        """Run the task everywhere, and fold its results in the order of the partitions."""

    @abstractmethod
    def _extended(self, task: Task) -> Any:
        """The frame's rows that the task keeps, as they are, followed by the `added` columns."""

    @abstractmethod
    def _replaced(self, task: Task, schema: pa.Schema, for_caller: bool) -> Any:
        """A frame of the task's batches. Unless it is `for_caller`, it is read back with the same types."""


def _after(
    pipeline: Pipeline,
    columns: Sequence[str],
    work: Callable[..., Any],
    batch: pa.RecordBatch,
    origin: Origin,
) -> Any:
    return work(*pipeline.run(columns, batch, origin))


def _located(batch: pa.RecordBatch, origin: Origin) -> tuple[pa.RecordBatch, Origin]:
    return batch, origin


def _plain(batch: pa.RecordBatch, origin: Origin) -> pa.RecordBatch:
    return plain_batch(batch)


def _hashes(key: Sequence[str], batch: pa.RecordBatch, origin: Origin) -> list[pa.Array]:
    return [pa.array(hash_keys([batch[name] for name in key]))]


def _per_task(threads: int | None) -> int:
    # The engine already runs a task on each core.
    return 1 if threads is None else thread_count(threads)
