"""Write local rows with their scores: a file for each input file, and only where one is due."""

import json
import logging
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from fastscore.columns.hashing import hash_keys
from fastscore.output.folder import FORMAT_VERSION, OutputFolder, Record, digest, locked
from fastscore.output.losses import count_lost, count_passing, count_rows, refusal
from fastscore.output.storable import (
    as_stored,
    check_storable,
    has_nanoseconds,
    storable_schema,
    with_type_notes,
)
from fastscore.sources import progress
from fastscore.sources.batching import resized
from fastscore.sources.files.contents import DataFile
from fastscore.sources.files.partitions import hive_keys
from fastscore.sources.files.reader import RECORD_KEY, Files
from fastscore.sources.files.schema import OpenFile
from fastscore.sources.local import LocalSource
from fastscore.system.locations import Location
from fastscore.system.threads import ordered_map, thread_count

_SINGLE_FILE = "part-0.parquet"  # for rows that belong to no one input file


@dataclass(frozen=True)
class OutputJob:
    settings: str  # changes whenever the new columns would, for the same rows and outcomes
    where: str  # changes with the filter
    outcomes: str | None  # the column that is joined from a truth
    needs_positions: bool
    overwrite: bool
    keep_orphans: bool


class _Due(NamedTuple):
    """An output file that is to be written."""

    rows: LocalSource
    record: dict[str, Any]
    in_folders: Sequence[str] = ()  # columns that its path holds, which other readers refuse in both places


def write_scores(source: LocalSource, location: Location, job: OutputJob, threads: int | None) -> None:
    """Every refusal comes before the first change to the folder."""
    check_storable(source)
    with locked(location):
        run = _Run(source, OutputFolder(location), job, threads)
        written = (
            run.write_each_file(source.reader) if isinstance(source.reader, Files) else run.write_one_file()
        )
        run.folder.finish(run.removed)
    kept = {name: record["rows"] for name, record in run.folder.records.items() if name not in run.removed}
    logging.getLogger("fastscore").info(
        f"{location} holds {sum((kept | written).values()):,} rows. Files: {len(written):,} written, "
        f"{len(kept.keys() - written.keys()):,} up to date, {len(run.removed):,} removed."
    )


