"""Rows that are still to be computed, as a pyarrow Dataset."""

import tempfile
import threading

import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
from pyarrow.fs import FileSystemHandler, PyFileSystem

from fastscore.sources.reader import OpenStream


def lazy_dataset(schema: pa.Schema, open_stream: OpenStream) -> ds.Dataset:
    """A Dataset can be lazy only about files, so this one has a file that is made when it is first read."""
    filesystem, format = PyFileSystem(_OneFile(schema, open_stream)), ds.ParquetFileFormat()
    return ds.FileSystemDataset(
        [format.make_fragment("scores.parquet", filesystem)], schema, format, filesystem
    )


@FileSystemHandler.register
class _OneFile:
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
