"""One schema for files that may each store other columns, in other types."""

from collections import defaultdict
from collections.abc import Sequence, Set
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from fastscore.columns.arrays import widen
from fastscore.columns.schemas import as_drawn, select_fields
from fastscore.columns.types import common_type, is_narrower
from fastscore.errors import unknown
from fastscore.sources.files.contents import Contents, DataFile
from fastscore.sources.files.mixed_labels import label_type
from fastscore.sources.files.partitions import hive_keys, is_partition


class OpenFile(NamedTuple):
    file: DataFile
    contents: Contents
    position: int  # of its first row in the whole input

    @property
    def fields(self) -> dict[str, pa.Field]:
        """Its columns. Where a file also stores a partition's column, the stored one counts."""
        stored = {field.name: field for field in self.contents.schema}
        taken = {*stored, *(map(as_drawn, stored) if self.file.partition else ())}
        folders = {key: pa.field(key, value.type) for key, value in self.file.partition.items()}
        return stored | {key: field for key, field in folders.items() if key not in taken}


class SharedSchema:
    """Each column has the type that holds all files' values, unless a Dataset has `declared` another."""

    def __init__(self, files: Sequence[OpenFile], declared: pa.Schema | None, labels: Set[str]) -> None:
        # One file for each distinct set of columns. An empty file's columns count only if all are empty.
        filled = [one for one in files if one.contents.rows != 0] or files
        layouts = {(one.contents.schema, *one.file.partition): one for one in reversed(filled)}
        order = {id(one): place for place, one in enumerate(filled)}
        self._layouts = [
            (one, one.fields) for one in sorted(layouts.values(), key=lambda one: order[id(one)])
        ]
        self._declared = declared
        # For each column, every type that it has, with its field and a file that has it so.
        self._stored: dict[str, dict[pa.DataType, tuple[pa.Field, DataFile]]] = defaultdict(dict)
        for one, fields in self._layouts:
            for name, field in fields.items():
                self._stored[name].setdefault(field.type, (field, one.file))
        kinds = {name: list(stored) for name, stored in self._stored.items() if name in labels}
        # The `labels` that only respelling gives one type, with that type.
        self.mixed_labels = {
            name: kind
            for name, own in kinds.items()
            if declared is None and common_type(own) is None and (kind := label_type(own))
        }
        self.schema = pa.schema(
            map(self._field, self._stored) if declared is None else map(self._as_declared, declared)
        )
        self.mixed_widths = frozenset(
            field.name
            for field in self.schema
            if any(is_narrower(kind, field.type) for kind in self._stored[field.name])
        )

    def _field(self, name: str) -> pa.Field:
        """A column without a common type is an error only once it is read."""
        if name in self.mixed_labels:
            return pa.field(name, self.mixed_labels[name])
        first, _ = next(iter(self._stored[name].values()))
        kind = common_type(list(self._stored[name])) or first.type
        return first.with_nullable(True) if kind == first.type else pa.field(name, kind)

    def _as_declared(self, field: pa.Field) -> pa.Field:
        """Arrow declares the first file's type unless told otherwise. That one never narrows the others."""
        kinds = list(self._stored[field.name])
        is_legacy = bool(self._layouts) and field.name in self._layouts[0][0].contents.legacy_times
        is_guessed = kinds[:1] == [field.type] or (is_legacy and field.type == pa.timestamp("ns"))
        return self._field(field.name) if is_guessed and common_type(kinds) else field.with_nullable(True)

    def check_present(self, columns: Sequence[str]) -> None:
        """A file may lack a column only if that is declared, as it is when a table gains one."""
        for one, fields in self._layouts if self._declared is None else ():
            if (absent := next((name for name in columns if name not in fields), None)) is not None:
                error = unknown("column", absent, fields, str(one.file.location))
                folders = [name for name in one.file.name.split("/")[:-1] if not is_partition(name)]
                named = one.file.partition.keys() - hive_keys(one.file.name)
                if absent not in self.schema.names and len(folders) > len(named):
                    advice = f"If folders such as {folders[len(named)]!r} hold it, name them with partitions="
                    raise ValueError(f"{error}{'' if str(error).endswith('?') else '.'} {advice}")
                raise error
        select_fields(self.schema, columns)

    def check_types(self, columns: Sequence[str]) -> None:
        for one, _ in self._layouts:
            stored = set(one.contents.schema.names)
            select_fields(one.contents.schema, filter(stored.__contains__, columns), str(one.file.location))
        for name in columns if self._declared is None else ():
            if name not in self.mixed_labels and common_type(list(self._stored[name])) is None:
                listed = (f"{kind} in {file.location}" for kind, (_, file) in self._stored[name].items())
                raise ValueError(f"column {name!r} is {' but '.join(listed)}")


def as_shared(array: pa.Array, kind: pa.DataType, is_label: bool) -> pa.Array:
    """A file's column in the shared type. A label may stay encoded, and a float32 keeps its precision."""
    if array.type == kind or is_narrower(array.type, kind):
        return array
    if not (is_label and isinstance(array, pa.DictionaryArray)):
        return widen(array, kind)
    if pa.types.is_dictionary(kind) or array.type.value_type == kind:
        return array
    return pa.DictionaryArray.from_arrays(array.indices, widen(array.dictionary, kind), safe=False)


def constant(value: pa.Scalar | None, kind: pa.DataType, rows: int, is_label: bool) -> pa.Array:
    """A partition's value, or else null, in every row."""
    if value is None:
        return pa.nulls(rows, kind)
    single = widen(pa.repeat(value, 1), kind)
    if is_label and not pa.types.is_dictionary(kind):
        # Grouping sees a dictionary of one value, and need not look at the rows.
        return pa.DictionaryArray.from_arrays(np.zeros(rows, np.int8), single, safe=False)
    return single.take(np.zeros(rows, np.int8))
