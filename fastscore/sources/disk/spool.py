"""Batches set aside in a temporary file."""

import tempfile
import threading
import weakref
from collections.abc import Iterable, Iterator, Sequence

import pyarrow as pa


class Spool:
    """Any thread may read any of the batches. The file goes when the spool does."""

    def __init__(self, batches: Iterable[pa.RecordBatch]) -> None:
        self._file, self._lock = tempfile.TemporaryFile(prefix="fastscore-"), threading.Lock()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._starts, self.rows = [0], 0
        for batch in batches:
            with pa.ipc.new_stream(self._file, batch.schema) as writer:
                writer.write_batch(batch)
            self._starts.append(self._file.tell())
            self.rows += len(batch)

    def __getitem__(self, number: int) -> pa.RecordBatch:
        start, end = self._starts[number], self._starts[number + 1]
        with self._lock:
            self._file.seek(start)
            content = self._file.read(end - start)
        return pa.ipc.open_stream(content).read_next_batch()

    def select(self, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
        return (self[number].select(columns) for number in range(len(self._starts) - 1))
