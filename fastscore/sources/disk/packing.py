"""Make rows smaller for their way through a sort on disk, whose time goes into moving them."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastscore.columns.arrays import plain
from fastscore.columns.keys import take_keys

_LEAST_RUN = 4  # shorter runs cost more to pack than they save
_MAX_RUN = 32  # DuckDB holds a fixed number of rows in memory as it merges, so each must stay small
_MAX_WORDS = 4096  # in a batch; a column with more is an id, which would not fit in memory


def choose_packing(key: Sequence[str], rows: pa.Schema, sample: pa.RecordBatch) -> "Runs | Words":
    """Either is right for any rows. The sample tells which is faster."""
    runs = len(_run_starts(sample, key))
    if runs * _LEAST_RUN <= len(sample):
        flat = (field.name for field in rows if field.name not in key and not pa.types.is_nested(field.type))
        steady = [*key, *(name for name in flat if len(_run_starts(sample, [*key, name])) == runs)]
        if len(steady) < len(rows):
            return Runs(steady, rows)
    text = (name for name in key if rows.field(name).type == pa.string())
    return Words([name for name in text if len(plain(sample[name]).unique()) <= _MAX_WORDS], rows)


class Runs:
    """For a table written a forecast at a time: `steady` columns once for each run, the others as lists."""

    rows_each = _MAX_RUN
    needs_order = False

    def __init__(self, steady: Sequence[str], rows: pa.Schema) -> None:
        self._steady = steady
        self._listed = next(name for name in rows.names if name not in steady)
        self.schema = pa.schema(
            [field if field.name in steady else (field.name, pa.list_(field.type)) for field in rows]
        )

    def pack(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        starts = pa.array(_run_starts(batch, self._steady))
        offsets = pa.array(np.append(starts, len(batch)), pa.int32())
        columns = [
            plain(take_keys(batch[name], starts))
            if name in self._steady
            else pa.ListArray.from_arrays(offsets, plain(batch[name]))
            for name in self.schema.names
        ]
        return pa.RecordBatch.from_arrays(columns, schema=self.schema)

    def count(self, packed: pa.RecordBatch) -> int:
        return len(packed[self._listed].flatten())

    def unpack(self, packed: pa.RecordBatch) -> pa.RecordBatch:
        """The steady columns come run-end encoded, all with the same ends."""
        offsets = packed[self._listed].offsets.to_numpy()
        ends = pa.array(offsets[1:] - offsets[0])
        columns = [
            pa.RunEndEncodedArray.from_arrays(ends, packed[name])
            if name in self._steady
            else packed[name].flatten()
            for name in self.schema.names
        ]
        return pa.RecordBatch.from_arrays(columns, self.schema.names)


def _run_starts(batch: pa.RecordBatch, columns: Sequence[str]) -> np.ndarray:
    is_start = np.zeros(len(batch), bool)
    is_start[0] = True
    for name in columns:
        column = batch[name].indices if pa.types.is_dictionary(batch[name].type) else plain(batch[name])
        if column.null_count:
            is_null = np.asarray(column.is_null())
            is_start[1:] |= is_null[1:] != is_null[:-1]
        if column.null_count < len(column):
            is_start[1:] |= np.asarray(pc.not_equal(column[1:], column[:-1]).fill_null(False))
    changes = np.flatnonzero(is_start)
    counts = -(-np.diff(changes, append=len(batch)) // _MAX_RUN)
    within = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
    return np.repeat(changes, counts) + _MAX_RUN * within


class Words:
    """For rows in no order: text as numbers. Every batch is packed before the first is unpacked."""

    rows_each = 1
    needs_order = True  # or the numbers, and so the order of the results, would vary from run to run

    def __init__(self, columns: Sequence[str], rows: pa.Schema) -> None:
        self._numbers: dict[str, dict[str | None, int]] = {name: {None: 0} for name in columns}
        self.schema = pa.schema(
            [(field.name, pa.int32()) if field.name in columns else field for field in rows]
        )

    def pack(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        columns = [
            self._numbered(batch[name], self._numbers[name]) if name in self._numbers else plain(batch[name])
            for name in self.schema.names
        ]
        return pa.RecordBatch.from_arrays(columns, schema=self.schema)

    def count(self, packed: pa.RecordBatch) -> int:
        return len(packed)

    def unpack(self, packed: pa.RecordBatch) -> pa.RecordBatch:
        columns = [
            pa.DictionaryArray.from_arrays(packed[name], self._words[name], safe=False)
            if name in self._numbers
            else packed[name]
            for name in self.schema.names
        ]
        return pa.RecordBatch.from_arrays(columns, self.schema.names)

    @cached_property
    def _words(self) -> dict[str, pa.StringArray]:
        return {name: pa.array(list(numbers), pa.string()) for name, numbers in self._numbers.items()}

    @staticmethod
    def _numbered(column: pa.Array, numbers: dict[str | None, int]) -> pa.Int32Array:
        if not pa.types.is_dictionary(column.type) or len(column.dictionary) > _MAX_WORDS:
            column = plain(column).dictionary_encode()
        known = [numbers.setdefault(word, len(numbers)) for word in column.dictionary.to_pylist()]
        return pa.array(known, pa.int32()).take(column.indices).fill_null(0)
