"""Compare the rows that a folder holds with those that a run would write."""

import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from fastscore.columns.arrays import decoded
from fastscore.columns.hashing import hash_keys
from fastscore.columns.origin import Origin
from fastscore.columns.schemas import select_fields
from fastscore.columns.types import is_list, is_text
from fastscore.output.folder import Record
from fastscore.sources.disk import spill
from fastscore.sources.files.contents import DataFile
from fastscore.sources.files.markers import Folders
from fastscore.sources.files.reader import FileOptions, Files
from fastscore.sources.local import LocalSource
from fastscore.system.locations import Location

View = Callable[[pa.RecordBatch], pa.RecordBatch]  # what is compared of both sides' rows

_HASHES = pa.schema([("", pa.int64())])


def count_rows(source: LocalSource) -> int:
    """How many rows pass the filter."""
    columns = source.pipeline.filtered_by
    if not columns and source.reader.rows is not None:
        return source.reader.rows
    return source.reduce(columns or source.stored.names[:1], _length, operator.add, labels=columns, threads=1)


def count_passing(source: LocalSource, scored: Location, file: DataFile) -> int:
    """How many of the rows in `scored`, the earlier output for `file`, pass the filter of `source`."""
    earlier = DataFile(scored, "parquet", file.name, file.partition, None, is_named=True)
    try:
        return count_rows(source.with_reader(Files(([earlier], Folders()), FileOptions())))
    except ValueError:  # it lacks a column of the filter
        return 0


def input_columns(record: Record, source: LocalSource) -> list[str]:
    """The columns by which an earlier file's rows are known in `source`; none if it is another table."""
    ours = set(source.returned.names[: -len(source.added)])
    theirs = (
        record["columns"][: -record["added"]]
        if "added" in record
        else filter(ours.__contains__, record["columns"])
    )
    return names if ours.issuperset(names := list(theirs)) else []


def stored_rows(source: LocalSource, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
    """The rows that pass the filter, with `columns` as they would be written."""
    schema, filtered = select_fields(source.stored, columns), source.pipeline.needed_for(())[1]
    for piece in source.reader.pieces(list(dict.fromkeys((*columns, *filtered)))):
        yield from (source.pipeline.complete((), schema, *located) for located in piece())


def rows_of(file: Any, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
    for batch in pq.ParquetFile(file, pre_buffer=False).iter_batches(
        16_384, columns=columns, use_threads=False
    ):
        yield batch.select(columns)


def count_lost(
    earlier: Location,
    rows: Iterable[pa.RecordBatch],
    columns: Sequence[str],
    threads: int | None,
    view: View | None = None,
) -> int:
    """How many rows of the Parquet file `earlier` are not among `rows`, judged by `columns`."""
    with earlier.filesystem.open_input_file(earlier.path) as handle:
        sides = {"old": rows_of(handle, columns), "new": rows}
        tables = {
            name: (_HASHES, map(_row_hashes, map(view, batches) if view else batches))
            for name, batches in sides.items()
        }
        (count,) = spill.query(
            "SELECT count(*) FROM (FROM old EXCEPT ALL FROM new)", tables, _HASHES, threads
        )
    return count[0][0].as_py()


def view_of_first_release(earlier: Location, source: LocalSource, without_sentinels: View) -> View:
    """Version 0.1 wrote null for `missing=` values, text for some dates and floats, and Periods as such."""
    with earlier.filesystem.open_input_file(earlier.path) as handle:
        was_text = {field.name: is_text(field.type) for field in pq.read_schema(handle)}
    alike = {field.name for field in source.returned if was_text.get(field.name) == is_text(field.type)}

    def view(batch: pa.RecordBatch) -> pa.RecordBatch:
        names = batch.schema.names
        return without_sentinels(batch.select([name for name in names if name in alike] or names))

    return view


def has_values(file: Location, column: str) -> bool:
    with file.filesystem.open_input_file(file.path) as handle:
        is_there = column in pq.read_schema(handle).names
        return is_there and any(batch[0].null_count < len(batch) for batch in rows_of(handle, [column]))


def digest_of_column(source: LocalSource, column: str) -> tuple[str, bool]:
    """The same however the rows are cut into batches; and whether the column has any value."""
    total, is_filled = 0, False
    for batch, origin in source.batches([column]):
        numbers = pa.array(origin.offsets(len(batch)) + (origin.row or 0))
        total += int(hash_keys([numbers, batch[0], batch[0], numbers]).sum(dtype=np.int64))
        is_filled |= batch[0].null_count < len(batch)
    return f"{total % 2**64:x}", is_filled


def _length(batch: pa.RecordBatch, origin: Origin) -> int:
    return len(batch)


def _row_hashes(batch: pa.RecordBatch) -> pa.RecordBatch:
    return pa.record_batch([_hashes(batch.to_struct_array())], schema=_HASHES)


def _hashes(array: pa.Array) -> np.ndarray:
    """Of values of any type. `hash_keys` does not mix in its last column, so each is given twice."""
    array = decoded(array)
    if pa.types.is_struct(array.type):
        parts = [pa.array(_hashes(part)) for part in array.flatten()] or [pa.nulls(len(array))]
        return hash_keys([*parts, parts[-1]])
    if pa.types.is_map(array.type):
        array = array.cast(pa.list_(array.type.field(0)))
    if not is_list(array.type):
        return hash_keys([array, array])
    lengths = pc.list_value_length(array).fill_null(0).to_numpy()
    sums = np.append(0, np.cumsum(_hashes(array.flatten())))[np.append(0, np.cumsum(lengths))]
    return np.diff(sums)
