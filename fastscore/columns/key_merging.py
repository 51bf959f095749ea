"""Give the group keys of two summaries one type. They may come from other files, engines or releases."""

import pyarrow as pa

from fastscore.columns.dates import iso_dates, orders_shown, settled_order
from fastscore.columns.folder_values import folder_values
from fastscore.columns.keys import storage
from fastscore.columns.matching import wider_twins
from fastscore.columns.periods import as_periods_like
from fastscore.columns.types import is_time
from fastscore.columns.values import convert, is_blank


def in_common_types(first: pa.RecordBatch, second: pa.RecordBatch) -> tuple[pa.RecordBatch, pa.RecordBatch]:
    """The two, which have the same names, so that keys which mean the same are equal."""
    names, pairs = first.schema.names, []
    for name, one, other in zip(names, first.columns, second.columns, strict=True):
        try:
            pairs.append(_pair(one, other))
        except pa.ArrowException:
            raise ValueError(
                f"cannot merge summaries: {name!r} is {one.type} in one and {other.type} in the other"
            ) from None
    return pa.record_batch([one for one, _ in pairs], names), pa.record_batch(
        [other for _, other in pairs], names
    )


def _pair(one: pa.Array, other: pa.Array) -> tuple[pa.Array, pa.Array]:
    if one.type == other.type:
        return one, other
    if other.type == pa.string() or (one.type, other.type) == (pa.float64(), pa.float32()):
        return _pair(other, one)[::-1]
    if (one.type, other.type) == (pa.float32(), pa.float64()):
        return wider_twins(one, other), other
    if one.type == pa.string() and other.type != pa.null():
        one, other = _text_beside(one, storage(other))
    if pa.types.is_timestamp(one.type) and pa.types.is_timestamp(other.type):
        one, other = _in_one_zone(one, other)
    schemas = [pa.schema([("", side.type)]) for side in (one, other)]
    kind = pa.unify_schemas(schemas, promote_options="permissive").field(0).type
    return one.cast(kind), other.cast(kind)


def _text_beside(text: pa.StringArray, other: pa.Array) -> tuple[pa.Array, pa.Array]:
    """Folders and CSV files give text until all of their values are numbers or dates, and the reverse."""
    if is_time(other.type) and (order := settled_order(orders_shown(text))):
        times = convert(iso_dates(text, order), pa.timestamp("us"))
        if times.null_count == is_blank(text).true_count:
            return times.cast(other.type), other
    if pa.types.is_integer(other.type) and (periods := as_periods_like(text, other)) is not None:
        return text, periods
    if pa.types.is_integer(other.type) or pa.types.is_floating(other.type):
        numbers = folder_values(text)
        is_plain = numbers.type == pa.int64() and numbers.null_count == text.null_count
        if numbers.type != pa.string() and not (is_plain and pa.types.is_integer(other.type)):
            return numbers, other
    has_numbers = other.type == pa.float64() and convert(text, other.type).null_count < len(text)
    is_spelt_alike = has_numbers or pa.types.is_integer(other.type) or other.type == pa.date32()
    return text, other.cast(pa.string()) if is_spelt_alike else other


def _in_one_zone(one: pa.Array, other: pa.Array) -> list[pa.Array]:
    """No zone beside UTC is UTC. Then the other's unit counts too: nanoseconds end in the year 2262."""
    zones = [side.type.tz for side in (one, other) if side.type.tz]
    if zones == ["UTC"]:
        return [side.cast((one if one.type.tz else other).type) for side in (one, other)]
    return [side.cast(pa.timestamp(side.type.unit, side.type.tz and zones[0])) for side in (one, other)]
