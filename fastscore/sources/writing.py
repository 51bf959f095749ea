"""Write local data with its scores as Parquet: a file for each input file, and only where one is due.

Each file's footer says which input and settings made it. No separate record can fall out of step, so
a run may be killed at any moment.
"""

from __future__ import annotations

import hashlib
import json
import logging
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain, groupby
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from fastscore.compilation import ordered_map
from fastscore.scoring.arrow import decoded
from fastscore.sources import progress
from fastscore.sources.batching import resized
from fastscore.sources.piece import Listing, Part, Piece
from fastscore.sources.source import Extension
from fastscore.summaries.atomic import UNFINISHED, replacing
from fastscore.summaries.keys import key_type

FORMAT_VERSION = 1
_RECORD_KEY = b"fastscore.scored"
_FINISHED = "_SUCCESS"
_NO_FILES = Listing("", frozenset(["part-0.parquet"]))


def write_pieces(
    pieces: Iterator[Piece],
    rows: int | None,
    schema: pa.Schema,
    extension: Extension,
    directory: Path,
    settings: str,
    threads: int,
) -> None:
    """Make `directory` hold the `rows` rows of `pieces`, which have `schema`, and their extension."""
    first = next(pieces, Piece(tuple))
    listing = first.part.listing if first.part else _NO_FILES
    if directory.is_file():
        raise FileExistsError(f"{directory} is a file, but the output is a folder: use a new or empty one")
    directory.mkdir(parents=True, exist_ok=True)
    with _locked(directory):
        output = _Output(directory, listing, extension, extension.schema(schema), settings)

        def independent_parts() -> Iterator[tuple[Part, list[Piece]]]:
            """Those that can go to a thread of their own. The others are written as they stream by."""
            for part, group in groupby(chain([first], pieces), key=lambda piece: piece.part):
                if part and part.is_independent:
                    yield part, list(group)
                else:
                    output.update(part, group, threads)
                    progress.report(output.rows, rows)

        for _ in ordered_map(lambda job: output.update(*job, 1), independent_parts(), threads):
            progress.report(output.rows, rows)
        output.finish()


def _output_name(name: str) -> str:
    return name if name.endswith(".parquet") else f"{name}.parquet"


