"""A stored variable as seen from the points of a grid, which need not be its own."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from fastscore.sources.grids.cuts import Edges, Indexes, as_array
from fastscore.sources.grids.stored import Stored

ABSENT = -1
Block = Mapping[str, slice]  # a dimension that it leaves out is whole


class Places(NamedTuple):
    """For each point of the grid's `dims`, its position along one axis of a stored variable, or ABSENT."""

    dims: tuple[str, ...]
    positions: Any  # an array with an axis for each of `dims`, or a range

    def within(self, block: Block) -> Any:
        sides = tuple(block.get(dim, slice(None)) for dim in self.dims)
        return self.positions[sides[0] if isinstance(self.positions, range) else (*sides, ...)]


@dataclass(frozen=True, eq=False)
class Field:
    """After the stored axes, `places` may have more for single labels, such as the level of a map."""

    stored: Stored
    places: tuple[Places, ...]
    parts: Mapping[str, int]  # the dimensions along which each row has a list, and their lengths

    @cached_property
    def dims(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(dim for places in self.places for dim in places.dims))

    @cached_property
    def dtype(self) -> np.dtype:
        """That of the values as they are read."""
        dtype = (
            self.stored.dtype.newbyteorder("=") if self.stored.dtype.kind in "fiumM" else self.stored.dtype
        )
        if dtype.kind == "f":
            return np.dtype(np.float32 if dtype.itemsize <= 4 else np.float64)
        if dtype.kind in "iub" and any(_has_gaps(places.positions) for places in self.places):
            return np.dtype(np.float64)
        return dtype if dtype.kind in "iubmM" else np.dtype(object)

    @property
    def type(self) -> pa.DataType:
        kind = pa.string() if self.dtype == object else pa.from_numpy_dtype(self.dtype)
        return pa.list_(kind) if self.parts else kind

    def without_gaps(self) -> Field:
        """With the first label in place of each that is absent."""
        places = (Places(dims, own.clip(0) if _has_gaps(own) else own) for dims, own in self.places)
        return Field(self.stored, tuple(places), self.parts)

    def wanted(self, block: Block) -> list[Indexes]:
        """The positions along each stored axis that the block needs."""
        return [_distinct(places.within(block)) for places in self.places[: len(self.stored.cuts)]]

    def read(self, block: Block, dims: Sequence[str]) -> np.ndarray:
        """The block's values with an axis for each of `dims`, of length 1 if they do not vary along it."""
        wanted, positions = self.wanted(block), [places.within(block) for places in self.places]
        values = self.stored.take(wanted) if all(map(len, wanted)) else np.empty(0)
        if not values.size:
            return np.full([1] * len(dims), _gap(self.dtype), self.dtype)
        values = values.astype(self.dtype, copy=False)[(..., *[None] * (len(positions) - len(wanted)))]
        wanted += [range(1)] * (len(positions) - len(wanted))
        values = _aligned(self._spread(values, [*map(_among, wanted, positions)]), self.dims, dims)
        for places, own in zip(self.places, positions, strict=True):
            if _has_gaps(own):
                values = np.where(_aligned(own == ABSENT, places.dims, dims), _gap(self.dtype), values)
        return values

    def _spread(self, values: np.ndarray, indexers: Sequence[Any]) -> np.ndarray:
        """From the stored axes to `dims`."""
        if sum(len(places.dims) for places in self.places) > len(self.dims):  # as for stations in a map
            pairs = zip(indexers, values.shape, self.places, strict=True)
            return values[tuple(_aligned(np.arange(n)[one], own.dims, self.dims) for one, n, own in pairs)]
        for axis, indexer in reversed(list(enumerate(indexers))):
            values = values[(*[slice(None)] * axis, indexer, ...)]
        return values

    def is_shared(self, cuts: Mapping[str, Edges]) -> bool:
        """Whether two blocks may need the same chunk."""
        if any(len(edges) > 2 and dim not in self.dims for dim, edges in cuts.items()):
            return True
        for (dims, positions), chunks in zip(self.places, self.stored.cuts, strict=False):
            if len(dims) > 1:
                return True
            if dims and dims[0] in cuts:
                inner = cuts[dims[0]][1:-1].tolist()
                ends = [[positions[edge - 1] for edge in inner], [positions[edge] for edge in inner]]
                before, after = np.searchsorted(chunks, ends, side="right")
                if (before == after).any():
                    return True
        return False


def _has_gaps(positions: Any) -> bool:
    return not isinstance(positions, range) and positions.min(initial=0) == ABSENT


def _gap(dtype: np.dtype) -> np.ndarray:
    return np.array(None if dtype.kind == "O" else "NaT" if dtype.kind in "mM" else np.nan, dtype)


def _distinct(positions: Any) -> Indexes:
    return positions if isinstance(positions, range) else np.unique(positions[positions != ABSENT])


def _among(wanted: Indexes, positions: Any) -> Any:
    """An indexer that gives `positions` from the values at `wanted`."""
    if isinstance(positions, range):
        return slice(None)
    for order in (slice(None), slice(None, None, -1)):
        if np.array_equal(positions[order] if positions.ndim else positions, wanted):
            return order
    return np.searchsorted(as_array(wanted), positions)


def _aligned(values: np.ndarray, own: Sequence[str], dims: Sequence[str]) -> np.ndarray:
    ordered = np.transpose(values, [own.index(dim) for dim in dims if dim in own])
    return ordered[(*(slice(None) if dim in own else None for dim in dims), ...)]


def as_arrow(values: np.ndarray, nan_is_null: bool = True) -> pa.Array:
    """In C order. What is neither a number nor a time becomes text, as a date in another calendar does."""
    if values.dtype.kind in "fiubmM":
        return pa.array(values.ravel(), from_pandas=nan_is_null or values.dtype.kind != "f")
    texts = (
        None if one is None or one != one else one if isinstance(one, str | bytes) else str(one)
        for one in values.ravel().tolist()
    )
    return pa.array(texts, pa.string())
