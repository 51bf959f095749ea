"""Decide which files a run writes, keeps and removes. It replaces a scored row only by scoring it again."""

import posixpath
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, BinaryIO, NamedTuple

from fastscore.output import comparing
from fastscore.output.folder import FORMAT_VERSION, OutputFolder, Record, digest
from fastscore.sources.files.contents import DataFile
from fastscore.sources.files.partitions import hive_keys
from fastscore.sources.files.reader import Files
from fastscore.sources.files.schema import OpenFile
from fastscore.sources.local import LocalSource
from fastscore.system.threads import ordered_map, thread_count

SINGLE_FILE = "part-0.parquet"  # for rows that belong to no one input file


@dataclass(frozen=True)
class OutputJob:
    settings: str  # changes whenever the new columns would, for the same rows and outcomes
    where: str  # changes with the filter
    outcomes: str | None  # the column that is joined from a truth
    needs_positions: bool
    overwrite: bool
    keep_orphans: bool
    key: tuple[str, ...]  # columns that say which forecast a row is
    without_sentinels: comparing.View  # puts null for the values named in `missing=`


class Due(NamedTuple):
    """An output file that is to be written."""

    rows: LocalSource
    record: dict[str, Any]
    in_folders: Sequence[str] = ()  # columns that its path holds, which other readers refuse in both places


