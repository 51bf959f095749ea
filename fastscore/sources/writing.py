"""Write local data with its scores as Parquet: a file for each input file, and only where one is due."""

from __future__ import annotations

import json
import logging
from collections.abc import Iterable, Iterator
from itertools import chain, groupby
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.parquet as pq

from fastscore.columns.arrays import decoded
from fastscore.columns.types import key_type
from fastscore.sources import progress
from fastscore.sources.batching import resized
from fastscore.sources.output_folder import RECORD_KEY, OutputFolder, locked
from fastscore.sources.piece import Listing, Part, Piece
from fastscore.sources.source import Extension
from fastscore.system.atomic import replacing
from fastscore.system.threads import ordered_map

if TYPE_CHECKING:
    from fastscore.sources.local import LocalSource

_SINGLE_FILE = "part-0.parquet"  # for rows that belong to no one input file


def write_scores(
    source: LocalSource, extension: Extension, directory: Path, settings: str, threads: int
) -> None:
    """Make `directory` hold the rows of `source` and their extension."""
    pieces, rows = source.pieces(source.schema.names), source.rows
    first = next(pieces, Piece(tuple))
    if directory.is_file():
        raise FileExistsError(f"{directory} is a file, but the output is a folder: use a new or empty one")
    directory.mkdir(parents=True, exist_ok=True)
    with locked(directory):
        folder = _open_folder(directory, source.listing, by_file=first.part is not None)
        writer = _Writer(folder, extension, extension.schema(source.schema), settings)

        def independent_parts() -> Iterator[tuple[Part, list[Piece]]]:
            """Those that can go to a thread of their own. The others are written as they stream by."""
            for part, group in groupby(chain([first], pieces), key=lambda piece: piece.part):
                if part and part.is_independent:
                    yield part, list(group)
                else:
                    writer.update(part, group, threads)
                    progress.report(writer.rows, rows)

        for _ in ordered_map(lambda job: writer.update(*job, 1), independent_parts(), threads):
            progress.report(writer.rows, rows)
        writer.finish()


def _open_folder(directory: Path, listing: Listing | None, by_file: bool) -> OutputFolder:
    if listing is None:
        return OutputFolder(directory, "", {_SINGLE_FILE: []})
    if not by_file:
        # A scope of its own, so that a run without rows cannot remove the files of an earlier one.
        inputs = list(listing.locations.values())
        return OutputFolder(directory, f"all of {listing.scope}", {_SINGLE_FILE: inputs})
    for name in listing.locations:
        if name != _output_name(name) in listing.locations:
            raise ValueError(f"{name} and {_output_name(name)} would be written to the same file")
    each = {_output_name(name): [location] for name, location in listing.locations.items()}
    return OutputFolder(directory, listing.scope, each)


def _output_name(name: str) -> str:
    return name if name.endswith(".parquet") else f"{name}.parquet"


class _Writer:
    def __init__(self, folder: OutputFolder, extension: Extension, schema: pa.Schema, settings: str) -> None:
        self._folder = folder
        self._extension = extension
        self._schema = schema
        self._settings = settings
        self._done: dict[str, int] = {}
        self._written: list[str] = []

    @property
    def rows(self) -> int:
        return sum(list(self._done.values()))  # a copy, since other threads add to it

    def update(self, part: Part | None, pieces: Iterable[Piece], threads: int) -> None:
        """Write one part, unless its file is up to date. Rows that come from no file are always written."""
        name, stamp = _SINGLE_FILE, ""
        if part:
            name = _output_name(part.name)
            position = part.position if self._extension.needs_positions else None
            stamp = repr([self._settings, self._schema.serialize().to_pybytes(), part.stamp, position])
            if (rows := self._folder.rows_if_current(name, stamp)) is not None:
                self._done[name] = rows
                return

        # Partition values are in the folder names, and other readers refuse them in both places.
        kept = [column for column in self._schema.names if not part or column not in part.partition_columns]
        schema = pa.schema([_storable(self._schema.field(column)) for column in kept])
        located = (located for piece in pieces for located in piece.read())
        batches = ordered_map(lambda one: self._extension.append(*one).select(kept), located, threads)
        record = self._folder.begin(name, stamp)
        self._done[name] = _write_file(self._folder.directory / name, schema, batches, record)
        self._written.append(name)

    def finish(self) -> None:
        removed = self._folder.finish(self._done.keys())
        logging.getLogger("fastscore").info(
            f"{self._folder.directory} holds {self.rows:,} rows. Files: {len(self._written):,} written, "
            f"{len(self._done) - len(self._written):,} up to date, {removed:,} removed."
        )


def _storable(field: pa.Field) -> pa.Field:
    """Parquet takes neither runs nor a dictionary of views, which is how polars sends categories."""
    kind = field.type
    is_refused = pa.types.is_run_end_encoded(kind) or (
        pa.types.is_dictionary(kind) and kind.value_type == pa.string_view()
    )
    return field.with_type(key_type(kind)) if is_refused else field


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
            {RECORD_KEY: json.dumps({**record, "rows": rows, "columns": schema.names})}
        )
    return rows
