"""What Spark and Dask have in common: a lazy frame in partitions, and tasks that run on each."""

from __future__ import annotations

import copy
from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, ClassVar, Self

import pyarrow as pa

from fastscore.columns.origin import Origin
from fastscore.columns.schemas import empty_batch, select_fields
from fastscore.engines import tasks
from fastscore.engines.tasks import Task
from fastscore.sources.source import Extension, Partial, Source
from fastscore.system.threads import thread_count


class Engine(Source):
    """An engine's frame. Maps wait to run in the task that needs their rows, which so stay in Arrow."""

    writer: ClassVar[str]  # how the engine writes a frame as Parquet

    def __init__(self, frame: Any, schema: pa.Schema) -> None:
        self._frame = frame
        self._stored = schema
        self._pending: tuple[Task, pa.Schema] | None = None

    @property
    def schema(self) -> pa.Schema:
        return self._pending[1] if self._pending else self._stored

    def select(self, columns: Iterable[str]) -> pa.Schema:
        names = select_fields(self.schema, columns).names
        if not self._pending:
            self._inspect(names)
        return select_fields(self.schema, names)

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
        task = self._task(schema.names).then(tasks.mapped, function, _per_task(threads))
        results = self._collect(task.then(tasks.reduced, merge), merge)
        return results[0] if results else function(empty_batch(schema), Origin())

    def map(
        self,
        columns: Sequence[str],
        function: Callable[[pa.RecordBatch, Origin], pa.RecordBatch],
        schema: pa.Schema,
    ) -> Self:
        return self._after(self._task(columns).then(tasks.mapped, function, 1), schema)

    def extend(self, extension: Extension, *, threads: int | None = None) -> Any:
        columns = self.select(extension.columns).names
        if not self._pending:
            task = self._task(columns).then(tasks.mapped, extension.function, _per_task(threads))
            return self._append(task, extension.added)
        task = self._task(self.schema.names).then(tasks.mapped, extension.append, _per_task(threads))
        return self._store(task, extension.schema(self.schema), for_caller=True)

    def write(
        self, extension: Extension, directory: Path, *, settings: str, threads: int | None = None
    ) -> None:
        raise ValueError(
            "output= writes to this machine's disk, which the workers may not share: "
            f"leave it out, and call {self.writer} on the result"
        )

    def exchange(self, function: tasks.Regrouping, schema: pa.Schema) -> Self:
        """What `function` makes of each partition, once rows are shuffled and sorted by the last column."""
        shuffled = self._holding(self._shuffle(self._as_frame()))
        return shuffled._after(Task(tuple(self.schema.names)).then(tasks.regrouped, function), schema)

    def followed_by(self, other: Self) -> Self:
        """The rows of both. They have one schema."""
        return self._holding(self._stack(self._as_frame(), other._as_frame()))

    @abstractmethod
    def only_flagged(self, frame: Any, flag: str) -> Any:
        """The rows of one of the engine's frames in which the column `flag` is true, without that column."""

    def _task(self, columns: Sequence[str]) -> Task:
        names = tuple(select_fields(self.schema, columns).names)
        return self._pending[0].then(tasks.selected, names) if self._pending else Task(names)

    def _after(self, task: Task, schema: pa.Schema) -> Self:
        source = copy.copy(self)
        source._pending = task, schema
        return source

    def _as_frame(self) -> Any:
        return self._store(self._task(self.schema.names), self.schema, for_caller=False)

    def _holding(self, frame: Any) -> Self:
        """A source for another frame, which has this source's columns."""
        source = copy.copy(self)
        source._frame, source._stored = frame, self.schema
        return source._after(Task(tuple(self.schema.names)), self.schema)

    @abstractmethod
    def _inspect(self, columns: Sequence[str]) -> None:
        """Refuse the frame's columns that cannot be read, and settle the types of the others."""

    @abstractmethod
    def _collect(self, task: Task, merge: Callable[[Partial, Partial], Partial]) -> list[Partial]:
        """Run the task everywhere, and fold its results in the order of the partitions."""

    @abstractmethod
    def _append(self, task: Task, added: pa.Schema) -> Any:
        """The frame as it is, followed by the columns that the task gives for its rows."""

    @abstractmethod
    def _store(self, task: Task, schema: pa.Schema, for_caller: bool) -> Any:
        """A frame of the task's batches. Unless it is `for_caller`, it is read back with the same types."""

    @abstractmethod
    def _shuffle(self, frame: Any) -> Any:
        """Partition and sort by the last column."""

    @abstractmethod
    def _stack(self, first: Any, second: Any) -> Any:
        """The rows of both frames."""


def _per_task(threads: int | None) -> int:
    # The engine already runs a task on each core.
    return 1 if threads is None else thread_count(threads)
