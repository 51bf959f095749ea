"""A data set of files, perhaps in hive partitions, read as one table."""

from __future__ import annotations

import copy
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pyarrow as pa
from pyarrow.fs import FileSystem, LocalFileSystem

from fastscore.columns.arrays import widen
from fastscore.columns.origin import Origin
from fastscore.columns.schemas import select_fields
from fastscore.columns.types import common_type, key_type
from fastscore.errors import unknown
from fastscore.sources.csv.roles import ColumnRoles
from fastscore.sources.discovery import Found, find_files
from fastscore.sources.file import DataFile, Stretch, naming
from fastscore.sources.local import LocalSource
from fastscore.sources.piece import Listing, Located, Part, Piece
from fastscore.sources.source import Bounds

_LONG_STRETCH = 2_000_000


@dataclass(frozen=True)
class Member:
    """A file in its place in the data set."""

    file: DataFile
    name: str
    partition: dict[str, pa.Scalar]
    position: int | None  # of its first row, if the lengths of the files before it are known

    @property
    def types(self) -> dict[str, pa.DataType]:
        """Its columns. Where a file also stores a partition's column, the stored one counts."""
        stored = dict(zip(self.file.schema.names, self.file.schema.types, strict=True))
        return stored | {key: value.type for key, value in self.partition.items() if key not in stored}


def open_paths(patterns: Sequence[str | os.PathLike[str]], wanted: ColumnRoles) -> Files:
    found = find_files(patterns)
    scope = "\n".join(os.path.realpath(os.path.expanduser(pattern)) for pattern in patterns)
    return Files(open_members(found, LocalFileSystem(), wanted), scope)


def open_members(found: Sequence[Found], filesystem: FileSystem, wanted: ColumnRoles) -> list[Member]:
    files: dict[str, DataFile] = {}
    for format in dict.fromkeys(entry.format for entry in found):
        paths = [entry.path for entry in found if entry.format is format]
        files.update(zip(paths, format(paths, filesystem, wanted), strict=True))
    if len({entry.format for entry in found}) > 1:
        fields = (field for file in files.values() for field in file.schema)
        text = {field.name for field in fields if key_type(field.type) == pa.string()}
        for file in files.values():
            file.keep_as_text(text)
    shared: dict[pa.Schema, pa.Schema] = {}
    members = []
    position: int | None = 0
    for entry in found:
        file = files[entry.path]
        file.schema = shared.setdefault(file.schema, file.schema)  # one copy, however many files
        members.append(Member(file, entry.name, entry.partition, position))
        position = None if position is None or file.rows is None else position + file.rows
    return members


