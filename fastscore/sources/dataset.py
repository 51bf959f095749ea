"""pyarrow Datasets."""

import tempfile
import threading
from collections.abc import Iterator, Sequence
from pathlib import PurePath
from typing import Any

import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
from pyarrow.fs import FileSystemHandler, PyFileSystem

from fastscore.sources.arrow import batch_pieces
from fastscore.sources.csv.roles import ColumnRoles
from fastscore.sources.discovery import Found, dataset_root
from fastscore.sources.files import Files, Member, open_members
from fastscore.sources.formats import IPC, PARQUET
from fastscore.sources.local import LocalSource, OpenStream
from fastscore.sources.piece import Piece


def open_dataset(dataset: ds.Dataset, wanted: ColumnRoles) -> LocalSource:
    """Read its files ourselves where we can: Arrow's scanner narrows types and reads far ahead."""
    found = _whole_files(dataset)
    if not found:
        return Scanned(dataset)
    return DatasetFiles(open_members(found, dataset.filesystem, wanted), dataset.schema.names)


def _whole_files(dataset: ds.Dataset) -> list[Found]:
    """The data set's files, or none if it is anything other than all the rows of Parquet or IPC files."""
    if not isinstance(dataset, ds.FileSystemDataset) or not dataset.files:
        return []
    is_parquet = isinstance(dataset.format, ds.ParquetFileFormat)
    if not is_parquet and not isinstance(dataset.format, ds.IpcFileFormat):
        return []
    try:
        fragments = list(dataset.get_fragments())
    except ValueError:  # the data set carries a filter
        return []
    if is_parquet and any(part.num_row_groups != part.metadata.num_row_groups for part in fragments):
        return []
    root = dataset_root(dataset.files)
    found = []
    for fragment in fragments:
        keys = ds.get_partition_keys(fragment.partition_expression)
        declared = dataset.partitioning.schema.names if dataset.partitioning else []
        partition = {
            field.name: pa.scalar(keys.get(field.name), _value_type(field.type))
            for field in dataset.schema
            if field.name in keys
            or (field.name in declared and field.name not in fragment.physical_schema.names)
        }
        name = PurePath(fragment.path).relative_to(root).as_posix()
        found.append(Found(fragment.path, PARQUET if is_parquet else IPC, name, partition))
    return found


def _value_type(kind: pa.DataType) -> pa.DataType:
    return kind.value_type if pa.types.is_dictionary(kind) else kind


class DatasetFiles(Files):
    """The columns that a Dataset declares, in types that narrow none of its files."""

    def __init__(self, members: Sequence[Member], declared: Sequence[str]) -> None:
        super().__init__(members)
        self._schema = pa.schema([field for field in self.schema if field.name in declared])

    def restore(self, schema: pa.Schema, open_stream: OpenStream) -> Any:
        return _lazy_dataset(schema, open_stream)


class Scanned(LocalSource):
    """A data set that only Arrow can read: in memory, filtered, a union or in another format."""

    def __init__(self, dataset: ds.Dataset) -> None:
        self._dataset = dataset

    @property
    def schema(self) -> pa.Schema:
        return self._dataset.schema

    def pieces(self, columns: Sequence[str], labels: Sequence[str] = ()) -> Iterator[Piece]:
        return batch_pieces(self._dataset.to_batches(columns=list(columns), fragment_readahead=1))

    def restore(self, schema: pa.Schema, open_stream: OpenStream) -> Any:
        return _lazy_dataset(schema, open_stream)


def _lazy_dataset(schema: pa.Schema, open_stream: OpenStream) -> ds.Dataset:
    """A Dataset can be lazy only about files, so this one has a file that is made when it is first read."""
    filesystem, format = PyFileSystem(_Spool(schema, open_stream)), ds.ParquetFileFormat()
    return ds.FileSystemDataset(
        [format.make_fragment("scores.parquet", filesystem)], schema, format, filesystem
    )


@FileSystemHandler.register
class _Spool:
    """A file system of one temporary file. A scan calls no other method of a handler than these."""

    def __init__(self, schema: pa.Schema, open_stream: OpenStream) -> None:
        self._schema = schema
        self._open_stream = open_stream
        self._lock = threading.Lock()
        self._content: pa.Buffer | None = None

    def get_type_name(self) -> str:
        return "fastscore"

    def open_input_file(self, path: str) -> pa.BufferReader:
        with self._lock:
            if self._content is None:
                self._content = self._write()
        return pa.BufferReader(self._content)

    def _write(self) -> pa.Buffer:
        with tempfile.NamedTemporaryFile(prefix="fastscore-") as file:
            # Parquet, because an IPC file cannot hold batches whose dictionaries differ.
            with pq.ParquetWriter(file, self._schema, compression="none", use_dictionary=False) as writer:
                for batch in self._open_stream():
                    writer.write_batch(batch)
            file.flush()
            with pa.memory_map(file.name) as mapped:
                return mapped.read_buffer()
