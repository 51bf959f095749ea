"""A grid as a source. Unlike a table's, its cases lie in order, and come back as a Dataset."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xarray as xr

from fastscore.columns.arrays import plain, to_float64
from fastscore.columns.origin import Located, Origin
from fastscore.columns.types import is_numeric
from fastscore.sources.grids.cases import VARIABLE
from fastscore.sources.grids.cuts import shape_of, view
from fastscore.sources.grids.fields import Block
from fastscore.sources.grids.grid import Cells, Grid
from fastscore.sources.grids.reader import GridReader, Reading
from fastscore.sources.grids.stacking import StackedGrids
from fastscore.sources.local import LocalSource
from fastscore.sources.reader import Piece
from fastscore.sources.source import BatchFunction
from fastscore.sources.steps import Pipeline
from fastscore.system.threads import ordered_map, thread_count


class GridSource(LocalSource):
    reader: GridReader
    is_on_dask = False

    def __init__(
        self, grids: Sequence[Grid], dataset: xr.Dataset, variables: Sequence[str], outcomes: Sequence[str]
    ) -> None:
        """Results are added to the `dataset`, and so are the `outcomes` that came from a truth."""
        super().__init__(GridReader(grids))
        self.dataset, self.variables, self._outcomes = dataset, tuple(variables), tuple(outcomes)
        self._is_joined = False  # rows find their outcomes by position, so they must stay in their order

    def key_beside(self, over: Sequence[str]) -> tuple[str, ...]:
        """The columns that identify a case, or a vector that runs along the columns `over`."""
        named: list[str] = [VARIABLE] * bool(self.variables)
        for grid in self.reader.grids:
            along = {dim for name in over if name in grid.fields for dim in grid.fields[name].dims}
            named += (dim for dim in grid.lengths if dim not in along)
        return tuple(dict.fromkeys(named))

    def reading(self, columns: Sequence[str], labels: Sequence[str] = ()) -> Reading:
        """How a block becomes batches of `columns`, with all the steps that those need."""
        pipeline, inputs = self.pipeline.needed_for(columns)
        encoded = [*labels, *(name for name in inputs if name not in columns)]
        return self.reader.reading(inputs, encoded).then(partial(pipeline.run, tuple(columns)))

    def gather(
        self,
        key: Sequence[str],
        columns: Sequence[str],
        function: BatchFunction,
        schema: pa.Schema,
        threads: int | None = None,
    ) -> LocalSource:
        """No row has to move: it is enough that no batch divides the dimensions that the key lacks."""
        if not self.holds_whole(key):
            return super().gather(key, columns, function, schema, threads)
        reading = self.reading(columns).then(partial(_gathered, tuple(key), function))
        whole = [replace(grid, whole=frozenset(grid.dims) - {*key}) for grid in self.reader.grids]
        return self.gathered(GridReader(whole, reading, schema))

    def gathered(self, reader: GridReader) -> GridSource:
        source = copy.copy(self)
        source.pipeline, source._outcomes = Pipeline(), ()
        return source.with_reader(reader)

    def holds_whole(self, key: Sequence[str]) -> bool:
        """Whether rows of the same key can be found by their place in the grid."""
        grids = self.reader.grids
        if self.reader.gathered or self._is_joined or (len(grids) > 1 and VARIABLE not in key):
            return False
        spanned = (grid.fields[name].dims for grid in grids for name in key if name in grid.fields)
        if not {dim for dims in spanned for dim in dims} <= {*key}:
            return False
        labels = (grid.labels(dim, {dim: slice(None)}) for grid in grids for dim in grid.dims if dim in key)
        return all(pc.count_distinct(one, "all").as_py() == len(one) for one in labels)

    def stack(self, others: Sequence[Any], columns: Sequence[str], threads: int | None = None) -> LocalSource:
        stacked = super().stack(others, columns, threads)
        is_alike = all(
            isinstance(other, GridSource) and other.variables == self.variables for other in others
        )
        return StackedGrids(stacked, [self, *others]) if is_alike else stacked

    def _pieces(self, columns: Sequence[str], labels: Sequence[str]) -> Iterator[Piece]:
        return (piece for _, piece in self.reader.numbered_pieces(self.reading(columns, labels)))

    def join(
        self, other: Any, keys: Sequence[str], value: str, columns: Sequence[str], threads: int | None = None
    ) -> LocalSource:
        joined: Any = super().join(other, keys, value, columns, threads)
        joined._is_joined = True
        return joined

    def collect(self, threads: int | None = None) -> xr.Dataset:
        """The Dataset with a variable for each added column. It is NaN in the cases that a filter dropped."""
        schema = self.select([*self._outcomes, *self.added.names])
        if taken := [name for name in schema.names if name in self.dataset.variables]:
            raise ValueError(f"the data has a variable {taken[0]!r} already: rename it, or leave it out")
        dtypes = {field.name: np.dtype(float if is_numeric(field.type) else object) for field in schema}
        results = [
            xr.Dataset({name: (result_dims(grid), values) for name, values in arrays.items()})
            for grid, arrays in zip(self.reader.grids, self._arrays(dtypes, threads), strict=True)
        ]
        added = results[0]
        if self.variables:
            added = xr.concat(results, xr.Variable(VARIABLE, list(self.variables)), data_vars="all")
        largest = max(self.dataset.variables.values(), key=lambda variable: variable.ndim)
        order = [dim for dim in dict.fromkeys([VARIABLE, *largest.dims]) if dim in added.dims]
        return self.dataset.assign(added.transpose(*order, ...).variables)

    def _arrays(self, dtypes: Mapping[str, np.dtype], threads: int | None) -> list[dict[str, Any]]:
        """For each grid, the values of some columns."""
        grids = self.reader.grids
        shapes = [[len(grid.picks[dim]) for dim in result_dims(grid)] for grid in grids]
        found = [{name: np.empty(shape, dtype) for name, dtype in dtypes.items()} for shape in shapes]

        def fill(task: tuple[int, Piece]) -> None:
            number, piece = task
            grid = grids[number]
            scatter(piece, dict.fromkeys(grid.dims, slice(0, None)), grid, found[number])

        tasks = self.reader.numbered_pieces(self.reading([*dtypes]))
        for _ in ordered_map(fill, tasks, thread_count(threads, self.reader.thread_bytes([*dtypes]))):
            pass
        self._finish_pass()
        return found


def result_dims(grid: Grid) -> tuple[str, ...]:
    return tuple(dim for dim in grid.dims if dim not in grid.whole)


def scatter(piece: Callable[[], Any], block: Block, grid: Grid, arrays: Mapping[str, np.ndarray]) -> None:
    """Fill arrays of the block's shape with the columns of its batches."""
    for batch, origin in piece():
        cells = origin.cells
        sides = ((cells.block[dim], block[dim].start) for dim in result_dims(grid))
        box = tuple(slice(side.start - start, side.stop - start) for side, start in sides)
        rows = origin.kept if cells.order is None else cells.order[origin.offsets(len(batch))]
        for name, array in arrays.items():
            column = batch[name]
            values = plain(column).to_numpy(False) if array.dtype == object else to_float64(column)
            if rows is not None:
                kept, values = values, np.full(view(array, box).size, np.nan, array.dtype)
                values[rows] = kept
            array[box] = values.reshape(shape_of(box))


def _gathered(key: Sequence[str], function: BatchFunction, batch: pa.RecordBatch, origin: Origin) -> Located:
    rows, cells = function(batch), cast(Cells, origin.cells)
    dims = [dim for dim in cells.block if dim in key]
    return rows, Origin(cells=cells.of_keys(dims, rows))
