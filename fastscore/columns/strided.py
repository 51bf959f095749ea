"""Lists whose items lie a fixed step apart, as a grid's members do: an encoding of a column of lists.

It is a list view over the array's own memory, so slicing and filtering rows moves no item.
"""

import functools
import math
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

_VENDOR = "fastscore"


def is_strided(array: Any) -> bool:
    return isinstance(array, pa.OpaqueArray) and array.type.vendor_name == _VENDOR


def strided_lists(values: NDArray[np.floating]) -> pa.Array:
    """A list along the last axis for each point of the other axes, in C order. No axis may be empty."""
    if any(stride < 0 or stride % values.itemsize for stride in values.strides):
        values = np.ascontiguousarray(values)
    *steps, step = (stride // values.itemsize for stride in values.strides)
    *shape, length = values.shape
    starts, spans = _rows(tuple(shape), tuple(steps), (length - 1) * step + 1)
    items = as_strided(values, (starts[-1].as_py() + spans[0].as_py(),), (values.itemsize,), writeable=False)
    views = pa.LargeListViewArray.from_arrays(starts, spans, pa.array(items))
    return pa.ExtensionArray.from_storage(pa.opaque(views.type, f"{length} {step}", _VENDOR), views)


@functools.lru_cache(maxsize=8)
def _rows(shape: tuple[int, ...], steps: tuple[int, ...], span: int) -> tuple[pa.Array, pa.Array]:
    starts = np.zeros(shape, np.int64)
    for indexes, step in zip(np.indices(shape, sparse=True), steps, strict=True):
        starts += indexes * step
    return pa.array(starts.ravel()), pa.array(np.full(math.prod(shape), span))


def strided_parts(array: pa.Array) -> tuple[NDArray[Any], NDArray[np.int64], int, int]:
    """The memory, each row's start in it, the lists' length, and the step between items."""
    length, step = map(int, array.type.type_name.split())
    views = array.storage
    return views.values.to_numpy(), views.offsets.to_numpy(), length, step


def packed(array: pa.Array) -> pa.Array:
    """The same lists, end to end."""
    items, starts, length, step = strided_parts(array)
    shape = len(items) - (length - 1) * step, length
    rows = as_strided(items, shape, (items.itemsize, step * items.itemsize), writeable=False)[starts]
    return pa.FixedSizeListArray.from_arrays(rows.ravel(), length)
