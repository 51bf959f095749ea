"""Dask DataFrames, on any scheduler."""

import copy
import uuid
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, Self

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa

from fastscore.columns.types import key_type, plain_schema
from fastscore.engines.dask_pushdown import skipping_files
from fastscore.engines.dask_types import (
    Dtypes,
    as_series,
    conformed,
    find_types,
    has_unreadable_name,
    hides_type,
    projected,
    with_types,
)
from fastscore.engines.engine import EngineSource
from fastscore.engines.tasks import FAN_IN, Task, folded
from fastscore.sources.frames.pandas_frame import PandasFrame
from fastscore.sources.source import GREATEST, LEAST, Partial, extremes
from fastscore.where.conditions import Condition


class DaskSource(EngineSource):
    """A frame's columns, and the named levels of its index.

    `meta` gives no type for Python objects, so such a column has the null type until it has been looked at.
    """

    writer = ".to_parquet(path)"
    advice_on_text = (
        "Dask turns lists and decimals into text unless the frame is made under "
        "dask.config.set({'dataframe.convert-string': False}) or they have an Arrow dtype, "
        "such as pd.ArrowDtype(pa.list_(pa.float64()))"
    )

    def __init__(self, frame: Any) -> None:
        meta = frame._meta
        index = meta.index.to_frame(index=False)
        levels = {str(name): index[name].dtype for name in meta.index.names if name is not None}
        self._dtypes = levels | {str(name): dtype for name, dtype in meta.dtypes.items()}
        self._untyped = {name for name, dtype in self._dtypes.items() if hides_type(dtype)}
        self._given = with_types(PandasFrame(meta).schema, dict.fromkeys(self._untyped, pa.null()))
        super().__init__(frame, self._given)

    def with_known_types(self, columns: Iterable[str]) -> Self:
        source = copy.copy(self)
        found = find_types(self.frame, [name for name in dict.fromkeys(columns) if name in self._untyped])
        source._given = source.frame_schema = source.stored = with_types(self._given, found)
        source.schema = self.pipeline.schema(source.stored)
        return source

    def _skipping_files(self, condition: Condition) -> Any:
        return skipping_files(self.frame, condition, self.stored)

    def _shuffled(self, frame: Any) -> Any:
        last = frame.columns[-1]
        hashed = frame.astype({last: np.int64})
        shuffled = hashed.shuffle(on=last, ignore_index=True, shuffle_method=_shuffle_method(frame))
        return shuffled.map_partitions(pd.DataFrame.sort_values, last, meta=shuffled._meta)

    def _joined(self, frame: Any, other: Self, keys: Sequence[str], value: str) -> Any:
        *on, outcome = plain_schema(other.select([*keys, value]))
        schema = pa.schema([*on, (LEAST, outcome.type), (GREATEST, outcome.type)])
        gathered = other.gather(keys, [*keys, value], partial(extremes, keys, value), schema)
        theirs, _ = gathered._as_frame(schema.names)
        return frame.merge(theirs, "left", list(keys), shuffle_method=_shuffle_method(frame, theirs))

    def _stacked(self, frames: Sequence[Any]) -> Any:
        return dd.concat(list(frames), ignore_unknown_divisions=True)

    def _reduced(self, task: Task, merge: Callable[[Partial, Partial], Partial]) -> list[Partial]:
        work = partial(_results, task, merge)
        level = _map_partitions(
            projected(self.frame, task.reads.names), work, meta=(None, object)
        ).to_delayed()
        merge_all = dask.delayed(_merged)
        shipped = _shipped(merge)
        while len(level) > 1:
            level = [merge_all(shipped, *level[at : at + FAN_IN]) for at in range(0, len(level), FAN_IN)]
        return list(level[0].compute())

    def _extended(self, task: Task) -> Any:
        dtypes = {field.name: self._dtype(field) for field in self.added}
        meta = self.frame._meta.assign(**as_series([], dtypes))
        return _map_partitions(self.frame, partial(_extended_partition, task, dtypes), meta=meta)

    def _replaced(self, task: Task, schema: pa.Schema, for_caller: bool) -> Any:
        dtypes = {
            field.name: self._dtype(field) if for_caller else pd.ArrowDtype(field.type) for field in schema
        }
        work, meta = partial(_replaced_partition, task, dtypes), pd.DataFrame(as_series([], dtypes))
        return _map_partitions(projected(self.frame, task.reads.names), work, meta=meta, clear_divisions=True)

    def _dtype(self, field: pa.Field) -> Any:
        """A column's dtype in a result: the one that it had, or one that does not change with its nulls."""
        if field.name in self._dtypes and key_type(self._given.field(field.name).type) == key_type(
            field.type
        ):
            return np.dtype(object) if field.name in self._untyped else self._dtypes[field.name]
        return np.dtype(float) if field.type == pa.float64() else pd.ArrowDtype(key_type(field.type))


def _shuffle_method(*frames: Any) -> str | None:
    # A cluster's default shuffle rebuilds dtypes from their names, which fails for Arrow's lists.
    return "tasks" if any(has_unreadable_name(dtype) for frame in frames for dtype in frame.dtypes) else None


def _shipped(value: Any) -> Any:
    """`value` as one entry of the graph, which each worker fetches once and Dask need not hash."""
    return dask.delayed(value, name=f"fastscore-{uuid.uuid4().hex}", traverse=False)


def _map_partitions(frame: Any, work: Callable[[pd.DataFrame, int], Any], **options: Any) -> Any:
    # Before 2025.5 Dask garbles a Delayed argument, but it does hand a single partition to every task.
    with dask.config.set({"dataframe.convert-string": False}):
        boxed = dask.delayed(pd.Series)([_shipped(work)], dtype=object)
        single = dd.from_delayed([boxed], pd.Series(dtype=object), verify_meta=False)
    return frame.map_partitions(fastscore, single, enforce_metadata=False, **options)


def fastscore(partition: pd.DataFrame, work: pd.Series, partition_info: Mapping[Hashable, Any]) -> Any:
    """Run `work` on a partition. Dask's dashboard shows this function's name."""
    return work.iloc[0](partition, partition_info["number"])


def _run(task: Task, partition: pd.DataFrame, number: int) -> Iterator[Any]:
    names, types = task.reads.names, task.reads.types
    (reader := PandasFrame(partition)).check(names)
    batches = (batch for piece in reader.pieces(names) for batch, _ in piece())
    return task.run((pa.record_batch(list(map(conformed, b.columns, types)), names) for b in batches), number)


def _results(
    task: Task, merge: Callable[[Partial, Partial], Partial], partition: pd.DataFrame, number: int
) -> pd.Series:
    return pd.Series(np.fromiter(folded(merge, _run(task, partition, number)), object), dtype=object)


def _merged(merge: Callable[[Partial, Partial], Partial], *groups: Sequence[Partial]) -> list[Partial]:
    return folded(merge, (result for group in groups for result in group))


def _extended_partition(task: Task, dtypes: Dtypes, partition: pd.DataFrame, number: int) -> pd.DataFrame:
    located = list(_run(task, partition, number))
    if any(origin.kept is not None for _, origin in located):
        rows = [origin.row + origin.offsets(len(batch)) for batch, origin in located]
        partition = partition.iloc[np.concatenate(rows)]
    columns = as_series([batch for batch, _ in located], dtypes)
    return partition.assign(**{name: column.set_axis(partition.index) for name, column in columns.items()})


def _replaced_partition(task: Task, dtypes: Dtypes, partition: pd.DataFrame, number: int) -> pd.DataFrame:
    return pd.DataFrame(as_series(list(_run(task, partition, number)), dtypes), copy=False)
