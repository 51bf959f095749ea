"""Parquet files, read a few row groups at a time."""

import hashlib
from collections.abc import Iterator, Sequence
from functools import partial

import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq

from fastscore.sources.batching import BATCH_BYTES, batch_rows
from fastscore.sources.files.contents import Contents, DataFile, Stretch, naming
from fastscore.system.threads import thread_count
from fastscore.where.conditions import Condition, arrow_translation

# Small row groups are read together until they hold this many rows, to spread the cost of opening.
_STRETCH_ROWS = 250_000
# From a store they are fetched together until they fill one request, as Arrow's own scanner does.
_REQUEST_BYTES = 32 << 20
# Without a read buffer, Arrow loads each column of a row group whole, however large.
_BUFFER_BYTES = 1 << 16
_PAGE_BYTES = 1 << 20  # the limit that most writers keep to
_MOST_PAGE_BYTES = 50 << 20  # in each thread
# Spark's INT96 timestamps are instants in microseconds. As nanoseconds they would overflow after 2262.
_LEGACY_UNIT = "us"
_FORMAT = ds.ParquetFileFormat(coerce_int96_timestamp_unit=_LEGACY_UNIT)


class ParquetContents(Contents):
    rows: int

    def __init__(self, file: DataFile, keeps_footer: bool, threads: int | None) -> None:
        """The footers of a whole data set can outweigh all else in memory, so most are read again."""
        self._file, self._threads = file, threads
        fragment = self._fragment()
        footer, stored = fragment.metadata, fragment.physical_schema
        self._kept_fragment = fragment if keeps_footer else None
        leaves = list(map(footer.schema.column, range(footer.num_columns)))
        self.legacy_times = frozenset(leaf.path for leaf in leaves if leaf.physical_type == "INT96")
        self.intervals = frozenset(leaf.path for leaf in leaves if leaf.converted_type == "INTERVAL")
        self.schema = pa.schema([self._as_read(field) for field in stored]) if self.legacy_times else stored
        self.schema = self.schema.remove_metadata()
        self.rows = footer.num_rows
        groups = map(footer.row_group, range(footer.num_row_groups))
        self.indivisible_rows = max((group.num_rows for group in groups), default=0)
        self.notes = {key: note for key, note in (footer.metadata or {}).items() if key != b"ARROW:schema"}
        self.fingerprint = hashlib.sha256(footer.__reduce__()[1][0]).hexdigest()

    def _fragment(self) -> ds.ParquetFileFragment:
        location, version = self._file.location, self._file.version
        with naming(location):
            size = None if location.is_local or version is None else version.size  # saves a request
            fragment = _FORMAT.make_fragment(location.path, location.filesystem, file_size=size)
            fragment.ensure_complete_metadata()
        return fragment

    def _as_read(self, field: pa.Field) -> pa.Field:
        if field.name not in self.legacy_times:
            return field
        return field.with_type(pa.timestamp(_LEGACY_UNIT, field.type.tz or "UTC"))

    def thread_bytes(self, columns: Sequence[str]) -> int:
        wanted = set(columns)
        # Arrow reads lists into buffers that double as they fill, with two levels beside each value.
        lists = 2 * BATCH_BYTES * any(pa.types.is_nested(f.type) for f in self.schema if f.name in wanted)
        pages = 0 if self.is_too_wide(columns) else self._page_bytes(columns)
        fetched = 0 if self._file.location.is_local else _REQUEST_BYTES
        return super().thread_bytes(columns) + pages + lists + fetched

    def is_too_wide(self, columns: Sequence[str]) -> bool:
        return self._page_bytes(columns) > _MOST_PAGE_BYTES

    def _page_bytes(self, columns: Sequence[str]) -> int:
        """For each column Arrow holds a page as stored, the same unpacked, and a dictionary."""
        return 3 * len(columns) * min(_PAGE_BYTES, 8 * self.indivisible_rows)

    def stretches(
        self, columns: Sequence[str], labels: Sequence[str], where: Condition | None
    ) -> Iterator[Stretch]:
        fragment, location = self._kept_fragment or self._fragment(), self._file.location
        footer, kept = fragment.metadata, self._row_groups(fragment, where)
        if not kept:
            return
        with naming(location):
            handle = location.filesystem.open_input_file(location.path)  # closed with its last stretch
        text = [name for name in labels if self.schema.field(name).type in (pa.string(), pa.large_string())]
        leaves = _leaves(footer, columns)
        read = partial(self._read, handle, footer, list(columns), text, leaves)
        groups: list[int] = []
        first_row = row = size = 0
        for index in range(footer.num_row_groups):
            group = footer.row_group(index)
            if index in kept:
                first_row = first_row if groups else row
                groups.append(index)
                size += 0 if location.is_local else sum(group.column(n).total_compressed_size for n in leaves)
            row += group.num_rows
            is_full = row - first_row >= _STRETCH_ROWS if location.is_local else size >= _REQUEST_BYTES
            if groups and (is_full or index + 1 not in kept):
                yield first_row, partial(read, groups, size)
                groups, size = [], 0

    def _row_groups(self, fragment: ds.ParquetFileFragment, where: Condition | None) -> set[int]:
        """Those whose statistics do not rule out a match."""
        stored = (field for field in self.schema if _has_statistics(field))
        judged = (
            pa.schema([field for field in stored if field.name not in self.legacy_times]) if where else None
        )
        if where is None or (expression := where.pushdown(judged, arrow_translation)) is None:
            return set(range(fragment.metadata.num_row_groups))
        with naming(self._file.location):
            return {group.id for group in fragment.subset(expression).row_groups}

    def _read(
        self,
        handle: pa.NativeFile,
        footer: pq.FileMetaData,
        columns: list[str],
        encoded: list[str],
        leaves: list[int],
        groups: list[int],
        fetched_bytes: int,
    ) -> Iterator[pa.RecordBatch]:
        is_fetched_whole = 0 < fetched_bytes <= 3 * _REQUEST_BYTES
        with naming(self._file.location):
            reader = pq.ParquetFile(
                handle,
                metadata=footer,
                read_dictionary=encoded,
                pre_buffer=is_fetched_whole,
                buffer_size=2 * _REQUEST_BYTES // len(leaves) if fetched_bytes else _BUFFER_BYTES,
                coerce_int96_timestamp_unit=_LEGACY_UNIT,
                page_checksum_verification=True,
            )
            size = _batch_rows([footer.row_group(index) for index in groups], leaves)
            by_column = self.is_too_wide(columns) and thread_count(self._threads) > 1
            yield from reader.iter_batches(size, groups, columns, use_threads=by_column)


def _has_statistics(field: pa.Field) -> bool:
    """Arrow reads those of these types as raw bytes or numbers, not as the column's values."""
    is_extension = isinstance(field.type, pa.BaseExtensionType) or b"ARROW:extension:name" in (
        field.metadata or {}
    )
    return not (pa.types.is_float16(field.type) or pa.types.is_duration(field.type) or is_extension)


def _leaves(footer: pq.FileMetaData, columns: Sequence[str]) -> list[int]:
    """The numbers of the stored columns that hold `columns`. A list's lies two levels down."""
    wanted, paths = set(columns), (footer.schema.column(index).path for index in range(footer.num_columns))
    within = [
        n
        for n, path in enumerate(paths)
        if not wanted.isdisjoint((path, path.rsplit(".", 2)[0], path.split(".")[0]))
    ]
    return within or [0]


def _batch_rows(groups: list[pq.RowGroupMetaData], leaves: list[int]) -> int:
    """Count values, not stored bytes, since well-compressed lists swell when they are read."""
    widest = max(groups, key=lambda group: group.total_byte_size / max(group.num_rows, 1))
    values = sum(widest.column(index).num_values for index in leaves)
    return batch_rows(8 * values, max(widest.num_rows, 1))
