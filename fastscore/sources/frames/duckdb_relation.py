"""DuckDB relations."""

from collections.abc import Iterator, Sequence
from functools import partial
from types import SimpleNamespace
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.dataset as ds

from fastscore.columns.schemas import select_fields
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
    # Filters stay with DuckDB, for which NaN is the greatest number.
    connection = duckdb.connect(config={"disabled_optimizers": "filter_pushdown"})
    return connection.from_arrow(_Replayable(schema, open_stream, connection))


class _Replayable(ds.InMemoryDataset):
    """A stream that starts afresh for each query. DuckDB 1.4 comes back only to a Dataset, for a scanner."""

    def __init__(
        self, schema: pa.Schema, open_stream: OpenStream, connection: duckdb.DuckDBPyConnection
    ) -> None:
        super().__init__(schema.empty_table())
        self._open_stream = open_stream
        self._connection = connection  # in DuckDB 1.4 a relation does not keep its own alive

    def scanner(self, columns: Sequence[str] | None = None, filter: Any = None) -> Any:
        """Not Arrow's, which reads ahead without limit and goes on after the query has ended."""
        schema = select_fields(self.schema, columns or self.schema.names)

        def batches() -> Iterator[pa.RecordBatch]:
            for batch in self._open_stream():
                kept = [batch] if filter is None else pa.table(batch).filter(filter).to_batches()
                yield from (one.select(schema.names) for one in kept)

        return SimpleNamespace(to_reader=partial(lazy_reader, schema, batches))
