"""Cut an array into boxes. Each axis has its edges, from 0 to its length."""

import itertools
import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Edges = NDArray[np.int64]
Indexes = range | NDArray[np.int64]  # rising positions along an axis
Box = tuple[slice, ...]


def uncut(size: int) -> Edges:
    return np.array([0, size] if size else [0])


def boxes(cuts: Sequence[Edges]) -> Iterator[Box]:
    """In C order."""
    return itertools.product(*(itertools.starmap(slice, itertools.pairwise(e.tolist())) for e in cuts))


def shape_of(box: Box) -> tuple[int, ...]:
    return tuple(side.stop - side.start for side in box)


def largest(cuts: Sequence[Edges]) -> int:
    """How many points the largest box has."""
    return math.prod(map(_widest, cuts))


def grown(cuts: Sequence[Edges], points: int) -> list[Edges]:
    """With neighbours united, along the last axes first, into boxes of up to so many points."""
    result = list(cuts)
    for axis in reversed(range(len(result))):
        edges, factor = result[axis], points // max(largest(result), 1)
        if factor > 1 and len(edges) > 2:
            count = len(edges) - 1
            result[axis] = np.append(edges[: -1 : math.ceil(count / math.ceil(count / factor))], edges[-1])
    return result


def shrunk(cuts: Sequence[Edges], points: int, whole: Collection[int] = ()) -> list[Edges]:
    """With boxes divided, along the first axes first, down to so many points. `whole` axes stay."""
    result = list(cuts)
    for axis, edges in enumerate(cuts):
        if axis not in whole and (size := largest(result)) > points:
            width = max(1, points * _widest(edges) // size)
            starts = (
                np.arange(start, stop, math.ceil((stop - start) / math.ceil((stop - start) / width)))
                for start, stop in itertools.pairwise(edges.tolist())
            )
            result[axis] = np.concatenate([*starts, edges[-1:]])
    return result


def edges_among(indexes: Indexes, edges: Edges) -> Edges:
    """The edges of an axis, once only `indexes` are left of it."""
    if isinstance(indexes, range):
        return np.unique(np.clip(edges - indexes.start, 0, len(indexes)))
    return np.unique(np.searchsorted(indexes, edges))


def as_indexer(indexes: Indexes, origin: int = 0) -> slice | NDArray[np.int64]:
    """A slice wherever one will do, since that copies nothing. Positions count from `origin`."""
    if not len(indexes):
        return slice(0, 0)
    if indexes[-1] - indexes[0] < len(indexes):
        return slice(int(indexes[0]) - origin, int(indexes[-1]) + 1 - origin)
    return np.asarray(indexes) - origin


def as_array(indexes: Indexes) -> NDArray[np.int64]:
    return np.arange(indexes.start, indexes.stop) if isinstance(indexes, range) else indexes


def view(values: np.ndarray, box: Iterable[slice]) -> np.ndarray:
    """An array even if there is no axis, where plain indexing would give a number."""
    index: Any = (*box, ...)
    return values[index]


def _widest(edges: Edges) -> int:
    return int(np.diff(edges).max(initial=0))
