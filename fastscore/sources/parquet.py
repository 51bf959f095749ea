"""Parquet files, read a few row groups at a time."""

import copy
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow.fs import FileSystem

from fastscore.sources.batching import BATCH_BYTES, batch_rows
from fastscore.sources.csv.roles import ColumnRoles
from fastscore.sources.file import DataFile, Stretch, naming
from fastscore.sources.source import Bounds

# Small row groups are read together until they hold this many rows, to spread the cost of opening.
_STRETCH_ROWS = 250_000
# Threads that read as well as score wait for the GIL more often, which longer batches make up for.
_BATCH_ROWS = 262_144
# Without a read buffer, Arrow loads each column of a row group whole, however large.
_BUFFER_BYTES = 1 << 16
_PAGE_BYTES = 1 << 20  # the limit that most writers keep to


class ParquetFile(DataFile):
    rows: int

    def __init__(self, path: str, filesystem: FileSystem, wanted: ColumnRoles) -> None:
        super().__init__(path, filesystem, wanted)
        with naming(path), filesystem.open_input_file(path) as handle:
            reader = pq.ParquetFile(handle)
            self.schema = reader.schema_arrow.remove_metadata()
        self.rows = reader.metadata.num_rows
        self._kept: Sequence[int] = range(reader.metadata.num_row_groups)
        sizes = (reader.metadata.row_group(index).num_rows for index in self._kept)
        self.indivisible_rows = max(sizes, default=0)

    def thread_bytes(self, columns: Sequence[str]) -> int:
        wanted = set(columns)
        kinds = [field.type for field in self.schema if field.name in wanted]
        # For each column Arrow holds a page as stored, the same unpacked, and a dictionary.
        pages = 3 * len(kinds) * min(_PAGE_BYTES, 8 * self.indivisible_rows)
        # It reads lists into buffers that double as they fill, with two levels beside each value.
        lists = 2 * BATCH_BYTES * any(map(pa.types.is_nested, kinds))
        return super().thread_bytes(columns) + pages + lists

    def _footer(self) -> pq.FileMetaData:
        # Read again when needed: the footers of a whole data set can outweigh all else in memory.
        with naming(self.path), self.filesystem.open_input_file(self.path) as handle:
            footer = pq.read_metadata(handle)
        if footer.num_rows != self.rows:
            raise ValueError(f"{self.path} changed while it was being read")
        return footer

    def prune(self, columns: Sequence[str], may_match: Callable[[Bounds], bool]) -> DataFile:
        footer = self._footer()
        leaves = {footer.schema.column(index).path: index for index in range(footer.num_columns)}

        def bounds(group: pq.RowGroupMetaData) -> dict[str, tuple[Any, Any]]:
            found = (
                (name, self._bounds(name, group.column(leaves[name]))) for name in columns if name in leaves
            )
            return {name: pair for name, pair in found if pair}

        pruned = copy.copy(self)
        pruned._kept = [index for index in self._kept if may_match(bounds(footer.row_group(index)))]
        return pruned

    def _bounds(self, name: str, chunk: pq.ColumnChunkMetaData) -> tuple[Any, Any] | None:
        statistics = chunk.statistics
        if statistics is None:
            return None
        if statistics.has_null_count and statistics.null_count == chunk.num_values:
            return None, None
        kind = self.schema.field(name).type
        # The statistics of these types come back as raw bytes or numbers, not as the column's values.
        is_raw = (
            pa.types.is_float16(kind) or pa.types.is_duration(kind) or isinstance(kind, pa.BaseExtensionType)
        )
        return (statistics.min, statistics.max) if statistics.has_min_max and not is_raw else None

    def stretches(self, columns: Sequence[str], labels: Sequence[str]) -> Iterator[Stretch]:
        footer = self._footer()
        text = [name for name in labels if self.schema.field(name).type in (pa.string(), pa.large_string())]
        read = partial(self._read, footer, list(columns), text)
        kept = set(self._kept)
        groups: list[int] = []
        first_row = row = 0
        for index in range(footer.num_row_groups):
            if index in kept:
                first_row = first_row if groups else row
                groups.append(index)
            row += footer.row_group(index).num_rows
            if groups and (row - first_row >= _STRETCH_ROWS or index + 1 not in kept):
                yield Stretch(first_row, partial(read, groups))
                groups = []

    def _read(
        self, footer: pq.FileMetaData, columns: list[str], encoded: list[str], groups: list[int]
    ) -> Iterator[pa.RecordBatch]:
        with naming(self.path), self.filesystem.open_input_file(self.path) as handle:
            reader = pq.ParquetFile(
                handle,
                metadata=footer,
                read_dictionary=encoded,
                pre_buffer=False,
                buffer_size=_BUFFER_BYTES,
                page_checksum_verification=True,
            )
            size = _batch_rows([footer.row_group(index) for index in groups], columns)
            yield from reader.iter_batches(size, groups, columns, use_threads=False)


def _batch_rows(groups: list[pq.RowGroupMetaData], columns: list[str]) -> int:
    """Count values, not stored bytes, since well-compressed lists swell when they are read."""
    widest = max(groups, key=lambda group: group.total_byte_size / max(group.num_rows, 1))
    wanted = set(columns)
    chunks = (widest.column(index) for index in range(widest.num_columns))
    values = sum(
        chunk.num_values
        for chunk in chunks
        if not wanted.isdisjoint((chunk.path_in_schema, chunk.path_in_schema.rsplit(".", 2)[0]))
    )
    return batch_rows(8 * values, max(widest.num_rows, 1), _BATCH_ROWS)
