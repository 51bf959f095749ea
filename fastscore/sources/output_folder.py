"""Which files of an output folder are up to date, and which may be replaced or removed.

Each file's footer says which input and settings made it. No separate record can fall out of step, so
a run may be killed at any moment.
"""

import hashlib
import json
import os
from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import contextmanager, suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from fastscore.system.atomic import UNFINISHED

FORMAT_VERSION = 1
RECORD_KEY = b"fastscore.scored"
_FINISHED = "_SUCCESS"


class OutputFolder:
    """Making this object checks that nothing in the folder could come to harm.

    `scope` says what input was asked for, and `inputs` which of its files go into each output file.
    """

    def __init__(self, directory: Path, scope: str, inputs: Mapping[str, Sequence[str]]) -> None:
        self.directory = directory
        self._scope = _digest(scope)
        self._inputs = {name: [_digest(path)[:16] for path in paths] for name, paths in inputs.items()}
        self._records = self._survey()

    def _survey(self) -> dict[str, dict]:
        records, unfinished = {}, []
        for path in sorted(self.directory.rglob("*")):
            name = path.relative_to(self.directory).as_posix()
            if path.is_dir() and not path.is_symlink() and name not in self._inputs:
                continue
            if name.endswith(UNFINISHED):
                unfinished.append(path)
            elif name in self._inputs or not (name == _FINISHED or "/." in f"/{name}"):
                record = _read_record(path)
                if record is None or record.get("name") != name:
                    raise FileExistsError(
                        f"{path} was not written by fastscore, or has been changed: use a new or empty folder"
                    )
                if record["rows"] and not self._is_of_this_input(record):
                    raise FileExistsError(
                        f"{path} holds the scores of other input, or this run has no rows at all: "
                        "remove it, or use a new or empty folder"
                    )
                records[name] = record
        for path in unfinished:
            path.unlink()
        return records

    def _is_of_this_input(self, record: dict) -> bool:
        """Whether the same input was asked for, or this run scores all of the file's input again."""
        earlier = set(record.get("inputs", ()))
        is_redone = bool(earlier) and earlier.issubset(self._inputs.get(record["name"], ()))
        return is_redone or record["scope"] == self._scope

    def rows_if_current(self, name: str, stamp: str) -> int | None:
        """The rows of a file that was written with this stamp."""
        record = self._records.get(name)
        if record and (record["version"], record["stamp"]) == (FORMAT_VERSION, _digest(stamp)):
            return record["rows"]
        return None

    def begin(self, name: str, stamp: str) -> dict:
        """Mark the folder as incomplete, and give the record for the footer of a new file."""
        (self.directory / _FINISHED).unlink(missing_ok=True)
        return {
            "version": FORMAT_VERSION,
            "name": name,
            "scope": self._scope,
            "inputs": self._inputs[name],
            "stamp": _digest(stamp),
        }

    def finish(self, kept: Set[str]) -> int:
        """Remove the other files, mark the folder as complete, and say how many went."""
        stale = self._records.keys() - kept
        for name in stale:
            (self.directory / name).unlink()
            for folder in Path(name).parents[:-1]:
                with suppress(OSError):  # it holds other files
                    (self.directory / folder).rmdir()
        if not (self.directory / _FINISHED).exists():
            (self.directory / _FINISHED).touch()
        return len(stale)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()


def _read_record(path: Path) -> dict | None:
    """What a file of ours says about itself. Other tools carry such metadata along when they edit a file."""
    if path.is_symlink() or not path.is_file():
        return None
    try:
        with pq.ParquetFile(path) as file:
            record = json.loads((file.metadata.metadata or {})[RECORD_KEY])
            is_intact = (record["rows"], record["columns"]) == (
                file.metadata.num_rows,
                file.schema_arrow.names,
            )
    except (pa.ArrowException, OSError, KeyError):
        return None
    return record if is_intact else None


@contextmanager
def locked(directory: Path) -> Iterator[None]:
    """Keep a second run out. The lock dies with the process, so a killed run leaves none behind."""
    if os.name != "posix":
        yield
        return
    import fcntl

    descriptor = os.open(directory, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise FileExistsError(f"another run is writing to {directory}") from None
        except OSError:
            pass  # some network file systems cannot lock a folder
        yield
    finally:
        os.close(descriptor)
