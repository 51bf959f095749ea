"""Dask DataFrames, on any scheduler."""

import uuid
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa

from fastscore.columns.arrays import widen
from fastscore.columns.types import common_type, is_list, key_type
from fastscore.engines.engine import Engine
from fastscore.engines.tasks import Task, folded
from fastscore.sources.csv.roles import ColumnRoles
from fastscore.sources.pandas_frame import PandasFrame
from fastscore.sources.source import Partial

FAN_IN = 8  # results that one task of the reduction's tree merges

Dtypes = Mapping[str, Any]


class DaskFrame(Engine):
    """A frame's columns, and the named levels of its index.

    `meta` gives no type for Python objects, so such a column has the null type until it has been looked at.
    """

    writer = ".to_parquet(path)"

    def __init__(self, frame: Any, wanted: ColumnRoles) -> None:
        meta = frame._meta
        self._numbers = set(wanted.numbers) - {*wanted.labels, *wanted.outcomes}
        # Only to match, filter or gather rows must types be known before the work starts.
        self._needs_types = bool(wanted.labels or wanted.times or wanted.missing)
        index = meta.index.to_frame(index=False)
        levels = {str(name): index[name].dtype for name in meta.index.names if name is not None}
        self._dtypes = levels | {str(name): dtype for name, dtype in meta.dtypes.items()}
        self._untyped = {name for name, dtype in self._dtypes.items() if _hides_type(dtype)}
        self._found: dict[str, pa.DataType] = {}
        self._given = _with_types(PandasFrame(meta).schema, dict.fromkeys(self._untyped, pa.null()))
        super().__init__(frame, self._given)

    def only_flagged(self, frame: Any, flag: str) -> Any:
        return frame[frame[flag]].drop(columns=flag)

    def _inspect(self, columns: Sequence[str]) -> None:
        unknown = [name for name in columns if name in self._untyped and name not in self._found]
        if unknown and self._needs_types:
            self._found = self._found | self._find_types(unknown)
            self._stored = self._given = _with_types(self._given, self._found)
        for name in self._numbers.intersection(columns):
            if key_type(self._stored.field(name).type) == pa.string():
                raise ValueError(
                    f"column {name!r} holds text, not numbers. Dask turns lists and decimals into text "
                    "unless the frame is made under dask.config.set({'dataframe.convert-string': False}) "
                    "or they have an Arrow dtype, such as pd.ArrowDtype(pa.list_(pa.float64()))"
                )

    def _find_types(self, columns: Sequence[str]) -> dict[str, pa.DataType]:
        """Look at the first partition and, for columns that have no value there, at all."""
        found = dict.fromkeys(columns, pa.null())
        for partitions in (slice(1), slice(None)):
            if names := [name for name, kind in found.items() if _is_blank(kind)]:
                parts = self._projected(names).partitions[partitions].to_delayed()
                for schema in dask.compute(*(dask.delayed(_schema_of)(part, names) for part in parts)):
                    found |= {f.name: _roomy(f.type) for f in schema if _is_blank(found[f.name])}
        return found

    def _collect(self, task: Task, merge: Callable[[Partial, Partial], Partial]) -> list[Partial]:
        work = partial(_results, task, self._found)
        level = _map_partitions(self._projected(task.columns), work, meta=(None, object)).to_delayed()
        merge_all = dask.delayed(_merged)
        shipped = _shipped(merge)
        while len(level) > 1:
            level = [merge_all(shipped, *level[at : at + FAN_IN]) for at in range(0, len(level), FAN_IN)]
        return list(level[0].compute())

    def _append(self, task: Task, added: pa.Schema) -> Any:
        dtypes = {field.name: self._dtype(field) for field in added}
        meta = self._frame._meta.assign(**_columns([], dtypes))
        return _map_partitions(self._frame, partial(_appended, task, self._found, dtypes), meta=meta)

    def _store(self, task: Task, schema: pa.Schema, for_caller: bool) -> Any:
        dtypes = {
            field.name: self._dtype(field) if for_caller else pd.ArrowDtype(field.type) for field in schema
        }
        work = partial(_replaced, task, self._found, dtypes)
        meta = pd.DataFrame(_columns([], dtypes))
        return _map_partitions(self._projected(task.columns), work, meta=meta, clear_divisions=True)

    def _shuffle(self, frame: Any) -> Any:
        last = frame.columns[-1]
        # A cluster's default shuffle rebuilds dtypes from their names, which fails for Arrow's lists.
        method = "tasks" if any(map(_has_unreadable_name, frame.dtypes)) else None
        shuffled = frame.astype({last: np.int64}).shuffle(on=last, ignore_index=True, shuffle_method=method)
        return shuffled.map_partitions(pd.DataFrame.sort_values, last, meta=shuffled._meta)

    def _stack(self, first: Any, second: Any) -> Any:
        return dd.concat([first, second])

    def _projected(self, columns: Sequence[str]) -> Any:
        """The frame with only these columns, so that Dask reads no others."""
        return self._frame[[name for name in self._frame.columns if str(name) in columns]]

    def _dtype(self, field: pa.Field) -> Any:
        """A column's dtype in a result: the one that it had, or one that does not change with its nulls."""
        if field.name in self._dtypes and key_type(self._given.field(field.name).type) == key_type(
            field.type
        ):
            return np.dtype(object) if field.name in self._untyped else self._dtypes[field.name]
        return np.dtype(float) if field.type == pa.float64() else pd.ArrowDtype(key_type(field.type))


