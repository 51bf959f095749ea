"""One type for a column that files store in different ways."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from fastscore.scoring.arrow import decoded, is_numeric, to_float64

_LISTS = (pa.ListType, pa.LargeListType, pa.FixedSizeListType)
_TEXT = (pa.string(), pa.large_string(), pa.string_view())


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


def widen(array: pa.Array, kind: pa.DataType) -> pa.Array:
    """`array` as the type that `common_type` found."""
    if array.type == kind:
        return array
    if array.null_count == len(array):
        return pa.nulls(len(array), kind)
    if kind == pa.float64():
        return pa.array(to_float64(array), mask=np.asarray(array.is_null()))
    return decoded(array).cast(kind)