class _Run:
    def __init__(
        self, source: LocalSource, folder: OutputFolder, job: OutputJob, threads: int | None
    ) -> None:
        self.folder, self._source, self._job, self._threads = folder, source, job, threads
        self.removed: set[str] = set()
        files = source.origin if isinstance(source.origin, Files) else None
        scope = "\n".join(pattern.identity for pattern in files.patterns) if files else ""
        # Gathered rows have a scope of their own, so that they never pass for those of one file.
        self._scope = digest(f"all of {scope}" if files and source.reader is not files else scope)
        self._listed = files.listed if files else ()

    def write_each_file(self, files: Files) -> dict[str, int]:
        inputs = {_output_name(file.name): [_input_id(file)] for file in files.listed}
        for file in files.listed:
            if inputs[_output_name(file.name)] != [_input_id(file)]:
                raise ValueError(
                    f"{file.name} and {_output_name(file.name)} would be written to the same file"
                )
        self._check_others(inputs)
        if not files.opened and self.folder.records and not self._job.overwrite:
            raise refusal(self.folder.location, "holds scores, but this run has no rows at all")
        threads = thread_count(self._threads, files.thread_bytes(files.schema.names))
        due = list(filter(None, ordered_map(lambda one: self._due(files, one), files.opened, threads)))
        schema = storable_schema(self._source.returned, [one.rows for one in due], self._threads)
        if due or self.removed:
            self.folder.begin()
        each = max(1, threads // max(len(due), 1))
        written: dict[str, int] = {}
        for one, rows in zip(
            due, ordered_map(lambda one: self._write(one, schema, each), due, threads), strict=True
        ):
            written[one.record["name"]] = rows
            progress.report(sum(written.values()), None if self._source.pipeline.filtered_by else files.rows)
        return written

    def write_one_file(self) -> dict[str, int]:
        """Such rows may come only once, so they are compared with the earlier ones when they are on disk."""
        inputs, source = list(map(_input_id, self._listed)), self._source
        self._check_others({_SINGLE_FILE: inputs})
        if has_nanoseconds(source.returned):
            source = source.in_fixed_order(source.schema.names)
        earlier, target = self.folder.records.get(_SINGLE_FILE), self.folder.location / _SINGLE_FILE

        def check(draft: Any, rows: int) -> None:
            if earlier and earlier["rows"] and not self._job.overwrite:
                is_same_job = _is_redone(earlier, inputs) and earlier.get("where") == self._job.where
                columns = source.returned.names[: -len(source.added)]
                if not (is_same_job and rows >= earlier["rows"]) and (
                    lost := count_lost(target, draft, columns, self._threads)
                ):
                    raise refusal(target, f"holds {lost:,} scored rows that this run does not write again")
            self.folder.begin()

        due = _Due(source, self._record(_SINGLE_FILE, inputs, ""))
        schema = storable_schema(source.returned, [source], self._threads)
        return {_SINGLE_FILE: self._write(due, schema, thread_count(self._threads), check)}

    def _check_others(self, inputs: dict[str, list[str]]) -> None:
        """Settle what becomes of the files that hold the scores of other input than `inputs`."""
        job = self._job
        for name, record in self.folder.records.items():
            is_same_scope = record["scope"] == self._scope
            if name not in inputs and not job.keep_orphans:
                self.removed.add(name)
            elif name not in inputs or is_same_scope or _is_redone(record, inputs[name]):
                continue
            if record["rows"] and not job.overwrite:
                whose = "an input file that has gone" if is_same_scope else "other input"
                raise refusal(
                    self.folder.location / name, f"holds the scores of {whose}", can_keep=name not in inputs
                )

    def _due(self, files: Files, one: OpenFile) -> _Due | None:
        """None if the file's output is up to date, or holds rows of which the filter keeps none."""
        rows, name, job = self._source.with_reader(files.only(one)), _output_name(one.file.name), self._job
        position = one.position if job.needs_positions else None
        version = [one.file.location.identity, one.file.version, one.contents.fingerprint, position]
        stamp = repr([job.settings, job.where, rows.returned.serialize().to_pybytes(), *version])
        record = self._record(name, [_input_id(one.file)], stamp)
        if job.outcomes:
            record["outcomes"] = _digest_of_column(rows, job.outcomes)
        earlier, target = self.folder.records.get(name), self.folder.location / name
        if earlier and all(
            earlier.get(part) == record.get(part) for part in ("version", "stamp", "outcomes")
        ):
            return None
        if earlier and earlier["rows"]:
            count, is_filtered = count_rows(rows), bool(rows.pipeline.filtered_by)
            if is_filtered and not count and earlier.get("where") != job.where:
                return None
            if is_filtered and earlier.get("where") != job.where and not job.overwrite:
                count = min(count, count_passing(rows, target, one.file))
            if count < earlier["rows"] and not job.overwrite:
                lost = earlier["rows"] - count
                raise refusal(target, f"holds {lost:,} scored rows that this run does not write again")
        stored = set(one.contents.schema.names)
        return _Due(rows, record, [key for key in hive_keys(name) if key not in stored])

    def _record(self, name: str, inputs: list[str], stamp: str) -> dict[str, Any]:
        return {
            "version": FORMAT_VERSION,
            "name": name,
            "scope": self._scope,
            "inputs": inputs,
            "stamp": digest(stamp),
            "where": self._job.where,
        }

    def _write(
        self, due: _Due, schema: pa.Schema, threads: int, check: Callable[[Any, int], None] | None = None
    ) -> int:
        """`check` sees the finished file and its number of rows, before the file takes its place."""
        schema = pa.schema([field for field in schema if field.name not in due.in_folders])
        schema = with_type_notes(schema, due.rows.reader.type_notes())
        # Floats rarely repeat, and trying a dictionary on them doubles the time.
        repeating = [field.name for field in schema if not pa.types.is_floating(field.type)]
        target, rows = self.folder.location / due.record["name"], 0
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


def _output_name(name: str) -> str:
    return name if name.endswith(".parquet") else f"{name}.parquet"


def _input_id(file: DataFile) -> str:
    return digest(file.location.identity)[:16]


def _is_redone(record: Record, inputs: Sequence[str]) -> bool:
    """Whether this run reads all of the files that an earlier output came from."""
    earlier = set(record.get("inputs", ()))
    return bool(earlier) and earlier.issubset(inputs)


def _digest_of_column(source: LocalSource, column: str) -> str:
    """The same however the rows are cut into batches."""
    total = 0
    for batch, origin in source.batches([column]):
        numbers = pa.array(origin.offsets(len(batch)) + (origin.row or 0))
        total += int(hash_keys([numbers, batch[0], batch[0], numbers]).sum(dtype=np.int64))
    return f"{total % 2**64:x}"
