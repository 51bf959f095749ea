"""The interface between the data, wherever it lives, and the work done on it."""

from __future__ import annotations

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import pyarrow as pa

from fastscore.columns.schemas import select_fields

if TYPE_CHECKING:
    from fastscore.columns.origin import Origin

Partial = TypeVar("Partial")

# The least and the greatest value of some columns in a stretch of rows, as Python values. Nulls and NaN
# may be there too. (None, None) says that every value is null; of an absent column nothing is known.
Bounds = Mapping[str, tuple[Any, Any]]


@dataclass(frozen=True)
class Extension:
    """New columns, computed from some of the old ones. Picklable.

    `function` takes a batch that holds at least `columns`, and returns just the `added` columns.
    """

    columns: tuple[str, ...]
    added: pa.Schema
    function: Callable[[pa.RecordBatch, Origin], pa.RecordBatch]
    needs_positions: bool = False

    def schema(self, given: pa.Schema) -> pa.Schema:
        return pa.schema([*given, *self.added], given.metadata)

    def append(self, batch: pa.RecordBatch, origin: Origin) -> pa.RecordBatch:
        """The batch followed by the new columns."""
        arrays = [*batch.columns, *self.function(batch, origin).columns]
        return pa.RecordBatch.from_arrays(arrays, schema=self.schema(batch.schema))


class Source(ABC):
    """A table of any size, in any engine. `threads=None` leaves their number to the source."""

    # Whether `Origin.position` is given, which takes the whole input being in sight.
    has_positions = False

    @property
    @abstractmethod
    def schema(self) -> pa.Schema:
        """Every column, found without reading the rows."""

    def select(self, columns: Iterable[str]) -> pa.Schema:
        """The schema of `columns`, each once; an error if one of them cannot be read throughout."""
        return select_fields(self.schema, columns)

    def prune(self, columns: Sequence[str], may_match: Callable[[Bounds], bool]) -> Source:
        """Skip partitions and row groups whose bounds on `columns` fail `may_match`.

        This only saves reading: the caller still filters the rows that remain.
        """
        return self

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
    def map(
        self,
        columns: Sequence[str],
        function: Callable[[pa.RecordBatch, Origin], pa.RecordBatch],
        schema: pa.Schema,
    ) -> Source:
        """A lazy source of the same kind: `function` turns each batch of `columns` into one of `schema`."""

    @abstractmethod
    def extend(self, extension: Extension, *, threads: int | None = None) -> Any:
        """The data and the new columns, as the kind of table that was given: lazy if that was lazy."""

    def write(
        self, extension: Extension, directory: Path, *, settings: str, threads: int | None = None
    ) -> None:
        """Write what `extend` gives as Parquet. `settings` changes whenever the new columns would."""
        raise ValueError("output= does not apply to this kind of data: use its own writer on the result")


def is_instance(data: Any, module: str, name: str) -> bool:
    """Whether `data` is a `module.name`. If it is, then that module has been imported already."""
    return isinstance(data, getattr(sys.modules.get(module), name, ()))