class Planner:
    """Its methods change nothing, and raise a `FileExistsError` where rows would be lost."""

    def __init__(
        self, source: LocalSource, folder: OutputFolder, job: OutputJob, threads: int | None
    ) -> None:
        self._source, self._folder, self._job, self._threads = source, folder, job, threads
        self.removed: set[str] = set()
        files = source.origin if isinstance(source.origin, Files) else None
        scope = "\n".join(pattern.identity for pattern in files.patterns) if files else ""
        # Gathered rows have a scope of their own, so that they never pass for those of one file.
        self._scope = digest(f"all of {scope}" if files and source.reader is not files else scope)
        self._listed = files.listed if files else ()

    def each_file(self, files: Files, form: str) -> list[Due]:
        """The output files that are missing or out of date. `form` changes with their schema."""
        inputs = {output_name(file.name): _input_id(file) for file in files.listed}
        for file in files.listed:
            if inputs[name := output_name(file.name)] != _input_id(file):
                raise ValueError(f"{file.name} and {name} would be written to the same file")
        # A file's name below the root changes when a list of files reaches into another folder.
        strays = {name: record for name, record in self._folder.records.items() if name not in inputs}
        by_input = {
            (*record.get("inputs", ()), posixpath.basename(name)): name for name, record in strays.items()
        }
        earlier = {name: by_input.get((one, posixpath.basename(name)), name) for name, one in inputs.items()}
        for name, one in inputs.items():
            self._check_same_input(name, [one])

        def due(one: OpenFile) -> Due | None:
            name = output_name(one.file.name)
            return self._due(self._source.with_reader(files.only(one)), one, name, earlier[name], form)

        threads = thread_count(self._threads, files.thread_bytes(files.schema.names))
        dues = list(filter(None, ordered_map(due, files.opened, threads)))
        self.removed |= {earlier[one.record["name"]] for one in dues} & strays.keys()
        self._settle_orphans(sorted(strays.keys() - earlier.values()), dues)
        return dues

    def one_file(self, source: LocalSource) -> Due:
        inputs = list(map(_input_id, self._listed))
        self._check_same_input(SINGLE_FILE, inputs)
        self._settle_orphans([name for name in self._folder.records if name != SINGLE_FILE], [])
        return Due(source, self._record(SINGLE_FILE, inputs, ""))

    def check_draft(self, due: Due, draft: BinaryIO, rows: int) -> None:
        """The rows of `one_file` may come only once, so they are compared when they are on disk."""
        earlier, job = self._folder.records.get(SINGLE_FILE), self._job
        if not earlier or not earlier["rows"]:
            return
        is_redone = _is_redone(earlier, due.record["inputs"])
        if job.overwrite and (is_redone or not job.keep_orphans):
            return
        if not (is_redone and earlier.get("where") == job.where and rows >= earlier["rows"]):
            columns = comparing.input_columns(earlier, due.rows)
            self._refuse_loss(
                SINGLE_FILE, self._lost(SINGLE_FILE, comparing.rows_of(draft, columns), columns)
            )

    def _due(self, rows: LocalSource, one: OpenFile, name: str, earlier_name: str, form: str) -> Due | None:
        """None if the file's output is up to date, or holds scores of which this run has none."""
        job, earlier = self._job, self._folder.records.get(earlier_name)
        position = one.position if job.needs_positions else None
        version = [one.file.location.identity, one.file.version, one.contents.fingerprint, position]
        record = self._record(name, [_input_id(one.file)], repr([job.settings, job.where, form, *version]))
        has_outcomes = True
        if job.outcomes:
            record["outcomes"], has_outcomes = comparing.digest_of_column(rows, job.outcomes)
        if earlier and all(earlier.get(part) == record.get(part) for part in ("name", "stamp", "outcomes")):
            return None
        stored = set(one.contents.schema.names)
        due = Due(rows, record, [key for key in hive_keys(name) if key not in stored])
        if not earlier or not earlier["rows"]:
            return due

        count, target = comparing.count_rows(rows), self._folder.location / earlier_name
        is_refiltered = bool(rows.pipeline.filtered_by) and earlier.get("where") != job.where
        if is_refiltered and not count:
            return None
        if job.outcomes and not has_outcomes and comparing.has_values(target, job.outcomes):
            if job.keep_orphans:
                return None
            self._refuse_orphan(earlier_name, "forecasts whose outcomes have all gone from the truth")
        if not job.overwrite:
            kept = min(count, comparing.count_passing(rows, target, one.file)) if is_refiltered else count
            self._refuse_loss(earlier_name, earlier["rows"] - kept)
            if key := [column for column in job.key if column in earlier["columns"]]:
                self._refuse_loss(
                    earlier_name, self._lost(earlier_name, comparing.stored_rows(rows, key), key)
                )
        return due

    def _settle_orphans(self, names: Sequence[str], dues: Sequence[Due]) -> None:
        """Files whose input is not among this run's. A partition's rows may just have moved to new files."""
        job, newcomers = self._job, defaultdict(list)
        for due in dues:
            if due.record["name"] not in self._folder.records:
                newcomers[posixpath.dirname(due.record["name"])].append(due.rows)
        for name in names:
            record, folder = self._folder.records[name], posixpath.dirname(name)
            lost = record["rows"]
            if lost and newcomers[folder] and (job.keep_orphans or not job.overwrite):
                columns = comparing.input_columns(record, self._source)
                rows = (batch for part in newcomers[folder] for batch in comparing.stored_rows(part, columns))
                lost = self._lost(name, rows, columns)
            if not record["rows"] or (not lost and (folder or job.overwrite)):
                self.removed.add(name)
            elif not job.keep_orphans:
                self._refuse_orphan(
                    name, "an input file that has gone" if record["scope"] == self._scope else "other input"
                )
                self.removed.add(name)
            elif 2 * lost <= record["rows"]:
                raise FileExistsError(
                    f"{self._folder.location / name} holds {record['rows'] - lost:,} rows that this "
                    "run writes again from other files, and they would count twice. Remove it, or pass "
                    "overwrite=True (--overwrite) without keep_orphans"
                )

    def _check_same_input(self, name: str, inputs: Sequence[str]) -> None:
        record = self._folder.records.get(name)
        is_other = (
            record and record["rows"] and record["scope"] != self._scope and not _is_redone(record, inputs)
        )
        if is_other and not self._job.overwrite:
            raise self._refusal(name, "the scores of other input")

    def _lost(self, name: str, rows: Any, columns: Sequence[str]) -> int:
        record, file, view = self._folder.records[name], self._folder.location / name, None
        if not columns:
            return record["rows"]
        if "added" not in record:
            view = comparing.view_of_first_release(file, self._source, self._job.without_sentinels)
        return comparing.count_lost(file, rows, columns, self._threads, view)

    def _refuse_loss(self, name: str, lost: int) -> None:
        if lost > 0:
            raise self._refusal(name, f"{lost:,} scored rows that this run does not write again")

    def _refuse_orphan(self, name: str, whose: str) -> None:
        if not self._job.overwrite:
            raise self._refusal(
                name, f"the scores of {whose}", "keep_orphans=True (--keep-orphans) to keep them or "
            )

    def _refusal(self, name: str, holding: str, keeping: str = "") -> FileExistsError:
        return FileExistsError(
            f"{self._folder.location / name} holds {holding}. Use another folder, or pass "
            f"{keeping}overwrite=True (--overwrite) to lose them"
        )

    def _record(self, name: str, inputs: list[str], stamp: str) -> dict[str, Any]:
        return {
            "version": FORMAT_VERSION,
            "name": name,
            "scope": self._scope,
            "inputs": inputs,
            "stamp": digest(stamp),
            "where": self._job.where,
            "added": len(self._source.added),
        }


def output_name(name: str) -> str:
    """Readers pass over a file whose name starts with a dot or an underscore."""
    folder, base = posixpath.split(name)
    return posixpath.join(folder, base.lstrip("._").removesuffix(".parquet") + ".parquet")


def _input_id(file: DataFile) -> str:
    return digest(file.location.identity)[:16]


def _is_redone(record: Record, inputs: Sequence[str]) -> bool:
    """Whether this run reads all of the files that an earlier output came from."""
    earlier = set(record.get("inputs", ()))
    return bool(earlier) and earlier.issubset(inputs)
