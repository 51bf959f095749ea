"""Several models' grids as one table. If they have the same cases, a case's rivals are read together."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import pyarrow as pa

from fastscore.columns.arrays import plain_batch, widen_batch
from fastscore.columns.origin import Located, Origin
from fastscore.columns.schemas import internal
from fastscore.columns.types import plain_schema
from fastscore.sources.grids.grid import Grid
from fastscore.sources.grids.reader import GridReader, Reading
from fastscore.sources.local import LocalSource
from fastscore.sources.source import BatchFunction

if TYPE_CHECKING:
    from fastscore.sources.grids.source import GridSource


class StackedGrids(LocalSource):
    def __init__(self, stacked: LocalSource, sources: Sequence[GridSource]) -> None:
        """`stacked` has the rows of the `sources`, one after the other."""
        super().__init__(stacked.reader)
        self._sources = sources

    def gather(
        self,
        key: Sequence[str],
        columns: Sequence[str],
        function: BatchFunction,
        schema: pa.Schema,
        threads: int | None = None,
    ) -> LocalSource:
        sources = self._sources
        rivals = zip(*(source.reader.grids for source in sources), strict=False)
        is_simple = not self.pipeline.stages and all(source.holds_whole(key) for source in sources)
        grids = [_side_by_side(own, key) for own in rivals] if is_simple else [None]
        if None in grids:
            return super().gather(key, columns, function, schema, threads)
        readings = [source.reading(columns) for source in sources]
        fields = (f.with_name(_name(n, f.name)) for n, one in enumerate(readings) for f in one.schema)
        labels = (_name(number, name) for number, one in enumerate(readings) for name in one.labels)
        meeting = partial(_met, readings, plain_schema(self.select(columns)), function)
        reading = Reading(pa.schema(fields), tuple(labels), (meeting,))
        on_dask = (source for source in sources if source.is_on_dask)
        return next(on_dask, sources[0]).gathered(GridReader([*filter(None, grids)], reading, schema))


def _name(model: int, column: str) -> str:
    return internal(f"{model} {column}")


def _side_by_side(grids: Sequence[Grid], key: Sequence[str]) -> Grid | None:
    """One grid with all their fields; None if their cases differ, or their chunks cross."""
    first, everything = grids[0], dict.fromkeys(grids[0].dims, slice(None))
    if {*first.dims} - {*key} or any({*grid.dims} != {*first.dims} for grid in grids):
        return None
    if any(
        grid.labels(dim, everything) != first.labels(dim, everything) for grid in grids for dim in first.dims
    ):
        return None
    fields = {_name(n, name): field for n, grid in enumerate(grids) for name, field in grid.fields.items()}
    leaders = [_name(number, grid.scored[0]) for number, grid in enumerate(grids)]
    scored = [_name(number, name) for number, grid in enumerate(grids) for name in grid.scored]
    for leader, grid in zip(leaders, grids, strict=True):
        labels = {dim: grid.fields[dim] for dim in grid.dims}
        joint = replace(grid, fields=fields | labels, scored=tuple(dict.fromkeys([leader, *scored])))
        cuts = dict(zip(joint.dims, joint.cuts, strict=True))
        own = dict(zip(grid.dims, grid.cuts, strict=True))
        # Blocks that the bound on memory has cut below the leader's chunks cut the rivals' no worse.
        is_cut = fields[leader].stored.is_chunked and fields[leader].is_shared(cuts)
        others = (fields[name] for name in leaders if name != leader and fields[name].stored.is_chunked)
        if not any(other.is_shared(own if is_cut else cuts) for other in others):
            return joint
    return None


def _met(
    readings: Sequence[Reading],
    schema: pa.Schema,
    function: BatchFunction,
    batch: pa.RecordBatch,
    origin: Origin,
) -> Located:
    rows = []
    for number, reading in enumerate(readings):
        own = pa.record_batch({name: batch[_name(number, name)] for name in reading.schema.names})
        rows.append(widen_batch(plain_batch(reading.finished(own, origin)[0]), schema))
    return function(pa.concat_batches(rows)), Origin(row=None)
