"""The cases of a grid: blocks that follow its chunks, and batches of rows that are views of a block."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastscore.columns.origin import Origin
from fastscore.columns.strided import strided_lists
from fastscore.columns.values import show
from fastscore.sources.batching import BATCH_BYTES
from fastscore.sources.grids.cuts import (
    Box,
    Edges,
    Indexes,
    boxes,
    edges_among,
    grown,
    largest,
    shape_of,
    shrunk,
    uncut,
    view,
)
from fastscore.sources.grids.fields import Block, Field, as_arrow
from fastscore.sources.grids.stored import Stored

# A block holds all the members of its cases. If those lie in many large chunks, it takes a part of each.
MOST_BLOCK_BYTES = 72 << 20
# Fewer than a table's, since in a map each row is a group, whose results wait to be merged.
BATCH_ROWS = 131_072


@dataclass(frozen=True, eq=False)
class Grid:
    dims: tuple[str, ...]  # of the cases, in the order in which the leading field is stored
    picks: Mapping[str, Indexes]  # the labels that remain of each dimension
    lengths: Mapping[str, int]  # of the cases' dimensions before any was picked, in the Dataset's order
    fields: Mapping[str, Field]
    scored: tuple[str, ...]  # the fields that fill a block. The first leads: blocks follow its chunks
    absent: Mapping[str, pa.DataType]  # labels along a dimension that only other variables have
    whole: frozenset[str] = frozenset()  # dimensions that no batch divides

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(self.picks[dim]) for dim in self.dims)

    @cached_property
    def cuts(self) -> list[Edges]:
        """Into blocks."""
        cuts, leader = dict(zip(self.dims, map(uncut, self.shape), strict=True)), self.fields[self.scored[0]]
        for places, edges in zip(leader.places, leader.stored.cuts, strict=False):
            if len(places.dims) == 1 and (dim := places.dims[0]) in cuts and dim not in self.whole:
                cuts[dim] = edges_among(self.picks[dim], edges)
        if not leader.stored.is_lazy:
            return shrunk([*cuts.values()], self._batch_rows, self._whole_axes)
        if not leader.stored.is_chunked:
            return shrunk([*cuts.values()], self._rows_in(BATCH_BYTES), self._whole_axes)
        blocks = grown([*cuts.values()], self._rows_in(BATCH_BYTES))
        room = max(MOST_BLOCK_BYTES // self._row_bytes, leader.stored.chunk_bytes // self._bytes(leader), 1)
        return shrunk(blocks, room, self._whole_axes)

    @property
    def block_bytes(self) -> int:
        return largest(self.cuts) * self._row_bytes

    def blocks(self) -> Iterator[Block]:
        return (dict(zip(self.dims, box, strict=True)) for box in boxes(self.cuts))

    def with_stored(self, changed: Mapping[str, Stored]) -> Grid:
        """The same blocks, with other ways to get some fields' values."""
        fields = {name: replace(self.fields[name], stored=stored) for name, stored in changed.items()}
        grid = replace(self, fields={**self.fields, **fields})
        vars(grid)["cuts"] = self.cuts
        return grid

    def with_caches(self, columns: Collection[str]) -> Grid:
        """For one pass, in which a chunk that several blocks need, as the truth's are, is read once."""
        cuts = dict(zip(self.dims, self.cuts, strict=True))
        return self.with_stored(
            {
                name: field.stored.cached()
                for name, field in self.fields.items()
                if name in columns and name != self.scored[0]
                if field.stored.is_chunked and field.is_shared(cuts)
            }
        )

    def read(self, block: Block, columns: Sequence[str]) -> dict[str, np.ndarray]:
        fields = {name: self.fields[name] for name in columns if name in self.fields}
        return {name: field.read(block, (*self.dims, *field.parts)) for name, field in fields.items()}

    def batches(self, block: Block, position: int) -> Iterator[tuple[Box, Origin]]:
        """Where each batch lies in a block, whose first row has this `position`."""
        sides = tuple(block[dim] for dim in self.dims)
        for box in boxes(shrunk([*map(uncut, shape_of(sides))], self._batch_rows, self._whole_axes)):
            own = (slice(at.start + s.start, at.start + s.stop) for at, s in zip(sides, box, strict=True))
            yield box, Origin(position=position, cells=Cells(self, dict(zip(self.dims, own, strict=True))))
            position += math.prod(shape_of(box))

    def rows(
        self, arrays: Mapping[str, np.ndarray], box: Box, schema: pa.Schema, labels: Collection[str]
    ) -> pa.RecordBatch:
        """A batch of the `arrays` that were read. A column that this grid lacks is null."""
        columns = [
            _column(self.fields[name], arrays[name], box, name in labels and name not in self.scored)
            if name in arrays
            else pa.nulls(math.prod(shape_of(box)), kind)
            for name, kind in zip(schema.names, schema.types, strict=True)
        ]
        return pa.record_batch(columns, names=schema.names)

    def labels(self, dim: str, block: Block) -> pa.Array:
        return as_arrow(self.fields[dim].read(block, [dim]))

    def _bytes(self, field: Field) -> int:
        return field.dtype.itemsize * math.prod(field.parts.values())

    @cached_property
    def _row_bytes(self) -> int:
        return sum(self._bytes(self.fields[name]) for name in self.scored)

    @property
    def _batch_rows(self) -> int:
        """More bytes than a table's, since a batch's members are only a view. Vectors are copied."""
        return self._rows_in(BATCH_BYTES if self.whole else 4 * BATCH_BYTES)

    def _rows_in(self, size: int) -> int:
        return max(1, min(BATCH_ROWS, size // self._row_bytes))

    @property
    def _whole_axes(self) -> list[int]:
        return [axis for axis, dim in enumerate(self.dims) if dim in self.whole]


@dataclass(frozen=True, eq=False)
class Cells:
    """The points of a grid that a batch's rows are: those of a block in C order, or else in `order`."""

    grid: Grid
    block: Block
    order: np.ndarray | None = None

    def indexes(self, offsets: Any) -> dict[str, Any]:
        """Where some of the rows lie along each dimension, counted among its picked labels."""
        flat = offsets if self.order is None else self.order[offsets]
        within = np.unravel_index(flat, shape_of((*self.block.values(),))) if self.block else ()
        return {dim: side.start + own for (dim, side), own in zip(self.block.items(), within, strict=True)}

    def numbers(self, offsets: np.ndarray) -> np.ndarray:
        indexes, numbers = self.indexes(offsets), np.zeros(len(offsets), np.int64)
        for dim, length in self.grid.lengths.items():
            picks = self.grid.picks[dim]
            stored = picks.start + indexes[dim] if isinstance(picks, range) else picks[indexes[dim]]
            numbers = numbers * length + stored
        return numbers

    def described(self, offset: int) -> str:
        point = {dim: slice(index, index + 1) for dim, index in self.indexes(offset).items()}
        labels = ", ".join(f"{dim}={show(self.grid.labels(dim, point)[0])}" for dim in point)
        return f"the case with {labels}" if labels else "the only case"

    def of_keys(self, dims: Sequence[str], batch: pa.RecordBatch) -> Cells:
        """Those of a batch whose rows were gathered, so that only their labels along `dims` tell."""
        block, order = {dim: self.block[dim] for dim in dims}, np.zeros(len(batch), np.int64)
        for dim in dims:
            labels = self.grid.labels(dim, block)
            order = order * len(labels) + np.asarray(pc.index_in(batch[dim], labels))
        return Cells(self.grid, block, order)


def _column(field: Field, values: np.ndarray, box: Box, is_label: bool) -> pa.Array:
    """A box of a block's values. A label that repeats is given once, with each row's code for it."""
    shape = shape_of(box)
    values = view(
        values, (side if n > 1 else slice(None) for side, n in zip(box, values.shape, strict=False))
    )
    if field.parts:
        lists = np.broadcast_to(values, (*shape, *field.parts.values())).reshape(*shape, -1)
        if lists.dtype.kind == "f":
            return strided_lists(lists)
        return pa.FixedSizeListArray.from_arrays(as_arrow(lists), lists.shape[-1])
    if values.shape == shape:
        return as_arrow(values, nan_is_null=is_label)
    if not is_label and values.dtype != object:
        return as_arrow(np.broadcast_to(values, shape), nan_is_null=False)
    codes = np.arange(values.size, dtype=np.min_scalar_type(-values.size)).reshape(values.shape)
    distinct, indices = as_arrow(values), pa.array(np.broadcast_to(codes, shape).ravel())
    return (
        pa.DictionaryArray.from_arrays(indices, distinct, safe=False) if is_label else distinct.take(indices)
    )
