"""Vectors in Arrow's lists: a list of components in each row, and a list of members in each component."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from fastscore.columns.arrays import ARROW_ARRAYS, list_parts, to_float64, unchunked
from fastscore.columns.status import MISSING, SCORED
from fastscore.columns.types import is_list, is_numeric, value_type
from fastscore.scoring.vectors.arguments import MISSHAPEN, Task, Vectors, check_size
from fastscore.scoring.vectors.blocks import Floats
from fastscore.scoring.vectors.scoring import score_vectors

Rows = NDArray[np.intp]
# How deep the lists in each argument's column may be.
_DEPTHS = {"y": (1,), "members": (2,), "member_weights": (1, 2)}


def depth_of(kind: pa.DataType) -> int | None:
    """How many lists are nested around the numbers; None if there are no numbers."""
    if isinstance(kind, pa.FixedShapeTensorType):
        return len(kind.shape)
    if not is_list(kind):
        return 0 if is_numeric(kind) else None
    inner = depth_of(value_type(kind).value_type)
    return None if inner is None else inner + 1


def check_type(name: str, kind: pa.DataType, role: str, is_part: bool = False) -> None:
    """`is_part` says that the column is one of several, which stand for the innermost list."""
    depths = [depth - is_part for depth in _DEPTHS.get(name, (0, 1))]
    if depth_of(kind) not in depths and not pa.types.is_null(kind):
        needed = ("a number", "a list of components", "a list of components, each a list of members,")[
            depths[-1]
        ]
        raise ValueError(
            f"a score of vectors needs {needed} in each row of {role}, not {kind}. "
            "If each component has a row of its own, name the columns that run along a vector in over="
        )


class _Column:
    """A column of numbers, of lists, or of lists of lists. `sizes` has each row's length at each depth."""

    def __init__(self, array: Any) -> None:
        if isinstance(array.type, pa.FixedShapeTensorType):
            array = _as_lists(unchunked(array))
        count = len(array)
        self.sizes: list[NDArray[np.int64]] = []
        self.is_missing, self.is_ragged = np.full(count, pa.types.is_null(array.type)), np.zeros(count, bool)
        self._starts = []
        while is_list(array.type):
            array, starts, lengths = list_parts(array)
            self._starts.append(starts)
            self.sizes.append(self._inner_sizes(lengths) if self.sizes else lengths)
            self.is_missing |= self.sizes[-1] == 0
        self._items = (
            array.to_numpy(zero_copy_only=False) if array.type == pa.float32() else to_float64(array)
        )

    def _inner_sizes(self, lengths: NDArray[np.int64]) -> NDArray[np.int64]:
        """The fewest members that a component of each row has."""
        first, count = self._starts[0], self.sizes[0]
        if not len(lengths) or lengths.min() == lengths.max():
            return np.full(len(first), lengths.max(initial=0))
        bounds, padded = np.column_stack([first, first + count]).ravel(), np.append(lengths, 0)
        least, most = (pick.reduceat(padded, bounds)[::2] for pick in (np.minimum, np.maximum))
        self.is_ragged = least < most
        return least

    def taken(self, rows: Rows) -> Any:
        """Rows of one shape as an array. It is a view where they follow each other."""
        places, shape = rows, [len(rows)]
        for starts, sizes in zip(self._starts, self.sizes, strict=True):
            shape.append(size := int(sizes[rows[0]]))
            firsts = starts[places].ravel()
            if len(shape) > len(self.sizes) and (np.diff(firsts) == size).all():
                return self._items[firsts[0] : firsts[-1] + size].reshape(shape)
            places = firsts[:, None] + np.arange(size)
        return self._items[places].reshape(shape)


def _as_lists(tensors: Any) -> pa.Array:
    matrix = tensors.to_numpy_ndarray()
    lists = pa.array(matrix.ravel())
    for axis in range(matrix.ndim - 1, 0, -1):
        lists = pa.FixedSizeListArray.from_arrays(
            lists, matrix.shape[axis], mask=tensors.is_null() if axis == 1 else None
        )
    return lists


def score_lists(
    given: Vectors, count: int, task: Task, threads: int
) -> tuple[dict[str, Floats], NDArray[np.uint8]]:
    """`score_vectors` for rows that may differ in shape.

    Each of `given` is an Arrow column, a value for all rows, or a list of such with one for each member.
    """
    arguments = {name: _opened(value) for name, value in given._asdict().items() if value is not None}
    status = np.zeros(count, np.uint8)
    sizes = _sizes(arguments, status)
    values = {name: np.full(count, np.nan) for name in task.scores}
    sound = np.flatnonzero(status == SCORED)
    if not len(sound):
        return values, status
    check_size(task, *(int(size[sound].max()) for size in sizes))
    shapes = (sizes[0] << 32 | sizes[1])[sound]
    order = np.argsort(shapes, kind="stable")
    for rows in np.split(sound[order], np.flatnonzero(np.diff(shapes[order])) + 1):
        vectors = Vectors(**{name: _taken(name, value, rows) for name, value in arguments.items()})
        if vectors.members.ndim == 1:  # one sample for every component
            vectors = vectors._replace(members=np.tile(vectors.members, (sizes[0][rows[0]], 1)))
        found, status[rows] = score_vectors(vectors, task, threads)
        for name, own in found.items():
            values[name][rows] = own
    return values, status


def _opened(value: Any) -> Any:
    if isinstance(value, list):
        return [*map(_opened, value)]
    return _Column(value) if isinstance(value, ARROW_ARRAYS) else value


def _sizes(arguments: Mapping[str, Any], status: NDArray[np.uint8]) -> list[NDArray[np.int64]]:
    """Each row's number of components and of members. Rows that are missing or misshapen get that status."""
    found: list[list[Any]] = [[], []]
    is_missing = np.zeros(len(status), bool)
    for name, value in arguments.items():
        if isinstance(value, list):
            found[1].append(len(value))
        for column in (
            part for part in (value if isinstance(value, list) else [value]) if isinstance(part, _Column)
        ):
            is_missing |= column.is_missing
            status[column.is_ragged] = MISSHAPEN
            first = name == "member_weights" and len(column.sizes) == 1 and column is value
            for axis, size in enumerate(column.sizes, first):
                found[axis].append(size)
        if isinstance(value, np.ndarray) and name in _DEPTHS:
            for axis, size in zip((0,) if name == "y" else (1, 0), value.shape[::-1], strict=False):
                found[axis].append(size)
    for first, *others in found:
        for other in others:
            status[np.broadcast_to(first != other, len(status))] = MISSHAPEN
    status[is_missing] = MISSING
    return [np.broadcast_to(sizes[0], len(status)).astype(np.int64) for sizes in found]


def _taken(name: str, value: Any, rows: Rows, is_part: bool = False) -> Any:
    """The rows with an axis for each that `Vectors` has."""
    if isinstance(value, list):
        return np.stack(np.broadcast_arrays(*(_taken(name, part, rows, True) for part in value)), axis=-1)
    if not isinstance(value, _Column):
        return value
    array = value.taken(rows)
    return (
        array[:, None]
        if array.ndim == 1 or (name == "member_weights" and array.ndim == 2 and not is_part)
        else array
    )
