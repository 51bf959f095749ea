"""Recognise each kind of local data, without importing a library that the caller has not."""

from typing import Any

import pyarrow as pa

from fastscore.sources.arrow import ArrowBatch, ArrowReader, ArrowTable
from fastscore.sources.csv.roles import ColumnRoles
from fastscore.sources.discovery import as_patterns
from fastscore.sources.files import open_paths
from fastscore.sources.local import LocalSource
from fastscore.sources.source import is_instance


def keeping_index(data: Any) -> Any:
    """`data` in a form whose rows keep their pandas index, even if some are dropped or moved."""
    if not is_instance(data, "pandas", "DataFrame"):
        return data
    from fastscore.sources.pandas_frame import NumberedFrame

    return NumberedFrame(data)


def open_local(data: Any, wanted: ColumnRoles) -> LocalSource:
    if isinstance(data, LocalSource):
        return data
    if (patterns := as_patterns(data)) is not None:
        if not patterns or "" in patterns:
            raise ValueError("a path is empty" if patterns else "the list of files is empty")
        return open_paths(patterns, wanted)
    if isinstance(data, pa.Table):
        return ArrowTable(data)
    if isinstance(data, pa.RecordBatch):
        return ArrowBatch(data)
    if is_instance(data, "pyarrow.dataset", "Dataset"):
        from fastscore.sources.dataset import open_dataset

        return open_dataset(data, wanted)
    if is_instance(data, "pandas", "DataFrame"):
        from fastscore.sources.pandas_frame import PandasFrame

        return PandasFrame(data)
    if is_instance(data, "polars", "DataFrame"):
        from fastscore.sources.polars_frame import PolarsFrame

        return PolarsFrame(data)
    if is_instance(data, "polars", "LazyFrame"):
        from fastscore.sources.polars_frame import PolarsQuery

        return PolarsQuery(data)
    if is_instance(data, "duckdb", "DuckDBPyRelation"):
        from fastscore.sources.duckdb_relation import DuckDBRelation

        return DuckDBRelation(data)
    is_column = len(getattr(data, "shape", ())) == 1 or isinstance(data, pa.ChunkedArray)
    if hasattr(data, "__arrow_c_stream__") and not is_column:
        return ArrowReader(data)
    raise TypeError(
        f"cannot read a {type(data).__name__} as a table: pass a path, or an Arrow, pandas, polars, "
        "DuckDB, Dask or Spark table"
    )
