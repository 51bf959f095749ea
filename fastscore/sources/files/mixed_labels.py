"""Labels that files store as different kinds of value, as when each team of a hub writes its own.

Numbers beside text become text in one spelling, since the column may also hold words. Dates beside text or
timestamps become times.
"""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from fastscore.columns.arrays import blanked, plain
from fastscore.columns.dates import DateOrder
from fastscore.columns.matching import WRITTEN_EXPONENT, as_compared
from fastscore.columns.types import common_type, is_text, plain_type
from fastscore.columns.values import convert, is_blank, show

_FLOAT = rf"^(-?\d*\.\d+|-?\d+\.|{WRITTEN_EXPONENT})$"


def label_type(kinds: Sequence[pa.DataType]) -> pa.DataType | None:
    """The type for labels that have no `common_type`, or None if they cannot mean the same values."""
    typed = [kind for kind in map(plain_type, kinds) if kind != pa.null() and not is_text(kind)]
    if not typed:
        return None
    if all(pa.types.is_integer(kind) or pa.types.is_floating(kind) for kind in typed):
        return pa.string()
    if not (others := [kind for kind in typed if not pa.types.is_date(kind)]):
        return pa.date32()
    return common_type(others) if all(map(pa.types.is_timestamp, others)) else None


def as_label(array: pa.Array, kind: pa.DataType, order: DateOrder | None) -> pa.Array:
    """One file's column in the `label_type`. `order` is that of its dates."""
    encoded = plain(array).dictionary_encode()
    values = blanked(encoded.dictionary, is_blank(encoded.dictionary))
    if values.null_count == len(values):
        return pa.nulls(len(array), kind)
    return (_as_text(values) if kind == pa.string() else _as_times(values, kind, order)).take(encoded.indices)


def _as_text(values: pa.Array) -> pa.Array:
    if pa.types.is_integer(values.type):
        return values.cast(pa.string())
    if values.type != pa.string():
        numbers = as_compared(values, pa.float64()).to_pylist()
        return pa.array(
            [x if x is None else str(int(x) if x.is_integer() else x) for x in numbers], pa.string()
        )
    if len(codes := values.filter(pc.match_substring_regex(values, r"^0\d+$"))):
        raise ValueError(
            f"it is text such as {show(codes[0])} here, but a number in other files, which may have lost "
            "leading zeros; store it as text in all"
        )
    floats = blanked(values, pc.invert(pc.match_substring_regex(values, _FLOAT)))
    return pc.coalesce(_as_text(floats.cast(pa.float64())), values)


def _as_times(values: pa.Array, kind: pa.DataType, order: DateOrder | None) -> pa.Array:
    times = convert(values, kind if pa.types.is_timestamp(kind) else pa.timestamp("us"), order)
    fits = pc.equal(times.cast(kind, safe=False).cast(times.type), times).fill_null(False)
    if len(strangers := values.filter(pc.invert(fits)).drop_null()):
        raise ValueError(f"it is {kind} in other files, which {show(strangers[0])} is not")
    return times.cast(kind)
