"""DuckDB relations."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import duckdb
import pyarrow as pa

from fastscore.sources.arrow import batch_pieces, lazy_reader
from fastscore.sources.batching import BATCH_ROWS
from fastscore.sources.local import LocalSource, OpenStream
from fastscore.sources.piece import Piece


class DuckDBRelation(LocalSource):
    def __init__(self, relation: duckdb.DuckDBPyRelation) -> None:
        self._relation = relation

    @cached_property
    def schema(self) -> pa.Schema:
        return self._relation.limit(0).to_arrow_table().schema

    def pieces(self, columns: Sequence[str], labels: Sequence[str] = ()) -> Iterator[Piece]:
        quoted = ", ".join('"' + name.replace('"', '""') + '"' for name in columns)
        return batch_pieces(self._relation.project(quoted).to_arrow_reader(BATCH_ROWS))

    def restore(self, schema: pa.Schema, open_stream: OpenStream) -> duckdb.DuckDBPyRelation:
        # A connection runs one query at a time, and the caller's will be busy producing the input.
        return duckdb.connect().from_arrow(_Replayable(schema, open_stream))


@dataclass(frozen=True)
class _Replayable:
    """A stream that starts afresh for each query that DuckDB runs on it."""

    schema: pa.Schema
    open_stream: OpenStream

    def __arrow_c_schema__(self) -> Any:
        return self.schema.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any:
        return lazy_reader(self.schema, self.open_stream).__arrow_c_stream__(requested_schema)
