"""Grids as a reader, whose pieces are the batches of their blocks."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import pyarrow as pa

from fastscore.columns.origin import Located, Origin
from fastscore.columns.schemas import select_fields
from fastscore.columns.types import common_type
from fastscore.sources.grids.cuts import Box, shape_of
from fastscore.sources.grids.fields import Block
from fastscore.sources.grids.grid import Grid
from fastscore.sources.grids.loading import Load, with_loads
from fastscore.sources.grids.stored import CACHE_BYTES
from fastscore.sources.reader import Piece, Reader

Stage = Callable[[pa.RecordBatch, Origin], Located]


@dataclass(frozen=True)
class Reading:
    """What is made of each block: batches of `schema`, which then pass through `stages`. Picklable."""

    schema: pa.Schema
    labels: tuple[str, ...] = ()
    stages: tuple[Stage, ...] = ()

    def then(self, stage: Stage) -> Reading:
        return replace(self, stages=(*self.stages, stage))

    def __call__(self, grid: Grid, block: Block, position: int) -> Iterator[Located]:
        load = Load(partial(grid.read, block, self.schema.names))
        return itertools.chain.from_iterable(piece() for piece in self.pieces(grid, block, position, load))

    def pieces(self, grid: Grid, block: Block, position: int, load: Load) -> Iterator[Piece]:
        """One for each of the block's batches, so that a large chunk makes no large partial result."""

        def piece(box: Box, origin: Origin) -> list[Located]:
            return [self.finished(grid.rows(load(), box, self.schema, self.labels), origin)]

        return (partial(piece, box, origin) for box, origin in grid.batches(block, position))

    def finished(self, batch: pa.RecordBatch, origin: Origin) -> Located:
        for stage in self.stages:
            batch, origin = stage(batch, origin)
        return batch, origin


class GridReader(Reader):
    """One grid after another: there is one for each of `variables=`."""

    def __init__(
        self, grids: Sequence[Grid], gathered: Reading | None = None, schema: pa.Schema | None = None
    ) -> None:
        """Rows that were `gathered` are what that gives, and have `schema`."""
        self.grids, self.gathered = grids, gathered
        self.schema = _schema_of(grids) if schema is None else schema
        self.rows = None if gathered else sum(math.prod(grid.shape) for grid in grids)

    def reading(self, columns: Sequence[str], labels: Sequence[str] = ()) -> Reading:
        if self.gathered:
            return self.gathered.then(partial(_selected, tuple(columns)))
        return Reading(select_fields(self.schema, columns), tuple(labels))

    def blocks(self) -> Iterator[tuple[int, Block, int]]:
        """Each block, after the number of its grid and before the position of its first row."""
        position = 0
        for number, grid in enumerate(self.grids):
            for block in grid.blocks():
                yield number, block, position
                position += math.prod(shape_of((*block.values(),)))

    def pieces(self, columns: Sequence[str], labels: Sequence[str] = ()) -> Iterator[Piece]:
        return (piece for _, piece in self.numbered_pieces(self.reading(columns, labels)))

    def numbered_pieces(self, reading: Reading) -> Iterator[tuple[int, Piece]]:
        """Each after the number of its grid."""
        names = reading.schema.names
        cached = functools.lru_cache(1)(lambda number: self.grids[number].with_caches(names))
        reads = ((task, partial(cached(task[0]).read, task[1], names)) for task in self.blocks())
        for (number, block, position), load in with_loads(reads):
            for piece in reading.pieces(self.grids[number], block, position, load):
                yield number, piece

    def thread_bytes(self, columns: Sequence[str]) -> int:
        lazy = (grid for grid in self.grids if any(grid.fields[name].stored.is_lazy for name in grid.scored))
        return max((2 * grid.block_bytes + CACHE_BYTES for grid in lazy), default=0)


def _schema_of(grids: Sequence[Grid]) -> pa.Schema:
    kinds: dict[str, list[pa.DataType]] = {}
    for grid in grids:
        for name, field in grid.fields.items():
            kinds.setdefault(name, []).append(field.type)
        for name, kind in grid.absent.items():
            kinds.setdefault(name, []).append(kind)
    for name, own in kinds.items():
        if common_type(own) is None:
            raise ValueError(
                f"variables= must all hold numbers, but {name!r} is {' or '.join(map(str, own))}"
            )
    return pa.schema([(name, common_type(own)) for name, own in kinds.items()])


def _selected(columns: Sequence[str], batch: pa.RecordBatch, origin: Origin) -> Located:
    return batch.select(columns), origin
