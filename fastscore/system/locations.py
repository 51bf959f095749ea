"""Paths and URIs as places on a filesystem. A URI's secrets go to the filesystem and nowhere else."""

from __future__ import annotations

import os
import posixpath
import re
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO
from urllib.parse import quote

import pyarrow as pa
from pyarrow.fs import FileInfo, FileSelector, FileSystem, LocalFileSystem

from fastscore.system.atomic import UNFINISHED, replacing

PathOrUri = str | os.PathLike[str]

# `Path("s3://bucket")` keeps only one of the slashes. One letter before the colon is a Windows drive.
_URI = re.compile(r"([a-zA-Z][a-zA-Z0-9+.-]+)://?([^?]*)(\?.*)?", re.DOTALL)
_HADOOP_SCHEMES = {"s3a": "s3", "s3n": "s3"}
_SHOWN_WHEN_WHOLE = ("s3", "gcs")  # these stores show an object only once its upload is complete


def without_secrets(given: PathOrUri) -> str:
    """A path as it is, and a URI without its user, password and query."""
    text = os.fspath(given)
    if not (uri := _URI.fullmatch(text)):
        return text
    start, address = text[: uri.start(2)], uri[2]
    if "@" in (uri[3] or "") and ":" in address.partition("/")[0]:
        return start  # a password with a question mark in it
    has_user = re.search("[:@]", address.partition("/")[0])
    return start + (address.rpartition("@")[2] if has_user else address)


def locate(given: PathOrUri) -> Location:
    text = os.fspath(given)
    if not (uri := _URI.fullmatch(text)):
        return Location(LocalFileSystem(), Path(text).expanduser().as_posix())
    scheme = uri[1].lower()
    start = "file:///" if scheme == "file" else f"{_HADOOP_SCHEMES.get(scheme, scheme)}://"
    address = quote(uri[2].removeprefix("localhost/").lstrip("/"), safe="/:@%")
    try:
        filesystem, path = FileSystem.from_uri(start + address + (uri[3] or ""))
    except (pa.ArrowException, OSError, ImportError, ValueError) as error:
        # Arrow quotes the URI, or parts of it, after its first words.
        reason = re.split("[:'\"]", str(error))[0]
        raise ValueError(f"cannot open {without_secrets(text)}: {reason}") from None
    return Location(filesystem, path.rstrip("/") or "/", "" if scheme == "file" else start)


@dataclass(frozen=True)
class Location:
    filesystem: FileSystem
    path: str
    scheme: str = ""  # as in "s3://"

    def __str__(self) -> str:
        return self.scheme + self.path

    def __truediv__(self, name: str) -> Location:
        return self.at(name if self.path == "." else posixpath.join(self.path, name))

    def at(self, path: str) -> Location:
        """Another place on the same filesystem."""
        return replace(self, path=path)

    @property
    def is_local(self) -> bool:
        return isinstance(self.filesystem, LocalFileSystem)

    @property
    def name(self) -> str:
        return posixpath.basename(self.path)

    @property
    def parent(self) -> Location:
        return self.at(posixpath.dirname(self.path) or ("." if self.is_local else ""))

    @property
    def absolute(self) -> Location:
        return self.at(Path(os.path.abspath(self.path)).as_posix()) if self.is_local else self

    @property
    def identity(self) -> str:
        """The same however the place was reached."""
        return os.path.realpath(self.path) if self.is_local else self.path

    def info(self) -> FileInfo:
        return self.filesystem.get_file_info(self.path)

    def listing(self, recursive: bool = False) -> list[FileInfo]:
        """What lies in this folder; nothing if there is no such folder."""
        return self.filesystem.get_file_info(FileSelector(self.path, True, recursive))

    @contextmanager
    def replacing(self) -> Iterator[BinaryIO]:
        """A file that appears here whole once the block ends, or else not at all."""
        if self.is_local:
            with replacing(Path(self.path)) as handle:
                yield handle
            return
        with tempfile.NamedTemporaryFile(prefix="fastscore-") as draft:
            yield draft.file  # type: ignore[misc]
            draft.flush()
            try:
                self._upload(draft.name)
            except OSError as error:
                raise OSError(f"cannot write {self}: {error}") from error

    def _upload(self, draft: str) -> None:
        is_direct = self.filesystem.type_name in _SHOWN_WHEN_WHOLE
        target = self if is_direct else self.parent / f".{secrets.token_hex(8)}{UNFINISHED}"
        if not is_direct:
            self.filesystem.create_dir(self.parent.path)
        with pa.memory_map(draft) as mapped:
            content = mapped.read_buffer()
            # In one call, since a stream that an interrupt closes would publish the part that it has.
            with self.filesystem.open_output_stream(target.path, compression=None) as stream:
                stream.write(content)
        if not is_direct:
            self.filesystem.move(target.path, self.path)
