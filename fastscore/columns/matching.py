"""Bring two columns, or a column and a value, into a form in which equal means the same."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastscore.columns.arrays import plain
from fastscore.columns.dates import DateOrder
from fastscore.columns.values import convert, is_missing

# As C, Python and DuckDB (1e-05) or Java (1.0E-5, 1.0E7) print a float. A code such as 1e5 is neither.
WRITTEN_EXPONENT = r"-?\d(?:\.\d+)?[eE][-+]\d{1,3}|-?\d\.\d+E\d{1,3}"

_NANOSECONDS_A_DAY = 86_400 * 10**9


def as_compared(array: pa.Array, kind: pa.DataType, order: DateOrder | None = None) -> pa.Array:
    """`array` as a `shared_type`, with one zero, and null for all that equals nothing."""
    array = plain(array)
    if pa.types.is_interval(array.type) and pa.types.is_duration(kind):
        array = _as_duration(array)
    if kind == pa.float32() and array.type != kind:
        array = convert(array, pa.float64()).cast(kind, safe=False)
    array = convert(array, kind, order)
    if not pa.types.is_floating(kind):
        return array
    return pc.if_else(is_missing(array), pa.scalar(None, kind), pc.add(array, pa.scalar(0.0, kind)))


def differs(left: pa.Array, right: pa.Array, is_rounded: bool) -> np.ndarray:
    """Where two arrays of one type hold different values. If some were stored as float32, that decides."""
    if is_rounded and left.type == pa.float64():
        left, right = (side.cast(pa.float32(), safe=False) for side in (left, right))
    return np.asarray(pc.not_equal(left, right).fill_null(False))


def wider_twins(narrow: pa.FloatArray, wide: pa.DoubleArray) -> pa.DoubleArray:
    """For each float32, the first of `wide` that rounds to it, or else the number that it prints as."""
    twins = wide.take(pc.index_in(narrow, wide.cast(pa.float32(), safe=False), skip_nulls=True))
    return pc.coalesce(twins, convert(narrow, pa.float64()))


def _as_duration(intervals: pa.Array) -> pa.Array:
    """DuckDB's intervals, which Arrow cannot cast."""
    layout = np.dtype([("months", "i4"), ("days", "i4"), ("nanoseconds", "i8")])
    parts = np.frombuffer(intervals.buffers()[1] or b"", layout)[intervals.offset :][: len(intervals)]
    is_null = np.asarray(intervals.is_null())
    if parts["months"][~is_null].any():
        raise ValueError(
            "an interval of months has no fixed length, so it cannot be compared with a duration"
        )
    ticks = parts["days"].astype(np.int64) * _NANOSECONDS_A_DAY + parts["nanoseconds"]
    return pa.array(ticks, pa.duration("ns"), mask=is_null)
