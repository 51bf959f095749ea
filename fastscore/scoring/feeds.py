"""Feeds hand a kernel one block of an argument at a time, so that conversions never copy a whole input."""

import functools
import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
import pyarrow as pa
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from fastscore.columns.arrays import ARROW_ARRAYS, list_parts, to_float64
from fastscore.columns.precision import DOUBLE, Widened, precision_of
from fastscore.columns.strided import is_strided, strided_parts
from fastscore.columns.types import is_list, is_numeric, value_type
from fastscore.compilation import int64, kernel, reads, writes

_OBJECT, _FLOAT64 = np.dtype(object), np.dtype(np.float64)
Shape = tuple[int, ...]
# Items, each row's start in them, each row's length, and the step from an item to the next.
Lists = tuple[NDArray[Any], NDArray[np.int64], NDArray[np.int64], int]
# The same, but the last may also be an array with each item's offset from its row's start.
Placed = tuple[NDArray[Any], NDArray[np.int64], NDArray[np.int64], Any]


class Feed(Protocol):
    shape: Shape  # of the rows
    precision: int  # in which its numbers are stored

    def block(self, shape: Shape, start: int, stop: int) -> Any:
        """Rows `start` to `stop`, in C order, after broadcasting to `shape`."""

    def shown(self, shape: Shape, row: int) -> Any:
        """One row's value, for a message."""


class Numbers:
    """One number a row. A block of a single number stands for all its rows."""

    precision = DOUBLE

    def __init__(self, array: Any) -> None:
        self.array = array
        self.shape = array.shape if type(array) is np.ndarray else (len(array),)

    def block(self, shape: Shape, start: int, stop: int) -> NDArray[np.float64]:
        array = self.array
        if type(array) is not np.ndarray:
            if self.shape == shape:
                return to_float64(array[start:stop])
            self.array = array = to_float64(array)
        if self.shape == shape and array.ndim == 1:
            return np.ascontiguousarray(array[start:stop], np.float64)
        if array.size == 1:
            return np.asarray(array, np.float64).reshape(1)
        if self.shape == shape and array.flags.c_contiguous:
            return np.ascontiguousarray(array.reshape(-1)[start:stop], np.float64)
        flags: Any = ["external_loop", "buffered", "ranged"]
        pieces: Any = np.nditer(np.broadcast_to(array, shape), flags, order="C", buffersize=stop - start)
        pieces.iterrange = (start, stop)
        return np.concatenate([np.array(piece, np.float64) for piece in pieces])

    def shown(self, shape: Shape, row: int) -> Any:
        return self.block(shape, row, row + 1)[0]


class ListFeed(ABC):
    """A list of numbers in each row."""

    shape: Shape
    dtype: Any = np.float64
    precision = DOUBLE
    is_single = False  # each list has one item

    @property
    @abstractmethod
    def length(self) -> int:
        """A typical list's length, as a guide to the size of blocks."""

    @abstractmethod
    def block(self, shape: Shape, start: int, stop: int) -> Lists: ...

    def in_place(self, shape: Shape, start: int, stop: int) -> Placed:
        """Like `block`, but without a copy where one can be avoided. Other memory may lie between items."""
        return self.block(shape, start, stop)

    def flattened(self, shape: Shape, start: int, stop: int) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
        """The rows' items end to end, and the rows' lengths."""
        items, starts, lengths, step = self.block(shape, start, stop)
        positions = np.arange(lengths.sum()) - (np.cumsum(lengths) - lengths).repeat(lengths)
        return items[starts.repeat(lengths) + step * positions].astype(np.float64), lengths

    def shown(self, shape: Shape, row: int) -> Any:
        return self.flattened(shape, row, row + 1)[0]


def _is_readable(array: NDArray[Any], dtype: Any) -> bool:
    return array.dtype == dtype and not any(stride < 0 or stride % array.itemsize for stride in array.strides)


def _span(array: NDArray[Any]) -> NDArray[Any]:
    """The memory from an array's first item to its last."""
    last = sum((size - 1) * stride for size, stride in zip(array.shape, array.strides, strict=True))
    span = last // array.itemsize + 1 if array.size else 0
    return as_strided(array, (span,), (array.itemsize,), writeable=False)