class _Output:
    """The output folder. Making this object checks that nothing in it could come to harm."""

    def __init__(
        self, directory: Path, listing: Listing, extension: Extension, schema: pa.Schema, settings: str
    ) -> None:
        self._directory = directory
        self._scope = _digest(listing.scope)
        self._extension = extension
        self._schema = schema
        self._settings = settings
        self._done: dict[str, int] = {}
        self._written: list[str] = []
        names = set(map(_output_name, listing.names))
        if len(names) < len(listing.names):
            clash = next(name for name in listing.names if name != _output_name(name) in listing.names)
            raise ValueError(f"{clash} and {_output_name(clash)} would be written to the same file")
        self._records = self._survey(names)

    @property
    def rows(self) -> int:
        return sum(list(self._done.values()))

    def _survey(self, names: set[str]) -> dict[str, dict]:
        records, unfinished = {}, []
        for path in sorted(self._directory.rglob("*")):
            name = path.relative_to(self._directory).as_posix()
            if path.is_dir() and not path.is_symlink() and name not in names:
                continue
            if name.endswith(UNFINISHED):
                unfinished.append(path)
            elif name in names or not (name == _FINISHED or "/." in f"/{name}"):
                record = _read_record(path)
                if record is None or record.get("name") != name:
                    raise FileExistsError(
                        f"{path} was not written by fastscore, or has been changed: use a new or empty folder"
                    )
                if name not in names and record["scope"] != self._scope and record["rows"]:
                    raise FileExistsError(
                        f"{path} holds the scores of other input, or this run has no rows at all: "
                        "use a new or empty folder"
                    )
                records[name] = record
        for path in unfinished:
            path.unlink()
        return records

    def update(self, part: Part | None, pieces: Iterable[Piece], threads: int) -> None:
        """Write one part, unless its file is up to date. Rows that come from no file are always written."""
        name = _output_name(part.name) if part else next(iter(_NO_FILES.names))
        stamp = None
        if part:
            position = part.position if self._extension.needs_positions else None
            stamp = _digest(
                repr([self._settings, self._schema.serialize().to_pybytes(), part.stamp, position])
            )
            record = self._records.get(name)
            if record and (record["version"], record["stamp"]) == (FORMAT_VERSION, stamp):
                self._done[name] = record["rows"]
                return

        # Partition values are in the folder names, and other readers refuse them in both places.
        kept = [column for column in self._schema.names if not part or column not in part.partition_columns]
        schema = pa.schema([_storable(self._schema.field(column)) for column in kept])
        located = (located for piece in pieces for located in piece.read())
        batches = ordered_map(lambda one: self._extension.append(*one).select(kept), located, threads)
        record = {"version": FORMAT_VERSION, "name": name, "scope": self._scope, "stamp": stamp}
        (self._directory / _FINISHED).unlink(missing_ok=True)
        self._done[name] = _write_file(self._directory / name, schema, batches, record)
        self._written.append(name)

    def finish(self) -> None:
        """Remove the scores of rows that have left the input, and mark the folder as complete."""
        stale = self._records.keys() - self._done.keys()
        for name in stale:
            (self._directory / name).unlink()
            for folder in Path(name).parents[:-1]:
                with suppress(OSError):  # it holds other files
                    (self._directory / folder).rmdir()
        if not (self._directory / _FINISHED).exists():
            (self._directory / _FINISHED).touch()
        logging.getLogger("fastscore").info(
            f"{self._directory} holds {self.rows:,} rows. Files: {len(self._written):,} written, "
            f"{len(self._done) - len(self._written):,} up to date, {len(stale):,} removed."
        )


def _storable(field: pa.Field) -> pa.Field:
    """Parquet takes neither runs nor a dictionary of views, which is how polars sends categories."""
    kind = field.type
    is_refused = pa.types.is_run_end_encoded(kind) or (
        pa.types.is_dictionary(kind) and kind.value_type == pa.string_view()
    )
    return field.with_type(key_type(kind)) if is_refused else field


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()


def _write_file(path: Path, schema: pa.Schema, batches: Iterable[pa.RecordBatch], record: dict) -> int:
    path.parent.mkdir(parents=True, exist_ok=True)
    # Floats rarely repeat, and trying a dictionary on them doubles the time.
    repeating = [field.name for field in schema if not pa.types.is_floating(field.type)]
    rows = 0
    with replacing(path) as handle, pq.ParquetWriter(handle, schema, use_dictionary=repeating) as writer:
        for batch in resized(batches):
            columns = [
                column if column.type == kind else decoded(column).cast(kind)
                for column, kind in zip(batch.columns, schema.types, strict=True)
            ]
            writer.write_batch(pa.record_batch(columns, schema=schema))
            rows += batch.num_rows
        writer.add_key_value_metadata(
            {_RECORD_KEY: json.dumps({**record, "rows": rows, "columns": schema.names})}
        )
    return rows


def _read_record(path: Path) -> dict | None:
    """What a file of ours says about itself. Other tools carry such metadata along when they edit a file."""
    if path.is_symlink() or not path.is_file():
        return None
    try:
        with pq.ParquetFile(path) as file:
            record = json.loads((file.metadata.metadata or {})[_RECORD_KEY])
            is_intact = (record["rows"], record["columns"]) == (
                file.metadata.num_rows,
                file.schema_arrow.names,
            )
    except (pa.ArrowException, OSError, KeyError):
        return None
    return record if is_intact else None


@contextmanager
def _locked(directory: Path) -> Iterator[None]:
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
