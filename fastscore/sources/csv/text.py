"""A file's bytes as a stream of text."""

import codecs
import io
from collections.abc import Iterator

import chardet
from pyarrow.fs import FileSystem

from fastscore.sources.file import naming

COMPRESSIONS = {".gz": "gzip", ".gzip": "gzip", ".bz2": "bz2", ".zst": "zstd", ".zstd": "zstd", ".lz4": "lz4"}
ARCHIVES = (".zip", ".xz", ".7z")  # refused, since passing over them in a folder would lose their rows
ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
READ_BYTES = 1 << 22


def read_text(path: str, filesystem: FileSystem) -> Iterator[str]:
    """The text in pieces of any length, with every kind of line end as a line feed."""
    if path.lower().endswith(ARCHIVES):
        raise ValueError(f"cannot read {path}: unpack it, or compress it as .gz, .bz2, .zst or .lz4")
    compression = next((name for end, name in COMPRESSIONS.items() if path.lower().endswith(end)), None)
    line_ends = io.IncrementalNewlineDecoder(None, translate=True)
    encoding: str | None = "ascii"
    decoder = codecs.getincrementaldecoder("ascii")()
    with naming(path), filesystem.open_input_stream(path, compression=compression) as stream:
        try:
            while data := stream.read(READ_BYTES):
                if encoding == "ascii":  # which leaves the question open for the bytes still to come
                    found = chardet.detect(data, max_bytes=len(data), include_encodings=ENCODINGS)
                    if (encoding := found["encoding"]) is None:
                        raise ValueError(f"cannot read {path}: it holds binary data, not CSV text")
                    decoder = codecs.getincrementaldecoder(encoding)()
                yield line_ends.decode(decoder.decode(data))
            yield line_ends.decode(decoder.decode(b"", final=True), final=True)
        except UnicodeError as error:
            raise ValueError(
                f"{path} is not {encoding} text throughout ({error}); save it as UTF-8"
            ) from None
