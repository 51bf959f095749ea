"""Arrow arrays as NumPy views, and back. A copy is made only to change a type or to turn nulls into NaN."""

import itertools
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from fastscore.columns.strided import is_strided, packed
from fastscore.columns.types import is_list, is_narrower, plain_type

_WORTH_POOLING = 1 << 14  # rows; smaller arrays come from pages that malloc keeps
ARROW_ARRAYS = (pa.Array, pa.ChunkedArray)


def unchunked(array: Any) -> pa.Array:
    if isinstance(array, pa.ChunkedArray):
        return array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()
    return array


def decoded(array: Any) -> pa.Array:
    """One plain array: no chunks, dictionary, runs, views of text or extension type."""
    if isinstance(array, pa.ChunkedArray) and array.num_chunks > 1:
        return pa.concat_arrays([decoded(chunk) for chunk in array.chunks])
    array = unchunked(array)
    if isinstance(array, pa.ExtensionArray):
        return packed(array) if is_strided(array) else decoded(array.storage)
    if isinstance(array, pa.DictionaryArray):
        return decoded(array.dictionary).take(array.indices)
    if isinstance(array, pa.RunEndEncodedArray):
        from pyarrow import compute  # slow to import, and plain arrays never need it

        return compute.run_end_decode(array)
    if isinstance(array, pa.StringViewArray | pa.BinaryViewArray):
        return array.cast(pa.large_string() if isinstance(array, pa.StringViewArray) else pa.large_binary())
    return array


def to_float64(array: Any) -> NDArray[np.float64]:
    """Any numeric array as float64, with NaN for null."""
    array = decoded(array)
    if pa.types.is_decimal(array.type):
        array = array.cast(pa.string())  # Arrow's direct cast can miss the nearest double
    if not isinstance(array, pa.DoubleArray):
        array = array.cast(pa.float64(), safe=False)
    return array.to_numpy(zero_copy_only=False)


def list_parts(array: Any) -> tuple[pa.Array, NDArray[np.int64], NDArray[np.int64]]:
    """The items that a list array spans, and each row's start and length in them. A null row is empty."""
    array = decoded(array)
    if isinstance(array, pa.FixedSizeListArray):
        size = array.type.list_size
        offsets = (array.offset + np.arange(len(array) + 1)) * size
    elif isinstance(array, pa.ListArray | pa.LargeListArray):
        offsets = array.offsets.to_numpy().astype(np.int64)
    else:  # list views may overlap and lie in any order
        starts = array.offsets.to_numpy().astype(np.int64)
        lengths = array.value_lengths().fill_null(0).to_numpy().astype(np.int64)
        first = starts.min(where=lengths > 0, initial=len(array.values))
        end = (starts + lengths).max(where=lengths > 0, initial=first)
        return array.values[first:end], np.where(lengths > 0, starts - first, 0), lengths
    lengths = np.diff(offsets)
    if array.null_count:
        lengths *= array.is_valid().to_numpy(zero_copy_only=False)
    return array.values[offsets[0] : offsets[-1]], offsets[:-1] - offsets[0], lengths


def empty_column(rows: int) -> NDArray[np.float64]:
    """Room for results. Arrow's pool reuses freed pages, and new ones add a third to a Normal's time."""
    return np.empty(rows) if rows < _WORTH_POOLING else np.frombuffer(pa.allocate_buffer(8 * rows))


def from_float64(values: NDArray[np.float64], status: NDArray[np.uint8], unscored: int) -> pa.Array:
    """Scores as an Arrow array on the same memory, null in the rows that were not scored."""
    validity = pa.py_buffer(np.packbits(status == 0, bitorder="little")) if unscored else None
    return pa.Array.from_buffers(pa.float64(), len(values), [validity, pa.py_buffer(values)], unscored)


def widen(array: pa.Array, kind: pa.DataType) -> pa.Array:
    """`array` as the type that `common_type` found."""
    if array.type == kind:
        return array
    if array.null_count == len(array):
        return pa.nulls(len(array), kind)
    if is_narrower(array.type, kind):
        # Through its shortest text, so that a float32 0.1 becomes the 0.1 that other files hold.
        return array.cast(pa.large_list(pa.string()) if is_list(kind) else pa.string()).cast(kind)
    if kind == pa.float64():
        return pa.array(to_float64(array), mask=np.asarray(array.is_null()))
    return decoded(array).cast(kind)


def plain(array: pa.Array) -> pa.Array:
    array = decoded(array)
    return array.cast(plain_type(array.type))


def plain_batch(batch: pa.RecordBatch) -> pa.RecordBatch:
    return pa.RecordBatch.from_arrays([plain(column) for column in batch.columns], batch.schema.names)


def widen_batch(batch: pa.RecordBatch, schema: pa.Schema) -> pa.RecordBatch:
    """`batch`, which has the columns of `schema`, in its types."""
    return pa.RecordBatch.from_arrays(list(map(widen, batch.columns, schema.types)), schema=schema)


def keep_rows(batch: pa.RecordBatch, kept: Any) -> pa.RecordBatch:
    """The rows in which `kept` is true. Arrow cannot filter views of text, so those take a detour."""
    kept = pa.array(kept)

    def filtered(column: pa.Array) -> pa.Array:
        try:
            return column.filter(kept)
        except pa.ArrowNotImplementedError:
            return pa.array(itertools.compress(column.to_pylist(), kept.to_pylist()), column.type)

    return pa.RecordBatch.from_arrays(list(map(filtered, batch.columns)), schema=batch.schema)


def blanked(array: pa.Array, is_absent: pa.BooleanArray) -> pa.Array:
    """`array` with null where `is_absent`. Given a null scalar, older Arrow garbles a slice of text."""
    from pyarrow import compute  # slow to import, and plain arrays never need it

    return compute.if_else(is_absent, pa.nulls(len(array), array.type), array)


def size_in_bytes(array: pa.Array) -> int:
    """Older Arrow cannot measure a slice of views, so such an array counts with all that it was cut from."""
    try:
        return array.nbytes
    except pa.ArrowTypeError:
        return array.get_total_buffer_size()
