"""Would a run lose rows that the folder holds? It may replace a scored row only by scoring it again."""

import operator
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from fastscore.columns.arrays import decoded
from fastscore.columns.hashing import hash_keys
from fastscore.columns.origin import Origin
from fastscore.columns.types import is_list
from fastscore.sources.disk import spill
from fastscore.sources.files.contents import DataFile
from fastscore.sources.files.markers import Folders
from fastscore.sources.files.reader import FileOptions, Files
from fastscore.sources.local import LocalSource
from fastscore.system.locations import Location

_HASHES = pa.schema([("", pa.int64())])


def refusal(file: Location, problem: str, *, can_keep: bool = False) -> FileExistsError:
    keeping = "keep_orphans=True (--keep-orphans) to keep them or " * can_keep
    return FileExistsError(
        f"{file} {problem}. Use another folder, or pass {keeping}overwrite=True (--overwrite) to lose them"
    )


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


def count_lost(earlier: Location, draft: Any, columns: Sequence[str], threads: int | None) -> int:
    """How many rows of the Parquet file `earlier` the file `draft` lacks, judged by the input's `columns`."""
    with earlier.filesystem.open_input_file(earlier.path) as handle:
        old, new = pq.ParquetFile(handle, pre_buffer=False), pq.ParquetFile(draft, pre_buffer=False)
        stored = set(old.schema_arrow.names)
        if not (shared := [name for name in columns if name in stored]):
            return old.metadata.num_rows
        tables = {"old": (_HASHES, _row_hashes(old, shared)), "new": (_HASHES, _row_hashes(new, shared))}
        (count,) = spill.query(
            "SELECT count(*) FROM (FROM old EXCEPT ALL FROM new)", tables, _HASHES, threads
        )
    return count[0][0].as_py()


def _length(batch: pa.RecordBatch, origin: Origin) -> int:
    return len(batch)


def _row_hashes(file: pq.ParquetFile, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
    for batch in file.iter_batches(16_384, columns=columns, use_threads=False):
        yield pa.record_batch([_hashes(batch.select(columns).to_struct_array())], schema=_HASHES)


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
