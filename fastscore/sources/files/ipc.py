"""Arrow IPC files: the random-access format (Feather) and the stream format."""

from collections.abc import Iterator, Sequence

import pyarrow as pa
import pyarrow.dataset as ds

from fastscore.sources.batching import resized
from fastscore.sources.files.contents import Contents, Stretch, naming
from fastscore.system.locations import Location
from fastscore.where.conditions import Condition

MAGIC = b"ARROW1"
_END_OF_STREAM = b"\xff\xff\xff\xff\0\0\0\0"


class IpcContents(Contents):
    def __init__(self, file: Location) -> None:
        self._file = file
        with naming(file), file.filesystem.open_input_file(file.path) as handle:
            self._is_stream = handle.read_at(len(MAGIC), 0) != MAGIC
            handle.seek(0)
            if self._is_stream:
                self.schema = pa.ipc.open_stream(handle).schema
                # A stream cut between two batches would otherwise read as a shorter one.
                if handle.read_at(8, handle.size() - 8) != _END_OF_STREAM:
                    raise ValueError(f"cannot read {file}: it lacks its end marker, so it is truncated")
            else:
                self.schema = pa.ipc.open_file(handle).schema
                self.rows = self.indivisible_rows = ds.IpcFileFormat().make_fragment(handle).count_rows()
        self.notes, self.schema = self.schema.metadata or {}, self.schema.remove_metadata()

    def stretches(
        self, columns: Sequence[str], labels: Sequence[str], where: Condition | None
    ) -> Iterator[Stretch]:
        yield 0, lambda: resized(self._read(columns))

    def _read(self, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
        fields = [self.schema.get_field_index(name) for name in columns]
        options = pa.ipc.IpcReadOptions(included_fields=fields, use_threads=False)
        with naming(self._file), self._file.filesystem.open_input_file(self._file.path) as handle:
            if self._is_stream:
                batches = pa.ipc.open_stream(handle, options=options)
            else:
                reader = pa.ipc.open_file(handle, options=options)
                batches = map(reader.get_batch, range(reader.num_record_batches))
            for batch in batches:
                batch.validate(full=True)  # kernels trust offsets, which a damaged file can send anywhere
                yield batch