class Files(LocalSource):
    def __init__(self, members: Sequence[Member], scope: str | None = None) -> None:
        """`scope` says what was asked for. Without it, that is just these files."""
        self._members = self._unpruned = members
        self._scope = scope
        self._schema: pa.Schema | None = None

    @property
    def listing(self) -> Listing:
        locations = {member.name: _location(member.file) for member in self._unpruned}
        return Listing(self._scope or "\n".join(locations.values()), locations)

    @cached_property
    def _layouts(self) -> list[Member]:
        """One file for each distinct set of columns. An empty file's columns count only if all are empty."""
        members = [member for member in self._members if member.file.rows != 0] or self._members
        layouts: dict[object, Member] = {}
        for member in members:
            layouts.setdefault((id(member.file.schema), *member.partition), member)
        return list(layouts.values())

    @cached_property
    def _stored_types(self) -> dict[str, dict[pa.DataType, str]]:
        """For each column, every type that it has, with a file that has it so."""
        stored: dict[str, dict[pa.DataType, str]] = defaultdict(dict)
        for member in self._layouts:
            for name, kind in member.types.items():
                stored[name].setdefault(kind, member.file.path)
        return dict(stored)

    def _type(self, name: str) -> pa.DataType | None:
        return common_type(list(self._stored_types.get(name, ())))

    @property
    def schema(self) -> pa.Schema:
        if self._schema is None:
            # A column without a common type is an error only once it is read.
            stored = self._stored_types.items()
            self._schema = pa.schema(
                [(name, self._type(name) or next(iter(kinds))) for name, kinds in stored]
            )
        return self._schema

    @property
    def rows(self) -> int | None:
        counts = [member.file.rows for member in self._members]
        return None if None in counts else sum(count or 0 for count in counts)

    def thread_bytes(self, columns: Sequence[str]) -> int:
        largest = max(self._members, key=lambda member: member.file.indivisible_rows, default=None)
        return largest.file.thread_bytes(columns) if largest else 0

    def select(self, columns: Iterable[str]) -> pa.Schema:
        names = list(columns)
        for member in self._layouts:
            types = member.types
            for name in names:
                if name not in types:
                    raise unknown("column", name, types, member.file.path)
        self._check_types(names)
        return select_fields(self.schema, names)

    def _check_types(self, columns: Sequence[str]) -> None:
        for member in self._layouts:
            stored = set(member.file.schema.names)
            select_fields(member.file.schema, (name for name in columns if name in stored), member.file.path)
        for name in columns:
            if self._type(name) is None:
                listed = " but ".join(f"{kind} in {path}" for kind, path in self._stored_types[name].items())
                raise ValueError(f"column {name!r} is {listed}")

    def prune(self, columns: Sequence[str], may_match: Callable[[Bounds], bool]) -> Files:
        kept = []
        for member in self._members:
            stored = [name for name in columns if name in member.file.schema.names]
            constants = {
                name: (member.partition[name].as_py(),) * 2
                for name in columns
                if name in member.partition and name not in stored
            }
            if may_match(constants):
                file = (
                    member.file.prune(stored, partial(_with, constants, may_match)) if stored else member.file
                )
                kept.append(replace(member, file=file))
        pruned = copy.copy(self)
        pruned._schema, pruned._members = self.schema, kept
        for cached in ("_layouts", "_stored_types"):
            vars(pruned).pop(cached, None)
        return pruned

    def pieces(self, columns: Sequence[str], labels: Sequence[str] = ()) -> Iterator[Piece]:
        """A column that `select` has not vouched for is null in the files that lack it."""
        self._check_types(columns)
        schema = select_fields(self.schema, columns)
        # A stretch with much of the data would leave the other threads idle, so its batches are handed out.
        too_long = max(_LONG_STRETCH, (self.rows or 0) // 4)
        position = 0
        for member in self._members:
            if member.file.rows == 0:
                continue
            position = position if member.position is None else member.position
            present = member.file.schema.names
            # Even a job that needs only partition values must learn how many rows there are.
            stored = [name for name in columns if name in present] or present[:1]
            from_folders = frozenset(member.partition.keys() - present)
            is_independent = member.file.rows is not None and member.file.indivisible_rows < too_long
            part = Part(member.name, _stamp(member.file), position, from_folders, is_independent)
            read = partial(_read, member, schema, frozenset(labels), position)
            for stretch in member.file.stretches(stored, [name for name in labels if name in stored]):
                if is_independent:
                    yield Piece(partial(read, stretch), part)
                    continue
                for located in read(stretch):
                    yield Piece(partial(iter, [located]), part)
                    position += located[0].num_rows if member.file.rows is None else 0
            position += member.file.rows or 0


def _with(constants: Bounds, may_match: Callable[[Bounds], bool], bounds: Bounds) -> bool:
    return may_match({**constants, **bounds})


def _location(file: DataFile) -> str:
    return os.path.realpath(file.path) if isinstance(file.filesystem, LocalFileSystem) else file.path


def _stamp(file: DataFile) -> str:
    if isinstance(file.filesystem, LocalFileSystem):
        # A copy can keep the size and the modification time, but never the change time.
        status = os.stat(file.path)
        return f"{_location(file)} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
    info = file.filesystem.get_file_info(file.path)
    return f"{file.path} {info.size} {info.mtime_ns}"


def _read(
    member: Member, schema: pa.Schema, labels: frozenset[str], position: int, stretch: Stretch
) -> Iterator[Located]:
    stored = set(member.file.schema.names)
    # Built once: each batch takes a slice, so a column that the file lacks costs nothing for each row.
    constants: dict[str, pa.Array] = {}

    def column(batch: pa.RecordBatch, name: str, kind: pa.DataType) -> pa.Array:
        if name in stored:
            return _widened(batch.column(name), kind, name in labels)
        if name not in constants or len(constants[name]) < len(batch):
            constants[name] = _constant(member.partition.get(name), kind, len(batch), name in labels)
        return constants[name].slice(0, len(batch))

    row, names, kinds = stretch.first_row, schema.names, schema.types
    for batch in stretch.read():
        with naming(member.file.path):
            arrays = [column(batch, name, kind) for name, kind in zip(names, kinds, strict=True)]
        yield pa.RecordBatch.from_arrays(arrays, names), Origin(member.file.path, row, position + row)
        row += batch.num_rows


def _widened(array: pa.Array, kind: pa.DataType, is_label: bool) -> pa.Array:
    if not (is_label and isinstance(array, pa.DictionaryArray)):
        return widen(array, kind)
    if pa.types.is_dictionary(kind) or array.type.value_type == kind:
        return array
    return pa.DictionaryArray.from_arrays(array.indices, widen(array.dictionary, kind), safe=False)


def _constant(value: pa.Scalar | None, kind: pa.DataType, rows: int, is_label: bool) -> pa.Array:
    if value is None:
        return pa.nulls(rows, kind)
    single = widen(pa.repeat(value, 1), kind)
    if is_label and not pa.types.is_dictionary(kind):
        # Grouping sees a dictionary of one value, and need not look at the rows.
        return pa.DictionaryArray.from_arrays(np.zeros(rows, np.int8), single, safe=False)
    return pa.repeat(single[0], rows)
