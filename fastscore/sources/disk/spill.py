"""Run a query over streams larger than memory, on DuckDB, which spills to a temporary folder."""

import tempfile
from collections.abc import Generator, Iterable, Iterator, Mapping
from typing import Any

import pyarrow as pa

from fastscore.sources.batching import BATCH_ROWS
from fastscore.system.threads import thread_count

# Each thread needs working memory, whatever DuckDB can spill.
_DEFAULT_THREADS = 4  # which keep the process under 2 GB
_MAX_THREADS = 8
_MEGABYTES_PER_THREAD = 128
_LEAST_MEGABYTES = 768


def worker_count(threads: int | None) -> int:
    return min(thread_count(threads), _DEFAULT_THREADS if threads is None else _MAX_THREADS)


def query(
    sql: str,
    tables: Mapping[str, tuple[pa.Schema, Iterable[pa.RecordBatch]]],
    result: pa.Schema,
    threads: int | None,
    batch_rows: int = BATCH_ROWS,
) -> Generator[pa.RecordBatch, None, None]:
    """The columns of each table are c0, c1 and so on, so that no name of the user's is ever in the SQL."""
    import duckdb  # slow to import, and small tables never need it

    workers = worker_count(threads)
    feeds = {name: _Feed(*table) for name, table in tables.items()}
    with tempfile.TemporaryDirectory(prefix="fastscore-") as folder:
        settings: dict[str, Any] = {
            "threads": workers,
            "memory_limit": f"{max(_LEAST_MEGABYTES, workers * _MEGABYTES_PER_THREAD)}MB",
            "temp_directory": folder,
            "preserve_insertion_order": False,
            "autoinstall_known_extensions": False,
        }
        with duckdb.connect(config=settings) as connection:
            connection.execute("SET enable_progress_bar = false")
            try:
                for name, feed in feeds.items():
                    connection.register(name, feed)
                for batch in connection.sql(sql).arrow(batch_rows):
                    columns = map(_as_type, batch.columns, result.types)
                    yield pa.RecordBatch.from_arrays(list(columns), schema=result)
            except (duckdb.Error, pa.ArrowException, OSError) as error:
                for feed in feeds.values():
                    if feed.failure:
                        raise feed.failure from None
                raise OSError(f"cannot work on disk in {folder} (TMPDIR moves it): {error}") from error


class _Feed:
    """Batches for DuckDB to pull. It would turn an error in reading them into text, so that is kept."""

    def __init__(self, schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> None:
        self._schema = pa.schema([(f"c{place}", _carrier(kind)) for place, kind in enumerate(schema.types)])
        self._batches = batches
        self.failure: BaseException | None = None

    def _carried(self) -> Iterator[pa.RecordBatch]:
        try:
            for batch in self._batches:
                columns = map(_as_type, batch.columns, self._schema.types)
                yield pa.RecordBatch.from_arrays(list(columns), schema=self._schema)
        except (Exception, KeyboardInterrupt) as error:
            self.failure = error
            raise

    def __arrow_c_schema__(self) -> Any:
        return self._schema.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any:
        return pa.RecordBatchReader.from_batches(self._schema, self._carried()).__arrow_c_stream__()


def _carrier(kind: pa.DataType) -> pa.DataType:
    """Times travel as integers, since DuckDB would round some units and drop some zones."""
    if pa.types.is_list(kind):
        return pa.list_(_carrier(kind.value_type))
    if pa.types.is_temporal(kind):
        return pa.int32() if kind.bit_width == 32 else pa.int64()
    return pa.int32() if kind == pa.null() else kind


def _as_type(column: pa.Array, kind: pa.DataType) -> pa.Array:
    if column.null_count == len(column):
        return pa.nulls(len(column), kind)
    if pa.types.is_list(kind) and kind.value_type == pa.null():  # to which nothing can be cast
        return pa.ListArray.from_arrays(column.offsets, pa.nulls(len(column.values)))
    return column if column.type == kind else column.cast(kind)
