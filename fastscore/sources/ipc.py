"""Arrow IPC files: the random-access format (Feather) and the stream format."""

from collections.abc import Iterator, Sequence

import pyarrow as pa
from pyarrow.fs import FileSystem

from fastscore.sources.batching import resized
from fastscore.sources.csv.roles import ColumnRoles
from fastscore.sources.file import DataFile, Stretch, naming

MAGIC = b"ARROW1"
_END_OF_STREAM = b"\xff\xff\xff\xff\0\0\0\0"


class IpcFile(DataFile):
    def __init__(self, path: str, filesystem: FileSystem, wanted: ColumnRoles) -> None:
        super().__init__(path, filesystem, wanted)
        with naming(path), filesystem.open_input_file(path) as handle:
            self._is_stream = handle.read_at(len(MAGIC), 0) != MAGIC
            handle.seek(0)
            if self._is_stream:
                self.schema = pa.ipc.open_stream(handle).schema.remove_metadata()
                # A stream cut between two batches would otherwise read as a shorter one.
                if handle.read_at(8, handle.size() - 8) != _END_OF_STREAM:
                    raise ValueError(f"cannot read {path}: it lacks its end marker, so it is truncated")
            else:
                reader = pa.ipc.open_file(handle)
                self.schema = reader.schema.remove_metadata()
                self.rows = self.indivisible_rows = reader.count_rows()

    def stretches(self, columns: Sequence[str], labels: Sequence[str]) -> Iterator[Stretch]:
        yield Stretch(0, lambda: resized(self._read(columns)))

    def _read(self, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
        fields = [self.schema.get_field_index(name) for name in columns]
        options = pa.ipc.IpcReadOptions(included_fields=fields, use_threads=False)
        with naming(self.path), self.filesystem.open_input_file(self.path) as handle:
            if self._is_stream:
                batches = pa.ipc.open_stream(handle, options=options)
            else:
                reader = pa.ipc.open_file(handle, options=options)
                batches = map(reader.get_batch, range(reader.num_record_batches))
            for batch in batches:
                batch.validate(full=True)  # kernels trust offsets, which a damaged file can send anywhere
                yield batch
