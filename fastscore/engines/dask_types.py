"""The types of a Dask frame's columns, of which `meta` tells only some."""

from collections.abc import Mapping, Sequence
from typing import Any

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa

from fastscore.columns.arrays import widen
from fastscore.columns.schemas import select_fields
from fastscore.columns.types import common_type, is_list, key_type
from fastscore.sources.frames.pandas_frame import PandasFrame

Dtypes = Mapping[str, Any]


def find_types(frame: Any, columns: Sequence[str]) -> dict[str, pa.DataType]:
    """Look at the first partition and, for columns that have no value there, at all."""
    found = dict.fromkeys(columns, pa.null())
    for partitions in (slice(1), slice(None)):
        if names := [name for name, kind in found.items() if _is_blank(kind)]:
            parts = projected(frame, names).partitions[partitions].to_delayed()
            for schema in dask.compute(*(dask.delayed(_schema_of)(part, names) for part in parts)):
                found |= {field.name: _roomy(field.type) for field in schema if _is_blank(found[field.name])}
    return found


def projected(frame: Any, columns: Sequence[str]) -> Any:
    """The frame with only these columns, so that Dask reads no others."""
    wanted = set(columns)
    return frame[[name for name in frame.columns if str(name) in wanted]]


def hides_type(dtype: Any) -> bool:
    if isinstance(dtype, pd.CategoricalDtype):
        return dd.utils.UNKNOWN_CATEGORIES in dtype.categories
    return dtype == np.dtype(object)


def has_unreadable_name(dtype: pd.ArrowDtype) -> bool:
    try:
        return pd.api.types.pandas_dtype(str(dtype)) is None
    except (TypeError, NotImplementedError):
        return True


def _is_blank(kind: pa.DataType) -> bool:
    """Whether no value has shown the type yet."""
    return kind == pa.null() or (is_list(kind) and kind.value_type == pa.null())


def with_types(schema: pa.Schema, types: Mapping[str, pa.DataType]) -> pa.Schema:
    return pa.schema([(field.name, types.get(field.name, field.type)) for field in schema])


def _schema_of(partition: pd.DataFrame, columns: Sequence[str]) -> pa.Schema:
    (reader := PandasFrame(partition)).check(columns)
    return select_fields(reader.schema, columns if len(partition) else ())


def _roomy(kind: pa.DataType) -> pa.DataType:
    """A type for all partitions, given that of one."""
    if is_list(kind):
        return pa.large_list(kind.value_type)
    return pa.decimal128(38, kind.scale) if pa.types.is_decimal128(kind) else key_type(kind)


def conformed(column: pa.Array, kind: pa.DataType) -> pa.Array:
    """Python objects as the type that was found for their column, where that holds all their values."""
    if column.type == kind or key_type(common_type([kind, column.type]) or pa.null()) != kind:
        return column
    return widen(column, kind)


def as_series(batches: Sequence[pa.RecordBatch], dtypes: Dtypes) -> dict[str, pd.Series]:
    def series(name: str, dtype: Any) -> pd.Series:
        if not batches:
            return pd.Series(dtype=dtype)
        column = pa.chunked_array([batch[name] for batch in batches])
        if hasattr(dtype, "__from_arrow__"):
            return pd.Series(dtype.__from_arrow__(column), copy=False)
        return column.to_pandas(integer_object_nulls=True).astype(dtype)

    return {name: series(name, dtype) for name, dtype in dtypes.items()}