def strided(matrix: NDArray[Any], dtype: Any) -> Lists:
    if not _is_readable(matrix, dtype):
        matrix = np.ascontiguousarray(matrix, dtype)
    rows, length = matrix.shape
    row_step, step = (stride // matrix.itemsize for stride in matrix.strides)
    return _span(matrix), *even_rows(rows, row_step, length), step


@functools.lru_cache(maxsize=8)
def even_rows(rows: int, row_step: int, length: int) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    return np.arange(rows) * row_step, np.broadcast_to(length, rows)


@kernel(reads(int64), int64, int64, int64, writes(int64))
def _fill_starts(firsts: Any, skipped: int, run: int, step: int, starts: Any) -> None:
    """The starts of rows in runs that begin at `firsts`, without the `skipped` rows of the first run."""
    for number in range(len(firsts)):
        offset = number * run - skipped
        own = starts[max(offset, 0) : offset + run]
        for row in range(len(own)):
            own[row] = firsts[number] + (row - min(offset, 0)) * step


class Matrix(ListFeed):
    """A list a row, along the last axis of a NumPy array."""

    def __init__(self, array: NDArray[Any]) -> None:
        self.array = array
        self.shape = array.shape[:-1]
        self.dtype = np.float32 if array.dtype == np.float32 else np.float64
        self.is_single = self.length == 1

    @property
    def length(self) -> int:
        return self.array.shape[-1]

    def block(self, shape: Shape, start: int, stop: int) -> Lists:
        array = self.array.astype(self.dtype, copy=False) if not self.shape else self.array
        array = np.broadcast_to(array, (*shape, self.length))
        try:
            rows = array.reshape(math.prod(shape), self.length, copy=False)[start:stop]
        except ValueError:  # the rows are not evenly spaced
            rows = array[np.unravel_index(np.arange(start, stop), shape)]
        return strided(rows, self.dtype)

    def in_place(self, shape: Shape, start: int, stop: int) -> Placed:
        if len(shape) < 2 or not self.length or not _is_readable(self.array, self.dtype):
            return self.block(shape, start, stop)
        array = np.broadcast_to(self.array, (*shape, self.length))
        *row_steps, step = (stride // array.itemsize for stride in array.strides)
        # The last dimensions that step evenly, such as latitude and longitude, make one run of rows.
        run, outer = shape[-1], len(shape) - 1
        while outer and row_steps[outer - 1] == run * row_steps[-1]:
            run, outer = run * shape[outer - 1], outer - 1
        runs = np.arange(start // run, (stop - 1) // run + 1)
        firsts = np.dot(row_steps[:outer], np.unravel_index(runs, shape[:outer])) if outer else runs
        evenly, lengths = even_rows(stop - start, row_steps[-1], self.length)
        skipped = start % run
        if len(runs) == 1:
            return _span(array)[firsts[0] + skipped * row_steps[-1] :], evenly, lengths, step
        starts = np.empty(stop - start, np.int64)
        _fill_starts(firsts, skipped, run, row_steps[-1], starts)
        return _span(array), starts, lengths, step


class ArrowLists(ListFeed):
    """A list a row, from any of Arrow's list types."""

    def __init__(self, array: Any) -> None:
        self.array = array
        self.shape = (len(array),)
        self.dtype = np.float32 if value_type(array.type).value_type == pa.float32() else np.float64

    @property
    def length(self) -> int:
        ends = (self.array[:64], self.array[-64:]) if len(self.array) else ()
        return max((int(list_parts(end)[2].max()) for end in ends), default=1)

    def block(self, shape: Shape, start: int, stop: int) -> Lists:
        whole = self.shape == shape
        items, starts, lengths = list_parts(self.array[start:stop] if whole else self.array)
        if not whole:
            rows = np.arange(start, stop) % len(self.array)
            starts, lengths = starts[rows], lengths[rows]
        return self._numbers(items), starts, lengths, 1

    def in_place(self, shape: Shape, start: int, stop: int) -> Placed:
        rows = self.array[start:stop]
        if is_strided(rows) and self.shape == shape:
            items, starts, length, step = strided_parts(rows)
            return items, starts, np.broadcast_to(length, len(rows)), step
        if type(rows) is not pa.FixedSizeListArray or rows.null_count or self.shape != shape:
            return self.block(shape, start, stop)
        size = rows.type.list_size
        return self._numbers(rows.flatten()), *even_rows(len(rows), size, size), 1

    def _numbers(self, items: pa.Array) -> NDArray[Any]:
        return items.to_numpy(zero_copy_only=False) if self.dtype == np.float32 else to_float64(items)


class Columns(ListFeed):
    """A list a row, with one column for each item."""

    def __init__(self, columns: Sequence[Numbers]) -> None:
        self.columns = columns
        self.shape = np.broadcast_shapes(*{column.shape for column in columns})
        self.precision = min(column.precision for column in columns)

    @property
    def length(self) -> int:
        return len(self.columns)

    def block(self, shape: Shape, start: int, stop: int) -> Lists:
        stacked = np.empty((self.length, stop - start))
        for target, column in zip(stacked, self.columns, strict=True):
            target[:] = column.block(shape, start, stop)
        return strided(stacked.T, self.dtype)


def unmasked(value: Any) -> Any:
    """`value` with NaN for whatever is masked in it, also in a list of masked rows."""
    if isinstance(value, np.ma.MaskedArray):
        if value.dtype.kind in "fiub":
            return np.ma.filled(value if value.dtype.kind == "f" else value.astype(np.float64), np.nan)
        return np.where(np.ma.getmaskarray(value), np.array(None), value.data.astype(object))
    is_flat_objects = getattr(value, "dtype", None) is _OBJECT and value.ndim == 1
    if (is_flat_objects or isinstance(value, list | tuple)) and _has_mask(value):
        return [unmasked(part) for part in value]
    return value


def _has_mask(parts: Any) -> bool:
    if not len(parts) or type(next(iter(parts))) in (float, int):  # NumPy reads a masked number as NaN
        return False
    kinds = set(map(type, parts))
    if any(issubclass(kind, np.ma.MaskedArray) for kind in kinds):
        return True
    return any(_has_mask(part) for part in parts if type(part) in (list, tuple))


def as_array(value: Any) -> Any:
    """A value of any library as a NumPy array of numbers where it is one, or else as an Arrow array."""
    if isinstance(value, ARROW_ARRAYS) or (type(value) is np.ndarray and value.dtype.kind in "fiub"):
        return value
    if hasattr(value, "__arrow_c_stream__") and len(getattr(value, "shape", ())) == 1:  # a series
        if not isinstance(dtype := value.dtype, np.dtype):
            return pa.chunked_array(value)
        if dtype.kind in "fiub":
            return value.values
    value = unmasked(value)
    try:
        array = np.asarray(value.as_py() if isinstance(value, pa.Scalar) else value)
    except ValueError:  # lists of unequal lengths
        return pa.array(value)
    if array.dtype.kind in "fiub":
        return array
    if isinstance(value, list | tuple):
        array = np.asarray(value, object)  # or a NaN among words would become a word
    flat = pa.array(array.reshape(-1), from_pandas=True)  # None, decimals, text, or lists as objects
    return to_float64(flat).reshape(array.shape) if is_numeric(flat.type) else flat


def numbers(value: Any, role: str) -> Numbers:
    array = as_array(value)
    if not isinstance(array, np.ndarray) and not is_numeric(array.type):
        raise ValueError(f"{role} must hold one number a row, not {array.type}")
    return _stored_as(Numbers(array), value, array)


def lists(value: Any, role: str) -> ListFeed:
    array = as_array(value)
    if not isinstance(array, np.ndarray):
        if is_list(array.type) and is_numeric(value_type(array.type).value_type):
            if len(getattr(array.type, "shape", ())) > 1:
                raise ValueError(f"{role} must hold one list a row, not tensors of shape {array.type.shape}")
            return _stored_as(ArrowLists(array), value, array)
        if not is_numeric(array.type):
            raise ValueError(f"{role} must hold a list of numbers in each row, not {array.type}")
        return _stored_as(Matrix(to_float64(array)), value, array)
    return _stored_as(Matrix(np.atleast_1d(array)), value, array)


def _stored_as(feed: Any, given: Any, array: Any) -> Any:
    if type(given) is Widened or getattr(array, "dtype", None) is not _FLOAT64:
        feed.precision = precision_of(given if type(given) is Widened else array)
    return feed