def _hides_type(dtype: Any) -> bool:
    if isinstance(dtype, pd.CategoricalDtype):
        return dd.utils.UNKNOWN_CATEGORIES in dtype.categories
    return dtype == np.dtype(object)


def _has_unreadable_name(dtype: pd.ArrowDtype) -> bool:
    try:
        return pd.api.types.pandas_dtype(str(dtype)) is None
    except (TypeError, NotImplementedError):
        return True


def _is_blank(kind: pa.DataType) -> bool:
    """Whether no value has shown the type yet."""
    return kind == pa.null() or (is_list(kind) and kind.value_type == pa.null())


def _with_types(schema: pa.Schema, types: Mapping[str, pa.DataType]) -> pa.Schema:
    return pa.schema([(field.name, types.get(field.name, field.type)) for field in schema])


def _schema_of(partition: pd.DataFrame, columns: Sequence[str]) -> pa.Schema:
    return PandasFrame(partition).select(columns) if len(partition) else pa.schema([])


def _roomy(kind: pa.DataType) -> pa.DataType:
    """A type for all partitions, given that of one."""
    if is_list(kind):
        return pa.large_list(kind.value_type)
    return pa.decimal128(38, kind.scale) if pa.types.is_decimal128(kind) else key_type(kind)


def _shipped(value: Any) -> Any:
    """`value` as one entry of the graph, which each worker fetches once and Dask need not hash."""
    return dask.delayed(value, name=f"fastscore-{uuid.uuid4().hex}", traverse=False)


def _map_partitions(frame: Any, work: Callable[[pd.DataFrame, int], Any], **options: Any) -> Any:
    return frame.map_partitions(fastscore, _shipped(work), enforce_metadata=False, **options)


def fastscore(partition: pd.DataFrame, work: Any, partition_info: Mapping[Hashable, Any]) -> Any:
    """Run `work` on a partition. Dask's dashboard shows this function's name."""
    return work(partition, partition_info["number"])


def _run(task: Task, found: Mapping[str, pa.DataType], partition: pd.DataFrame, number: int) -> Iterator[Any]:
    def typed(batch: pa.RecordBatch) -> pa.RecordBatch:
        named = zip(batch.schema.names, batch.columns, strict=True)
        return pa.record_batch({name: _conformed(column, found.get(name)) for name, column in named})

    source = PandasFrame(partition)
    batches = (batch for batch, _ in source.batches(source.select(task.columns).names))
    return task.run(map(typed, batches) if found else batches, number)


def _conformed(column: pa.Array, kind: pa.DataType | None) -> pa.Array:
    """Python objects as the type that was found for their column, where that holds all their values."""
    if kind is None or key_type(common_type([kind, column.type]) or pa.null()) != kind:
        return column
    return widen(column, kind)


def _results(task: Task, found: Mapping[str, pa.DataType], partition: pd.DataFrame, number: int) -> pd.Series:
    return pd.Series(np.fromiter(_run(task, found, partition, number), object), dtype=object)


def _merged(merge: Callable[[Partial, Partial], Partial], *groups: Sequence[Partial]) -> list[Partial]:
    return folded(merge, (result for group in groups for result in group))


def _appended(
    task: Task, found: Mapping[str, pa.DataType], dtypes: Dtypes, partition: pd.DataFrame, number: int
) -> pd.DataFrame:
    columns = _columns([batch for batch, _ in _run(task, found, partition, number)], dtypes)
    return partition.assign(**{name: column.set_axis(partition.index) for name, column in columns.items()})


def _replaced(
    task: Task, found: Mapping[str, pa.DataType], dtypes: Dtypes, partition: pd.DataFrame, number: int
) -> pd.DataFrame:
    batches = [batch for batch, _ in _run(task, found, partition, number)]
    return pd.DataFrame(_columns(batches, dtypes), copy=False)


def _columns(batches: Sequence[pa.RecordBatch], dtypes: Dtypes) -> dict[str, pd.Series]:
    def series(name: str, dtype: Any) -> pd.Series:
        if not batches:
            return pd.Series(dtype=dtype)
        column = pa.chunked_array([batch[name] for batch in batches])
        if hasattr(dtype, "__from_arrow__"):
            return pd.Series(dtype.__from_arrow__(column), copy=False)
        return column.to_pandas(integer_object_nulls=True).astype(dtype)

    return {name: series(name, dtype) for name, dtype in dtypes.items()}
