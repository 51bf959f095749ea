"""A folder of scores, and the record that each of its files keeps of how it was made.

The records are in the files' footers. No separate list can fall out of step, so a run may be killed at
any moment.
"""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from fnmatch import fnmatch
from pathlib import Path, PurePosixPath
from typing import Any, NotRequired, TypedDict

import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
from pyarrow.fs import FileType

from fastscore.sources.files.dataset import dataset_root
from fastscore.sources.files.listing import as_patterns, name_below
from fastscore.sources.files.markers import FINISHED
from fastscore.sources.files.reader import RECORD_KEY
from fastscore.system.atomic import UNFINISHED
from fastscore.system.locations import Location, locate
from fastscore.system.threads import ordered_map

FORMAT_VERSION = 1

_REQUESTS_AT_ONCE = 16
_RUNNING = ".fastscore-running"  # holds an empty folder for each filter whose run has not finished


class Record(TypedDict):
    """Paths and settings are digests here, so that no secret is in the file."""

    version: int
    name: str
    scope: str  # the paths or globs that were asked for
    inputs: NotRequired[list[str]]  # the files that the rows come from
    stamp: str  # the settings, and the version of the input file
    where: NotRequired[str]
    added: NotRequired[int]  # how many of the columns are not the input's
    outcomes: NotRequired[str]  # those that were joined from a truth
    rows: int
    columns: list[str]


class OutputFolder:
    """Making this object checks that every file in the folder is one of ours."""

    def __init__(self, location: Location, where: str) -> None:
        """`where` is the digest of this run's filter."""
        self.location, self._own_mark = location, location / _RUNNING / where[:16]
        if location.info().type == FileType.File:
            raise FileExistsError(f"{location} is a file, but the output is a folder: use a new or empty one")
        names = sorted(self._names())
        self._leftovers = [name for name in names if name.endswith(UNFINISHED) and location.is_local]
        self._is_finished = FINISHED in names
        visible = [name for name in names if name != FINISHED and "/." not in f"/{name}"]
        threads = 1 if location.is_local else _REQUESTS_AT_ONCE
        self.records = dict(zip(visible, ordered_map(self._record, visible, threads), strict=True))

    def _names(self) -> Iterator[str]:
        root = self.location.path
        if not self.location.is_local:
            return (
                name_below(root, info.path) for info in self.location.listing(recursive=True) if info.is_file
            )
        paths = (path for path in Path(root).rglob("*") if path.is_symlink() or not path.is_dir())
        return (path.relative_to(root).as_posix() for path in paths)

    def _record(self, name: str) -> Record:
        """Other tools carry a footer's notes along when they edit a file, so the record must fit the file."""
        file = self.location / name
        if not (file.is_local and os.path.islink(file.path)):
            with suppress(pa.ArrowInvalid, KeyError), file.filesystem.open_input_file(file.path) as handle:
                stored = pq.ParquetFile(handle)
                record = json.loads((stored.metadata.metadata or {})[RECORD_KEY])
                found = name, stored.metadata.num_rows, stored.schema_arrow.names
                if (record.get("name"), record["rows"], record["columns"]) == found:
                    return record
        raise FileExistsError(
            f"{file} was not written by fastscore, or has been changed: use a new or empty folder"
        )

    def begin(self) -> None:
        """Mark the folder as incomplete."""
        filesystem = self.location.filesystem
        if self._is_finished:
            self._clear(self._own_mark.parent)  # whoever marked it as complete has the last word
            filesystem.delete_file((self.location / FINISHED).path)
            self._is_finished = False
        filesystem.create_dir(self._own_mark.path)

    def finish(self, removed: Iterable[str], is_whole: bool) -> bool:
        """Remove these files, and mark the folder as complete unless it lacks what a stopped run began."""
        for name in (*removed, *self._leftovers):
            self.location.filesystem.delete_file((self.location / name).path)
            for folder in PurePosixPath(name).parents[:-1] if self.location.is_local else ():
                with suppress(OSError):  # it holds other files
                    os.rmdir(Path(self.location.path, folder))
        if self._is_finished:
            return True
        self._clear(self._own_mark)
        if not is_whole and self._own_mark.parent.listing():
            return False
        self._clear(self._own_mark.parent)
        self.location.filesystem.open_output_stream((self.location / FINISHED).path).close()
        return True

    def _clear(self, marks: Location) -> None:
        if marks.info().type == FileType.Directory:
            marks.filesystem.delete_dir(marks.path)


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()


def check_apart(output: Location, data: Any) -> None:
    """Refuse an output folder that holds `data`, or that a search for `data` would look into."""
    inputs = list(map(locate, as_patterns(data) or ()))
    if isinstance(data, ds.FileSystemDataset) and data.files and data.filesystem is not None:
        inputs = [dataset_root(data) if len(data.files) > 1 else Location(data.filesystem, data.files[0])]
    for given in inputs:
        for ours, theirs in ((output.identity, given.identity), (output.absolute.path, given.absolute.path)):
            searched = theirs.partition("/**")[0].split("/")
            pairs = zip(ours.split("/"), searched, strict=False)
            is_beside = given.filesystem.type_name == output.filesystem.type_name
            if is_beside and all(one == other or fnmatch(one, other) for one, other in pairs):
                raise ValueError(f"the output {output} overlaps the input {given}: use a separate folder")


def check_only_models(root: Location, prefix: str) -> None:
    """Beside a folder for each model, any other scores would be read with theirs and count twice."""
    for info in root.listing() if root.info().type == FileType.Directory else ():
        if not info.base_name.startswith((prefix, ".")):
            raise FileExistsError(
                f"{root} holds {info.base_name}, which is no model's folder: use a new or empty one"
            )


@contextmanager
def locked(folder: Location) -> Iterator[None]:
    """Keep a second run out of a local folder. The lock dies with the process, so none is left behind."""
    if not folder.is_local or os.name != "posix" or os.path.isfile(folder.path):
        yield
        return
    import fcntl

    os.makedirs(folder.path, exist_ok=True)
    descriptor = os.open(folder.path, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise FileExistsError(f"another run is writing to {folder}") from None
        except OSError:
            pass  # some network file systems cannot lock a folder
        yield
    finally:
        os.close(descriptor)
