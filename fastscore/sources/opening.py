"""Recognise each kind of local data, without importing a library that the caller has not."""

from typing import Any

import pyarrow as pa
import pyarrow.dataset as ds

from fastscore.sources.files import lakehouse
from fastscore.sources.files.dataset import read_dataset
from fastscore.sources.files.listing import as_patterns, list_files
from fastscore.sources.files.markers import DeltaRoot
from fastscore.sources.files.reader import FileOptions, Files
from fastscore.sources.frames.arrow import read_batch, read_stream, read_table
from fastscore.sources.grids.opening import is_grid, open_grid
from fastscore.sources.reader import Reader
from fastscore.sources.source import is_instance


def reader_for(data: Any, options: FileOptions) -> Reader:
    if is_grid(data):
        from fastscore.sources.grids.cases import as_table
        from fastscore.sources.grids.reader import GridReader

        roles = options.roles
        labels = (*roles.labels, *roles.filtered)
        return GridReader([as_table(open_grid(data), (*roles.numbers, *roles.outcomes), labels)])
    if (patterns := as_patterns(data)) is not None:
        if not patterns or "" in patterns:
            raise ValueError("a path is empty" if patterns else "the list of files is empty")
        try:
            return Files(list_files(patterns, options.partitions), options, patterns)
        except DeltaRoot as table:
            return lakehouse.read_delta_at(table.location, options)
    if options.partitions:
        raise ValueError("partitions= names the folders of a path, but the data is no path")
    if isinstance(data, pa.Table):
        return read_table(data)
    if isinstance(data, pa.RecordBatch):
        return read_batch(data)
    if isinstance(data, ds.Dataset):
        return read_dataset(data, options)
    if is_instance(data, "deltalake", "DeltaTable"):
        return lakehouse.read_delta(data, options)
    if is_instance(data, "pyiceberg.table", "Table"):
        return lakehouse.read_iceberg(data)
    if is_instance(data, "pandas", "DataFrame"):
        from fastscore.sources.frames.pandas_frame import PandasFrame

        return PandasFrame(data)
    if is_instance(data, "polars", "DataFrame") or is_instance(data, "polars", "LazyFrame"):
        from fastscore.sources.frames.polars_frame import read_polars

        return read_polars(data)
    if is_instance(data, "duckdb", "DuckDBPyRelation"):
        from fastscore.sources.frames.duckdb_relation import read_relation

        return read_relation(data)
    is_column = len(getattr(data, "shape", ())) == 1 or isinstance(data, pa.ChunkedArray)
    if hasattr(data, "__arrow_c_stream__") and not is_column:
        return read_stream(data)
    raise TypeError(
        f"cannot read a {type(data).__name__} as a table: pass a path, or an Arrow, pandas, polars, "
        "DuckDB, Delta, Iceberg, Dask or Spark table, or an xarray Dataset"
    )
