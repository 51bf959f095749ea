"""What an Arrow type holds, whatever its encoding, and the types that two columns have in common."""

from collections.abc import Sequence

import pyarrow as pa

_PLAIN = {
    pa.large_string(): pa.string(),
    pa.string_view(): pa.string(),
    pa.large_binary(): pa.binary(),
    pa.binary_view(): pa.binary(),
    pa.float16(): pa.float32(),
}
_LISTS = (pa.ListType, pa.LargeListType, pa.FixedSizeListType)
_TEXT = (pa.string(), pa.large_string(), pa.string_view())


def value_type(kind: pa.DataType) -> pa.DataType:
    """The type of the values, whatever their encoding."""
    if pa.types.is_dictionary(kind) or pa.types.is_run_end_encoded(kind):
        return value_type(kind.value_type)
    return value_type(kind.storage_type) if isinstance(kind, pa.BaseExtensionType) else kind


def is_numeric(kind: pa.DataType) -> bool:
    tests = (
        pa.types.is_floating,
        pa.types.is_integer,
        pa.types.is_decimal,
        pa.types.is_boolean,
        pa.types.is_null,
    )
    return any(test(value_type(kind)) for test in tests)


def is_list(kind: pa.DataType) -> bool:
    lists = (pa.ListType, pa.LargeListType, pa.FixedSizeListType, pa.ListViewType, pa.LargeListViewType)
    return isinstance(value_type(kind), lists)


def key_type(kind: pa.DataType) -> pa.DataType:
    """The type that keys of this type have in a summary."""
    if pa.types.is_dictionary(kind) or pa.types.is_run_end_encoded(kind):
        return key_type(kind.value_type)
    if pa.types.is_decimal(kind) and kind.bit_width < 128:
        return pa.decimal128(kind.precision, kind.scale)
    return _PLAIN.get(kind, kind)


def plain_type(kind: pa.DataType) -> pa.DataType:
    """The type of the values, in the encoding that all of Arrow's functions take."""
    return key_type(value_type(kind))


def plain_schema(schema: pa.Schema) -> pa.Schema:
    return pa.schema([(field.name, plain_type(field.type)) for field in schema])


def is_text(kind: pa.DataType) -> bool:
    return plain_type(kind) == pa.string()


def is_number(kind: pa.DataType) -> bool:
    kind = plain_type(kind)
    return is_whole(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)


def is_time(kind: pa.DataType) -> bool:
    return pa.types.is_date(plain_type(kind)) or pa.types.is_timestamp(plain_type(kind))


def is_whole(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or kind == pa.bool_() or (pa.types.is_decimal(kind) and kind.scale == 0)


def is_narrower(kind: pa.DataType, other: pa.DataType) -> bool:
    """Whether `kind` holds float32 where `other` holds float64, alone or in lists."""
    if isinstance(kind, _LISTS) and isinstance(other, _LISTS):
        return is_narrower(kind.value_type, other.value_type)
    return kind == pa.float32() and other == pa.float64()


def shared_type(left: pa.DataType, right: pa.DataType) -> pa.DataType | None:
    """The type in which the two can be compared, if there is one. Text takes the other's type."""
    kinds = {plain_type(left), plain_type(right)} - {pa.null()}
    if len(kinds) < 2:
        return kinds.pop() if kinds else pa.string()
    kinds.discard(pa.string())
    if all(map(is_number, kinds)):
        if all(map(is_whole, kinds)):
            return pa.uint64() if kinds == {pa.uint64()} else pa.int64()
        # A number equals the float32 that it rounds to, but ids that are whole numbers stay apart.
        return pa.float32() if pa.float32() in kinds and not any(map(is_whole, kinds)) else pa.float64()
    if all(map(pa.types.is_duration, kinds)) and len(kinds) > 1:
        return pa.duration("ns")
    if all(map(is_time, kinds)):
        stamps = sorted(filter(pa.types.is_timestamp, kinds), key=str)
        unit = "ns" if any(kind.unit == "ns" for kind in stamps) else "us"
        return pa.timestamp(unit, next((kind.tz for kind in stamps if kind.tz), None))
    return None


def common_type(kinds: Sequence[pa.DataType]) -> pa.DataType | None:
    """A type that holds the values of all `kinds`, or None if there is none."""
    distinct = list(dict.fromkeys(kind for kind in kinds if kind != pa.null()))
    if len(distinct) < 2:
        return distinct[0] if distinct else pa.null()
    if any(pa.types.is_dictionary(kind) for kind in distinct):
        return common_type([kind.value_type if pa.types.is_dictionary(kind) else kind for kind in distinct])
    if all(kind in _TEXT for kind in distinct):
        return pa.large_string()
    if all(isinstance(kind, _LISTS) for kind in distinct):
        values = common_type([kind.value_type for kind in distinct])
        return None if values is None else pa.large_list(values)
    if all(map(is_numeric, distinct)) and any(map(pa.types.is_floating, distinct)):
        return pa.float64()  # Arrow would settle for float32 beside a small integer or a decimal
    try:
        schemas = [pa.schema([("", kind)]) for kind in distinct]
        return pa.unify_schemas(schemas, promote_options="permissive").field(0).type
    except pa.ArrowException:
        return None
