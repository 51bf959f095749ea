"""DuckDB relations."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import duckdb
import pyarrow as pa

from fastscore.sources.batching import BATCH_ROWS
from fastscore.sources.frames.arrow import lazy_reader
from fastscore.sources.reader import OpenStream, Stream


def read_relation(relation: duckdb.DuckDBPyRelation) -> Stream:
    def open_columns(columns: Sequence[str]) -> pa.RecordBatchReader:
        quoted = ", ".join('"' + name.replace('"', '""') + '"' for name in columns)
        return relation.project(quoted).arrow(BATCH_ROWS)

    return Stream(relation.limit(0).arrow().read_all().schema, open_columns, _as_relation)


def _as_relation(schema: pa.Schema, open_stream: OpenStream) -> duckdb.DuckDBPyRelation:
    # A connection runs one query at a time, and the caller's will be busy producing the input.
    connection = duckdb.connect()
    return connection.from_arrow(_Replayable(schema, open_stream, connection))


@dataclass(frozen=True)
class _Replayable:
    """A stream that starts afresh for each query that DuckDB runs on it."""

    schema: pa.Schema
    open_stream: OpenStream
    connection: duckdb.DuckDBPyConnection  # in DuckDB 1.4 a relation does not keep its own alive

    def __arrow_c_schema__(self) -> Any:
        return self.schema.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any:
        return lazy_reader(self.schema, self.open_stream).__arrow_c_stream__(requested_schema)
