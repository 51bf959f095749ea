"""A data set of files, perhaps in partitions, read as one table."""

from __future__ import annotations

import copy
import itertools
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import pyarrow as pa

from fastscore.columns.dates import date_order
from fastscore.columns.origin import Located, Origin
from fastscore.columns.schemas import select_fields
from fastscore.columns.types import is_text
from fastscore.sources.files.contents import Contents, DataFile, Stretch, naming
from fastscore.sources.files.csv.file import open_csv
from fastscore.sources.files.csv.roles import ColumnRoles
from fastscore.sources.files.ipc import IpcContents
from fastscore.sources.files.markers import FINISHED, Folders, unfinished
from fastscore.sources.files.mixed_labels import as_label
from fastscore.sources.files.parquet import ParquetContents
from fastscore.sources.files.schema import OpenFile, SharedSchema, as_shared, constant
from fastscore.sources.reader import Piece, Reader
from fastscore.system.locations import PathOrUri, locate
from fastscore.system.threads import ordered_map
from fastscore.where.conditions import Condition

RECORD_KEY = b"fastscore.scored"  # in the footer of each file that `output=` writes

_LONG_STRETCH = 2_000_000
_MOST_ROWS_A_FILE = 1 << 40
_KEPT_FOOTERS = 256  # from a store, where reading one again costs a request
_REQUESTS_AT_ONCE = 16


@dataclass(frozen=True)
class FileOptions:
    """What must be known before files are opened."""

    roles: ColumnRoles = field(default_factory=ColumnRoles)
    where: Condition | None = None
    partitions: tuple[str, ...] = ()
    counts_skipped: bool = False  # positions count the rows of skipped files, as draws without a key do


