"""A file's bytes as a stream of text."""

import io
from collections.abc import Iterator
from functools import partial
from itertools import dropwhile, islice
from operator import methodcaller

import chardet
import pyarrow as pa
from pyarrow.fs import FileSystem

from fastscore.sources.files.contents import naming

COMPRESSIONS = {".gz": "gzip", ".gzip": "gzip", ".bz2": "bz2", ".zst": "zstd", ".zstd": "zstd", ".lz4": "lz4"}
ARCHIVES = (".zip", ".xz", ".7z")  # refused, since passing over them in a folder would lose their rows
ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
READ_BYTES = 1 << 22


class Text:
    """Iterating reads the file from the top, in pieces, with every kind of line end as a line feed."""

    def __init__(self, path: str, filesystem: FileSystem) -> None:
        if path.lower().endswith(ARCHIVES):
            raise ValueError(f"cannot read {path}: unpack it, or compress it as .gz, .bz2, .zst or .lz4")
        self._path, self._filesystem = path, filesystem
        with naming(path), self._open() as stream:
            pieces = iter(partial(stream.read, READ_BYTES), b"")
            sample = stream.read(min(READ_BYTES, 1 << 16))
            if sample[:-2].isascii():  # the detector holds all that it is given, so it is spared plain ASCII
                sample += b"".join(islice(dropwhile(methodcaller("isascii"), pieces), 2))
        found = chardet.detect(sample, max_bytes=len(sample) or 1, include_encodings=ENCODINGS)
        self._encoding = found["encoding"]
        if self._encoding is None:
            raise ValueError(f"cannot read {path}: it holds binary data, not CSV text")

    def __iter__(self) -> Iterator[str]:
        with naming(self._path), io.TextIOWrapper(self._open(), self._encoding) as stream:
            try:
                while piece := stream.read(READ_BYTES):
                    piece += stream.readline(READ_BYTES // 64)  # whole lines are split without a copy
                    yield piece
            except UnicodeError as error:
                reason = f"is not {self._encoding} text throughout ({error}); save it as UTF-8"
                raise ValueError(f"{self._path} {reason}") from None

    def _open(self) -> pa.NativeFile:
        compression = COMPRESSIONS.get("." + self._path.lower().rpartition(".")[2])
        return self._filesystem.open_input_stream(self._path, compression=compression)
