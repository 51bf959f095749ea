"""Number the distinct keys of a batch."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastscore.columns.keys import canonical_floats, storage, take_keys
from fastscore.columns.types import key_type
from fastscore.compilation import int32, int64, kernel, reads, writes

# Odd 64-bit constants, whose products spread neighbouring numbers over the table's top bits.
_VALUE_MIXER = -0x61C8864680B583EB
_GROUP_MIXER = 0x2545F4914F6CDD1D

# Given the keys of some groups: the rows that make new groups, and for each its new key. Both may repeat.
Regroup = Callable[[pa.RecordBatch], tuple[np.ndarray, pa.RecordBatch]]


@dataclass(frozen=True)
class Groups:
    keys: pa.RecordBatch  # a row for each group, in order of first appearance
    codes: np.ndarray | None  # each row's group, as int32; None where all rows are in group 0

    def numbers(self, rows: int) -> np.ndarray:
        """Each of the batch's rows' group, as int64."""
        return np.zeros(rows, np.int64) if self.codes is None else self.codes.astype(np.int64)


def group_rows(batch: pa.RecordBatch, by: Sequence[str]) -> Groups:
    """Group by the `by` columns. Null is a key and so is NaN. Without `by` there is always one group."""
    if not by:
        return Groups(pa.record_batch([pa.nulls(1)], names=[""]).select([]), None)
    columns = [batch.column(name) for name in by]
    codes, first_rows = _number(columns)
    keys = [take_keys(column, first_rows) for column in columns]
    if codes is not None and any(_may_repeat(column) for column in columns):
        merged, first_keys = _number(keys)
        if len(first_keys) < len(first_rows):
            codes = None if merged is None else merged[codes]
            keys = [key.take(first_keys) for key in keys]
    return Groups(pa.record_batch(keys, names=list(by)), codes)


def places_among(keys: pa.RecordBatch | pa.Table, distinct: pa.RecordBatch | pa.Table) -> np.ndarray:
    """Each key's row among the `distinct` ones, or a greater number if it is not there."""
    both = pa.concat_tables([pa.table(distinct), pa.table(keys)], promote_options="permissive")
    columns = [column.combine_chunks() for column in both.columns]
    groups = group_rows(pa.record_batch(columns, names=both.column_names), both.column_names)
    return groups.numbers(len(both))[len(distinct) :]


def _may_repeat(array: pa.Array) -> bool:
    """Two entries of a dictionary can be the same key, and a null entry the same as a null index."""
    if not isinstance(array, pa.DictionaryArray):
        return False
    words = array.dictionary
    if (
        words.type in (pa.string(), pa.large_string())
        and not words.null_count
        and 64 * len(words) < len(array)
    ):
        return len(words.unique()) < len(words)
    return len(words) + array.indices.null_count > 1


def _number(columns: list[pa.Array]) -> tuple[np.ndarray | None, pa.Array]:
    """Each row's group and each group's first row."""
    rows = len(columns[0])
    codes = None
    first_rows = np.zeros(min(rows, 1), np.int32)
    for column in columns if rows else ():
        for values in _as_integers(column):
            values = values.astype(np.int64, copy=False)
            low, high = _extremes(values)
            if low == high:
                continue
            codes = np.zeros(rows, np.int32) if codes is None else codes
            first_rows = _split(codes, len(first_rows), values, low, high)
    return codes, pa.Array.from_buffers(pa.int32(), len(first_rows), [None, pa.py_buffer(first_rows)])


def _split(codes: np.ndarray, groups: int, values: np.ndarray, low: int, high: int) -> np.ndarray:
    """Renumber `codes` by the distinct pairs of code and value, and give each new group's first row."""
    rows, pairs = len(codes), groups * (high - low + 1)
    first_rows = np.empty(min(rows, pairs), np.int32)
    if pairs <= 4 * rows:
        count = _split_dense(values, codes, low, high, np.full(pairs, -1, np.int32), first_rows)
    else:
        bits = (2 * rows).bit_length()
        table, seen = np.full(1 << bits, -1, np.int32), np.empty((rows, 2), np.int64)
        count = _split_hashed(values, codes, bits, table, seen, first_rows)
    return first_rows[:count]


def _as_integers(array: pa.Array) -> Iterator[np.ndarray]:
    """Arrays of integers in which two rows agree throughout only if their keys do."""
    array = storage(array)
    kind = array.type
    if pa.types.is_run_end_encoded(kind):
        yield from _as_integers(take_keys(array, pa.array(np.arange(len(array)))))
    elif pa.types.is_dictionary(kind):
        if len(array.dictionary) > 1 or array.indices.null_count:
            yield from _as_integers(array.indices)
    elif array.null_count == len(array):
        return
    elif pa.types.is_floating(kind):
        # Numbered on their own first, coordinates such as latitude and longitude then pair up densely.
        yield np.asarray(pc.dictionary_encode(_bits_of(canonical_floats(array))).indices)
        if array.null_count:
            yield np.asarray(array.is_null())
    elif (pa.types.is_integer(kind) or pa.types.is_temporal(kind)) and kind.bit_width <= 64:
        integers = (
            array.view(pa.int64() if kind.bit_width == 64 else pa.int32())
            if pa.types.is_temporal(kind)
            else array
        )
        yield np.asarray(integers.fill_null(0) if array.null_count else integers)
        if array.null_count:
            yield np.asarray(array.is_null())
    elif pa.types.is_decimal(kind) and kind != key_type(kind):
        yield from _as_integers(array.cast(key_type(kind)))
    else:
        yield from _as_integers(pc.dictionary_encode(array).indices)


def _bits_of(floats: np.ndarray) -> np.ndarray:
    return floats.view(f"i{floats.itemsize}")


@kernel(reads(int64))
def _extremes(values: np.ndarray) -> tuple[int, int]:
    low = high = values[0]
    for row in range(len(values)):
        low, high = min(low, values[row]), max(high, values[row])
    return low, high


@kernel(reads(int64), writes(int32), int64, int64, writes(int32), writes(int32))
def _split_dense(
    values: np.ndarray, codes: np.ndarray, low: int, high: int, table: np.ndarray, first_rows: np.ndarray
) -> int:
    """In a table with a slot for each pair."""
    count = 0
    for row in range(len(values)):
        slot = np.uint64(codes[row] * (high - low + 1) + (values[row] - low))
        if table[slot] < 0:
            table[slot], first_rows[count] = count, row
            count += 1
        codes[row] = table[slot]
    return count


@kernel(reads(int64), writes(int32), int64, writes(int32), writes(int64, 2), writes(int32))
def _split_hashed(
    values: np.ndarray,
    codes: np.ndarray,
    bits: int,
    table: np.ndarray,
    seen: np.ndarray,
    first_rows: np.ndarray,
) -> int:
    """For values that lie far apart, in a hash table of 2**bits slots."""
    last_slot = len(table) - 1
    count = 0
    for row in range(len(values)):
        value, code = values[row], codes[row]
        mixed = (value ^ (value >> 32)) * _VALUE_MIXER + code * _GROUP_MIXER
        slot = (mixed >> (64 - bits)) & last_slot
        group = table[slot]
        while group >= 0 and (seen[group, 0] != value or seen[group, 1] != code):
            slot = (slot + 1) & last_slot
            group = table[slot]
        if group < 0:
            group = table[slot] = count
            seen[group, 0], seen[group, 1], first_rows[group] = value, code, row
            count += 1
        codes[row] = group
    return count
