"""Group keys in one form, whichever library encoded them."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastscore.columns.types import key_type


def check_keys(schema: pa.Schema, by: Sequence[str]) -> None:
    for name in by:
        kind = key_type(schema.field(name).type)
        if pa.types.is_nested(getattr(kind, "storage_type", kind)):
            raise ValueError(f"cannot group by column {name!r}: it holds {kind}, not single values")


def take_keys(array: pa.Array, rows: pa.Array) -> pa.Array:
    """Some rows of `array` as `key_type`, with one zero and one NaN. The cost is in `rows` alone."""
    if pa.types.is_dictionary(array.type):
        return take_keys(array.dictionary, array.indices.take(rows))
    if pa.types.is_run_end_encoded(array.type):
        runs = np.searchsorted(array.run_ends, np.asarray(rows) + array.offset, side="right")
        return take_keys(array.values, pa.array(runs))
    taken, kind = _take(array, rows), key_type(array.type)
    taken = taken if taken.type == kind else taken.cast(kind)
    if pa.types.is_floating(taken.type):
        return pa.array(canonical_floats(taken), mask=np.asarray(taken.is_null()))
    return taken


def canonical_floats(array: pa.Array) -> np.ndarray:
    """The values with -0.0 as 0.0, and every NaN and null as the same NaN."""
    with np.errstate(invalid="ignore"):
        values = array.to_numpy(zero_copy_only=False) + 0
    values[np.isnan(values)] = np.nan
    return values


def _take(array: pa.Array, rows: pa.Array) -> pa.Array:
    if array.type not in (pa.string_view(), pa.binary_view()):
        return array.take(rows)
    # Arrow has no `take` for views, but each is just 16 bytes that point into the other buffers.
    buffers = array.buffers()
    views = pa.Array.from_buffers(pa.binary(16), len(array), buffers[:2], offset=array.offset).take(rows)
    return pa.Array.from_buffers(array.type, len(views), [*views.buffers(), *buffers[2:]])


def storage(array: pa.Array) -> pa.Array:
    return array.storage if isinstance(array, pa.ExtensionArray) else array


def sort_order(keys: pa.RecordBatch) -> np.ndarray:
    """The rows in ascending order of all columns; NaN and then null come last."""
    if not keys.num_columns:
        return np.arange(keys.num_rows)
    parts = (part for column in keys.columns for part in _sortable(storage(column)))
    numbered = pa.table({str(index): part for index, part in enumerate(parts)})
    return np.asarray(pc.sort_indices(numbered, [(name, "ascending") for name in numbered.column_names]))


def _sortable(array: pa.Array) -> list[pa.Array]:
    if array.type != pa.month_day_nano_interval():
        return [array]
    intervals = array.to_pylist()  # Arrow will not order these, as DuckDB's INTERVAL arrives
    return [
        pa.array([interval and interval[part] for interval in intervals], pa.int64()) for part in range(3)
    ]
