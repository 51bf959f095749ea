"""How finely numbers are stored. A float32 equals any finer number that rounds to it."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from fastscore.columns.types import is_list, value_type

# A precision is the number of bits in a float's significand.
DOUBLE = 53
_DTYPES = {11: np.float16, 24: np.float32, DOUBLE: np.float64}
_OF_DTYPE = {np.dtype(dtype).char: bits for bits, dtype in _DTYPES.items()}
_OF_ARROW = {pa.from_numpy_dtype(dtype).id: bits for bits, dtype in _DTYPES.items()}


class Widened(np.ndarray):
    """Doubles that remember the precision in which they were stored. What is computed from them does not."""

    precision = DOUBLE

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return np.asarray(array)[()] if return_scalar else np.asarray(array)


def widened(values: NDArray[np.float64], precision: int) -> NDArray[np.float64]:
    if precision == DOUBLE:
        return values
    marked = values.view(Widened)
    marked.precision = precision
    return marked


def precision_of(values: Any) -> int:
    """That of a NumPy or Arrow array's numbers, also within lists. Anything but a narrow float is DOUBLE."""
    if isinstance(values, np.ndarray | np.generic):
        return values.precision if type(values) is Widened else _OF_DTYPE.get(values.dtype.char, DOUBLE)
    if not isinstance(values, pa.Array | pa.ChunkedArray):
        return DOUBLE
    kind = value_type(values.type)
    while is_list(kind):
        kind = value_type(kind.value_type)
    return _OF_ARROW.get(kind.id, DOUBLE)


def comparable(values: Any, precision: int) -> Any:
    """`values` rounded to `precision`. Round both sides of a comparison to the lower of their two."""
    with np.errstate(over="ignore"):
        return np.asarray(values).astype(_DTYPES[precision], copy=False)


def on_marks(shares: NDArray[np.float64], marks: Any) -> NDArray[np.float64]:
    """`shares`, with each that is the float32 of one of the rising `marks` as that mark."""
    marks = np.asarray(marks, np.float64)
    rounded = marks.astype(np.float32)
    if not len(marks):
        return shares
    places = np.searchsorted(rounded, shares).clip(max=len(marks) - 1)
    return np.where(rounded[places] == shares, marks[places], shares)
