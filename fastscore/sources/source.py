"""The interface between the data, wherever it lives, and the work done on it."""

from __future__ import annotations

import copy
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Self, TypeVar

import pyarrow as pa

from fastscore.columns.origin import Origin
from fastscore.columns.schemas import internal, is_internal, select_fields
from fastscore.sources.steps import Pipeline, Step
from fastscore.where.conditions import Condition

Partial = TypeVar("Partial")
BatchFunction = Callable[[pa.RecordBatch], pa.RecordBatch]

# What `join` adds. The two differ where the other table's rows disagree.
LEAST, GREATEST = internal("least"), internal("greatest")


class Source(ABC):
    """Stored rows, and the steps that wait to run on them. Each operation gives a new source.

    `threads=None` leaves their number to the source.
    """

    # Columns that some files hold as float32 and others as float64. Batches keep their file's width.
    mixed_widths: frozenset[str] = frozenset()
    # Why a column of numbers may arrive as text on this engine, and the cure.
    advice_on_text = ""

    def __init__(self, stored: pa.Schema) -> None:
        self.stored = self.schema = stored
        self.pipeline = Pipeline()

    def select(self, columns: Iterable[str]) -> pa.Schema:
        """The schema of `columns`, each once; an error if one of them cannot be read throughout."""
        names = list(columns)
        self._check_stored(self.pipeline.needed_for(names)[1])
        return select_fields(self.schema, names)

    def with_known_types(self, columns: Iterable[str]) -> Self:
        """The source with true types for `columns`, where an engine must compute something to learn them."""
        return self

    def with_step(self, step: Step) -> Self:
        self.select(step.reads)
        return self._then(step)

    def filter(self, condition: Condition) -> Self:
        """Only the rows that pass. Each engine skips the files that cannot hold one."""
        condition.check(self.select(condition.columns), set(self.schema.names))
        return self._then(condition)

    @abstractmethod
    def gather(
        self,
        key: Sequence[str],
        columns: Sequence[str],
        function: BatchFunction,
        schema: pa.Schema,
        threads: int | None = None,
    ) -> Source:
        """What `function` makes of batches of `columns` that each hold all the rows of their keys.

        Those rows come in any order, and may be dictionary- or run-encoded. `function` gives `schema`.
        """

    @abstractmethod
    def join(
        self, other: Any, keys: Sequence[str], value: str, columns: Sequence[str], threads: int | None = None
    ) -> Source:
        """Each row once, with the LEAST and GREATEST `value` among `other`'s rows of the same `keys`.

        `other` is on the same engine, and of any size. Of the own columns, at least `columns` remain.
        """

    @abstractmethod
    def stack(self, others: Sequence[Any], columns: Sequence[str], threads: int | None = None) -> Source:
        """The own rows and then the others', which are on the same engine and have the same types."""

    @abstractmethod
    def reduce(
        self,
        columns: Sequence[str],
        function: Callable[[pa.RecordBatch, Origin], Partial],
        merge: Callable[[Partial, Partial], Partial],
        *,
        labels: Sequence[str] = (),
        threads: int | None = None,
    ) -> Partial:
        """Call `function` on every batch of `columns`, and merge the results.

        `merge(earlier, later)` is associative and changes neither argument. Batches and the order of
        merging never depend on `threads`. Input without rows gives one empty batch. Both functions and
        their results must pickle. Those of the `columns` that are also in `labels` only name groups,
        and may arrive dictionary-encoded where that is cheaper.
        """

    @abstractmethod
    def collect(self, threads: int | None = None) -> Any:
        """The rows that pass, as stored, and the `added` columns: as the kind of table that was given."""

    @property
    def added(self) -> pa.Schema:
        """The new columns that steps have made for the caller."""
        new = list(self.schema)[len(self.stored) :]
        return pa.schema([field for field in new if not is_internal(field.name)])

    @property
    def returned(self) -> pa.Schema:
        """The schema of what `collect` gives."""
        own = (field for field in self.stored if not is_internal(field.name))
        return pa.schema([*own, *self.added], self.stored.metadata)

    @abstractmethod
    def _check_stored(self, columns: Sequence[str]) -> None:
        """Refuse the stored columns that do not exist or cannot be read."""

    def _then(self, stage: Step | Condition) -> Self:
        source = copy.copy(self)
        source.pipeline = self.pipeline.then(stage)
        source.schema = source.pipeline.schema(self.stored)
        return source


def extremes(keys: Sequence[str], value: str, rows: pa.RecordBatch) -> pa.RecordBatch:
    """Each key once, with its LEAST and GREATEST value. Rows with a null in either are left out."""
    grouped = pa.table(rows.drop_null()).group_by(keys, use_threads=False)
    table = grouped.aggregate([(value, "min"), (value, "max")])
    columns = [table[name].combine_chunks() for name in (*keys, f"{value}_min", f"{value}_max")]
    return pa.record_batch(columns, names=[*keys, LEAST, GREATEST])


def is_instance(data: Any, module: str, name: str) -> bool:
    """Whether `data` is a `module.name`. If it is, then that module has been imported already."""
    return isinstance(data, getattr(sys.modules.get(module), name, ()))