class Files(Reader):
    """`listed` are all the files, and `opened` those whose partitions can hold a row that `where` keeps."""

    def __init__(
        self,
        listing: tuple[Sequence[DataFile], Folders],
        options: FileOptions,
        patterns: Sequence[PathOrUri] = (),
        declared: pa.Schema | None = None,
    ) -> None:
        self.listed, self._folders = listing
        self.patterns = [locate(one) for one in patterns] or [file.location for file in self.listed]
        self._options = options
        self._binary: dict[str, Contents] = {}
        kept = self._unskipped(declared)
        contents = self._open(kept or self.listed[:1])  # without any file, there would be no columns
        self.opened = self._numbered(kept, contents)
        labels = {*options.roles.named} - {*options.roles.numbers, *options.roles.outcomes}
        self._shared = SharedSchema(
            self.opened or [OpenFile(self.listed[0], contents[0], 0)], declared, labels
        )
        self.schema, self.mixed_widths = self._shared.schema, self._shared.mixed_widths
        counts = [one.contents.rows for one in self.opened]
        self.rows = None if None in counts else sum(count or 0 for count in counts)
        self._check_finished()

    def only(self, one: OpenFile) -> Files:
        """Just one of the opened files, in the schema of all."""
        files = copy.copy(self)
        files.opened, files.rows = [one], one.contents.rows
        return files

    def _unskipped(self, declared: pa.Schema | None) -> Sequence[DataFile]:
        """The files whose folders allow a match. A key counts only if no opened file stores it too."""
        where, files = self._options.where, self.listed
        keys = [name for name in (where.columns if where else ()) if all(name in f.partition for f in files)]
        if where is None or not keys:
            return files

        def possible(keys: Sequence[str], schema: pa.Schema) -> list[DataFile]:
            values = pa.record_batch({key: pa.array([file.partition[key] for file in files]) for key in keys})
            known = pa.schema([*(field for field in schema if field.name not in keys), *values.schema])
            return list(itertools.compress(files, where.may_hold_in(values, known) if keys else files))

        if declared is not None:
            return possible(keys, declared)
        first = self._open(files[:1])[0].schema
        kept = possible(keys := [key for key in keys if key not in first.names], first)
        stored = {name for schema in {one.schema for one in self._open(kept)} for name in schema.names}
        return (
            kept if stored.isdisjoint(keys) else possible([key for key in keys if key not in stored], first)
        )

    def _open(self, files: Sequence[DataFile]) -> list[Contents]:
        def open_binary(file: DataFile) -> Contents:
            if file.format == "ipc":
                return IpcContents(file.location)
            keeps_footer = not file.location.is_local and len(self._binary) < _KEPT_FOOTERS
            return ParquetContents(file, keeps_footer, self._options.roles.threads)

        new = [file for file in files if file.format != "csv" and file.name not in self._binary]
        threads = 1 if self.listed[0].location.is_local else _REQUESTS_AT_ONCE
        shared: dict[pa.Schema, pa.Schema] = {}
        for file, contents in zip(new, ordered_map(open_binary, new, threads), strict=True):
            contents.schema = shared.setdefault(contents.schema, contents.schema)  # one copy for many files
            self._binary[file.name] = contents
        texts: Iterator[Contents] = iter(())
        if paths := [file.location.path for file in files if file.format == "csv"]:
            schemas = {contents.schema for contents in self._binary.values()}
            text = {field.name for schema in schemas for field in schema if is_text(field.type)}
            texts = iter(open_csv(paths, self.listed[0].location.filesystem, self._options.roles, text))
        return [next(texts) if file.format == "csv" else self._binary[file.name] for file in files]

    def _numbered(self, kept: Sequence[DataFile], contents: Sequence[Contents]) -> list[OpenFile]:
        """Positions only tell rows apart, unless draws depend on them: then they count every row."""
        if not self._options.counts_skipped:
            pairs = enumerate(zip(kept, contents, strict=False))
            return [OpenFile(*pair, number * _MOST_ROWS_A_FILE) for number, pair in pairs]
        by_name = {file.name: one for file, one in zip(kept, contents, strict=False)}
        opened, position, is_known = [], 0, True
        for file in self.listed:
            if one := by_name.get(file.name):
                opened.append(OpenFile(file, one, position))
                position += _count_rows(one)
            elif is_known and file.format != "csv":
                position += (one := self._open([file])[0]).rows or 0
            is_known = is_known and one is not None and one.rows is not None
        return opened

    def _check_finished(self) -> None:
        """A folder of scores is whole only while it holds the mark."""
        for one in self.opened:
            record = json.loads(one.contents.notes.get(RECORD_KEY, "{}"))
            path, name = one.file.location.absolute.path, f"/{record.get('name')}"
            if record.get("rows") == one.contents.rows and path.endswith(name) and not one.file.is_named:
                folder = one.file.location.at(path.removesuffix(name))
                if FINISHED not in self._folders.names(folder):
                    raise unfinished(folder)

    def check(self, columns: Sequence[str]) -> None:
        self._shared.check_present(columns)
        self._shared.check_types(columns)

    def check_unchanged(self) -> None:
        files = [one.file for one in self.opened if one.file.version]
        for file, version in zip(
            files, self._folders.versions([file.location for file in files]), strict=True
        ):
            if version != file.version:
                raise ValueError(f"{file.location} changed while it was being read: run the job again")

    def thread_bytes(self, columns: Sequence[str]) -> int:
        largest = max(self.opened, key=lambda one: one.contents.indivisible_rows, default=None)
        return largest.contents.thread_bytes(columns) if largest else 0

    def type_notes(self) -> Mapping[bytes, bytes]:
        """Those of one file, which hold only if it stores its columns in the shared types."""
        if len(self.opened) != 1:
            return {}
        contents, shared = (
            self.opened[0].contents,
            dict(zip(self.schema.names, self.schema.types, strict=True)),
        )
        return contents.notes if all(shared.get(f.name, f.type) == f.type for f in contents.schema) else {}

    def pieces(self, columns: Sequence[str], labels: Sequence[str] = ()) -> Iterator[Piece]:
        """A column that `check` has not vouched for is null in the files that lack it."""
        self._shared.check_types(columns)
        schema = select_fields(self.schema, columns)
        # A stretch with much of the data would leave the other threads idle, so its batches are handed out.
        too_long = max(_LONG_STRETCH, (self.rows or 0) // 4)
        for one in self.opened:
            if one.contents.rows == 0:
                continue
            present = dict(zip(one.contents.schema.names, one.contents.schema.types, strict=True))
            # Even a job that needs only partition values must learn how many rows there are.
            stored = [name for name in columns if name in present] or [next(iter(present))]
            encoded = [name for name in labels if name in present and name in columns]
            is_short = one.contents.rows is not None and one.contents.indivisible_rows < too_long
            is_independent = is_short and not one.contents.is_too_wide(stored)
            for stretch in one.contents.stretches(stored, encoded, self._pushed_down(present)):
                piece = partial(self._read, one, schema, frozenset(labels), stretch)
                if is_independent:
                    yield piece
                else:
                    yield from (partial(iter, [located]) for located in piece())

    def _pushed_down(self, stored: Mapping[str, pa.DataType]) -> Condition | None:
        """Statistics say nothing of a column that is read as another kind of value than is stored."""
        where = self._options.where
        if where and not self._shared.mixed_labels.keys().isdisjoint(where.columns):
            return None
        shared = (field for field in self.schema if where and field.name in where.columns)
        changed = (
            f for f in shared if stored.get(f.name, f.type) != f.type and f.name not in self.mixed_widths
        )
        return None if any(not is_text(f.type) or not is_text(stored[f.name]) for f in changed) else where

    def _read(
        self, one: OpenFile, schema: pa.Schema, labels: frozenset[str], stretch: Stretch
    ) -> Iterator[Located]:
        stored, place = set(one.contents.schema.names), str(one.file.location)
        # Built once: each batch takes a slice, so a column that the file lacks costs nothing for each row.
        constants: dict[str, pa.Array] = {}

        def column(batch: pa.RecordBatch, name: str, kind: pa.DataType) -> pa.Array:
            if name in self._shared.mixed_labels and name in one.fields:
                own = (
                    batch.column(name) if name in stored else pa.repeat(one.file.partition[name], len(batch))
                )
                try:
                    return as_label(own, kind, date_order(one.fields[name]))
                except ValueError as error:
                    raise ValueError(f"column {name!r} of {place}: {error}") from None
            if name in stored:
                return as_shared(batch.column(name), kind, name in labels)
            if name not in constants or len(constants[name]) < len(batch):
                constants[name] = constant(one.file.partition.get(name), kind, len(batch), name in labels)
            return constants[name].slice(0, len(batch))

        (row, read), names, kinds = stretch, schema.names, schema.types
        try:
            for batch in read():
                with naming(place):
                    arrays = [column(batch, name, kind) for name, kind in zip(names, kinds, strict=True)]
                yield pa.RecordBatch.from_arrays(arrays, names), Origin(place, row, one.position + row)
                row += batch.num_rows
        except ValueError:
            self.only(one).check_unchanged()  # which is then the better explanation
            raise


def _count_rows(contents: Contents) -> int:
    if contents.rows is not None:
        return contents.rows
    stretches = contents.stretches(contents.schema.names[:1], (), None)
    return sum(len(batch) for _, read in stretches for batch in read())
