"""Write local rows with their scores: a file for each input file, and only where one is due."""

import json
import logging
import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from typing import BinaryIO, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from fastscore.output.folder import OutputFolder, locked
from fastscore.output.planning import SINGLE_FILE, Due, OutputJob, Planner, output_name
from fastscore.output.storable import (
    as_stored,
    check_storable,
    has_nanoseconds,
    storable_schema,
    with_type_notes,
)
from fastscore.sources import progress
from fastscore.sources.batching import resized
from fastscore.sources.files.reader import RECORD_KEY, Files
from fastscore.sources.local import LocalSource
from fastscore.system.locations import Location
from fastscore.system.threads import ordered_map, thread_count


class Target(NamedTuple):
    source: LocalSource
    location: Location
    job: OutputJob


def write_scores(targets: Sequence[Target], threads: int | None) -> None:
    """Plan all folders before any is changed. Only a single file's rows are checked as it is written."""
    for target in targets:
        check_storable(target.source)
    with ExitStack() as locks:
        for target in targets:
            locks.enter_context(locked(target.location))
        for write in [_planned(*target, threads) for target in targets]:
            write()


def _planned(
    source: LocalSource, location: Location, job: OutputJob, threads: int | None
) -> Callable[[], None]:
    """What writes the folder, once nothing speaks against that."""
    folder = OutputFolder(location, job.where)
    planner, files = Planner(source, folder, job, threads), source.reader
    is_whole = not source.pipeline.filtered_by
    if isinstance(files, Files) and files.opened:
        schema = storable_schema(source, threads)
        dues = planner.each_file(files, schema.serialize().to_pybytes().hex())
        present = {*folder.records, *(due.record["name"] for due in dues)}
        is_whole |= {output_name(file.name) for file in files.listed} <= present
        write = partial(_write_each_file, source, files, dues, schema, folder, planner, threads)
    elif isinstance(files, Files) and any(record["rows"] for record in folder.records.values()):
        raise FileExistsError(
            f"this run has no rows at all, since no partition passes where=; {location} stays as it is"
        )
    else:
        if has_nanoseconds(source.returned):  # which takes a pass of its own
            source = source.in_fixed_order(source.schema.names)
        write = partial(_write_one_file, planner.one_file(source), folder, planner, threads)
    return lambda: _finish(folder, planner, write(), is_whole)


def _finish(folder: OutputFolder, planner: Planner, written: dict[str, int], is_whole: bool) -> None:
    is_finished = folder.finish(planner.removed, is_whole)
    kept = {name: record["rows"] for name, record in folder.records.items() if name not in planner.removed}
    logging.getLogger("fastscore").info(
        f"{folder.location} holds {sum((kept | written).values()):,} rows. Files: {len(written):,} written, "
        f"{len(kept.keys() - written.keys()):,} up to date, {len(planner.removed):,} removed."
        + " An earlier run with another filter is still unfinished."
        * (not is_finished)
    )


def _write_each_file(
    source: LocalSource,
    files: Files,
    dues: Sequence[Due],
    schema: pa.Schema,
    folder: OutputFolder,
    planner: Planner,
    threads: int | None,
) -> dict[str, int]:
    if dues or planner.removed:
        folder.begin()
    outer = thread_count(threads, files.thread_bytes(files.schema.names))
    inner = max(1, outer // max(len(dues), 1))
    written, done = {}, 0
    for due, rows in zip(
        dues, ordered_map(lambda due: _write(due, folder, schema, inner), dues, outer), strict=True
    ):
        written[due.record["name"]], done = rows, done + rows
        progress.report(done, None if source.pipeline.filtered_by else files.rows)
    return written


def _write_one_file(due: Due, folder: OutputFolder, planner: Planner, threads: int | None) -> dict[str, int]:
    def check(draft: BinaryIO, rows: int) -> None:
        planner.check_draft(due, draft, rows)
        folder.begin()

    return {
        SINGLE_FILE: _write(due, folder, storable_schema(due.rows, threads), thread_count(threads), check)
    }


def _write(
    due: Due,
    folder: OutputFolder,
    schema: pa.Schema,
    threads: int,
    check: Callable[[BinaryIO, int], None] | None = None,
) -> int:
    """`check` sees the finished file and its number of rows, before the file takes its place."""
    schema = pa.schema([field for field in schema if field.name not in due.in_folders])
    schema = with_type_notes(schema, due.rows.reader.type_notes())
    # Floats rarely repeat, and trying a dictionary on them doubles the time.
    repeating = [field.name for field in schema if not pa.types.is_floating(field.type)]
    target, rows = folder.location / due.record["name"], 0
    if target.is_local:
        os.makedirs(target.parent.path, exist_ok=True)
    with target.replacing() as draft:
        with pq.ParquetWriter(draft, schema, use_dictionary=repeating) as writer:
            for batch in resized(due.rows.returned_rows(threads, by_piece=False)):
                writer.write_batch(as_stored(batch, schema))
                rows += batch.num_rows
            record = {**due.record, "rows": rows, "columns": schema.names}
            writer.add_key_value_metadata({RECORD_KEY: json.dumps(record)})
        if check:
            check(draft, rows)
    return rows
