"""A grid of Dask arrays, on any scheduler: a task for each block, which gets the chunks it needs."""

import itertools
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import dask
import dask.array as da
import numpy as np
import pyarrow as pa
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph

from fastscore.columns.arrays import plain_batch
from fastscore.columns.origin import Located, Origin
from fastscore.columns.schemas import empty_batch
from fastscore.engines.tasks import FAN_IN, folded
from fastscore.sources.grids.cuts import shape_of
from fastscore.sources.grids.fields import Block
from fastscore.sources.grids.grid import Grid
from fastscore.sources.grids.reader import Reading
from fastscore.sources.grids.source import GridSource, result_dims, scatter
from fastscore.sources.grids.stored import Chunk
from fastscore.sources.local import LocalSource
from fastscore.sources.reader import Piece
from fastscore.sources.source import Partial

_BLOCKS_AT_ONCE = 32  # whose rows come back to the caller

Work = Callable[[Piece, Block, Grid], Any]
Key = tuple[Any, ...]


class DaskGridSource(GridSource):
    is_on_dask = True

    def reduce(
        self,
        columns: Sequence[str],
        function: Callable[[pa.RecordBatch, Origin], Partial],
        merge: Callable[[Partial, Partial], Partial],
        *,
        labels: Sequence[str] = (),
        threads: int | None = None,
    ) -> Partial:
        schema = self.select(columns)
        graph = self._graph(self.reading(schema.names, labels), partial(_reduced, function, merge))
        level = graph.keys
        while len(level) > 1:
            groups = (level[at : at + FAN_IN] for at in range(0, len(level), FAN_IN))
            level = [graph.add((partial(_merged, merge), group)) for group in groups]
        results = [result for found in graph.computed(level) for result in found]
        return results[0] if results else function(empty_batch(schema), Origin(position=0))

    def batches(self, columns: Sequence[str], labels: Sequence[str] = ()) -> Iterator[Located]:
        return itertools.chain.from_iterable(self._map(lambda piece: piece(), columns, labels, None))

    def _map(
        self,
        work: Callable[[Piece], Partial],
        columns: Sequence[str],
        labels: Sequence[str],
        threads: int | None,
    ) -> Iterator[Partial]:
        """The steps run on the workers, so that only `columns` come back for the `work`."""
        graph = self._graph(self.reading(columns, labels), _listed)
        if not graph.arrays:
            yield from super()._map(work, columns, labels, threads)
            return
        for at in range(0, len(graph.keys), _BLOCKS_AT_ONCE):
            for batches in graph.computed(graph.keys[at : at + _BLOCKS_AT_ONCE]):
                yield work(partial(iter, batches))

    def join(
        self, other: Any, keys: Sequence[str], value: str, columns: Sequence[str], threads: int | None = None
    ) -> LocalSource:
        raise ValueError("for a Dataset of Dask arrays, so large a truth= must be a grid too")

    def _arrays(self, dtypes: Mapping[str, np.dtype], threads: int | None) -> list[dict[str, Any]]:
        if not all(all(grid.shape) for grid in self.reader.grids):  # Dask has no array without a chunk
            return super()._arrays(dtypes, threads)
        graph = self._graph(self.reading([*dtypes]), partial(_scattered, dict(dtypes)))
        tasks, keys, found = graph.built(), iter(graph.keys), []
        for grid in self.reader.grids:
            cuts = dict(zip(grid.dims, grid.cuts, strict=True))
            chunks = [tuple(np.diff(cuts[dim]).tolist()) for dim in result_dims(grid)]
            blocks = dict(zip(np.ndindex(*map(len, chunks)), keys, strict=False))
            arrays = {}
            for column, dtype in dtypes.items():
                name = f"{column}-{uuid.uuid4().hex}"
                layer = {(name, *at): (partial(_entry, column), key) for at, key in blocks.items()}
                needs = {**tasks.dependencies, name: {graph.name}}
                arrays[column] = da.Array(
                    HighLevelGraph({**tasks.layers, name: layer}, needs), name, chunks, dtype
                )
            found.append(arrays)
        return found

    def _graph(self, reading: Reading, work: Work) -> "_Graph":
        graph, jobs = _Graph(), []
        for grid in self.reader.grids:
            grid = _all_in_dask(grid, reading.schema.names)
            lazy = {name: one.stored for name, one in grid.fields.items() if one.stored.is_lazy}
            arrays = {name: lazy[name].values.data for name in reading.schema.names if name in lazy}
            # Without its lazy arrays the grid is small, and each worker fetches it once.
            bare = grid.with_stored({name: stored.fetching(None) for name, stored in lazy.items()})
            jobs.append((grid, arrays, graph.add(_Job(bare, reading, work))))
            graph.arrays += arrays.values()
        for number, block, position in self.reader.blocks():
            grid, arrays, job = jobs[number]
            chunks = [
                (name, chunk)
                for name in arrays
                for chunk in grid.fields[name].stored.chunks_with(grid.fields[name].wanted(block))
            ]
            needed = [(arrays[name].name, *chunk) for name, chunk in chunks]
            graph.keys.append(graph.add((partial(fastscore, block, position, chunks), job, needed)))
        return graph


class _Graph:
    """One layer of tasks over the chunks of some arrays. `keys` are those of the blocks' tasks."""

    def __init__(self) -> None:
        self.name = f"fastscore-{uuid.uuid4().hex}"
        self.arrays: list[da.Array] = []
        self.keys: list[Key] = []
        self._tasks: dict[Key, Any] = {}

    def add(self, task: Any) -> Key:
        self._tasks[key := (self.name, len(self._tasks))] = task
        return key

    def built(self) -> HighLevelGraph:
        return HighLevelGraph.from_collections(self.name, dict(self._tasks), self.arrays)

    def computed(self, keys: list[Key]) -> list[Any]:
        last = self.add((list, keys))
        return dask.compute(Delayed(last, self.built(), layer=self.name))[0]


def _all_in_dask(grid: Grid, columns: Sequence[str]) -> Grid:
    """A store that Dask did not open, such as the truth's, is read by tasks too."""
    changed = {}
    for name, field in grid.fields.items():
        if name in columns and field.stored.is_lazy and not field.stored.is_dask:
            stored, variable = field.stored.in_worthwhile_chunks(), field.stored.values
            sizes = (tuple(np.diff(edges).tolist()) if stored.is_chunked else "auto" for edges in stored.cuts)
            chunks = dict(zip(variable.dims, sizes, strict=True))
            changed[name] = stored.of(variable.chunk(chunks, name=f"{name}-{uuid.uuid4().hex}"))
    return grid.with_stored(changed)


@dataclass(frozen=True, eq=False)
class _Job:
    grid: Grid
    reading: Reading
    work: Work


def fastscore(
    block: Block, position: int, chunks: Sequence[tuple[str, Chunk]], job: _Job, values: Sequence[np.ndarray]
) -> Any:
    """Do the job on a block. Dask's dashboard shows this function's name."""
    given: dict[str, dict[Chunk, np.ndarray]] = {}
    for (name, chunk), own in zip(chunks, values, strict=True):
        given.setdefault(name, {})[chunk] = own
    fields = job.grid.fields
    grid = job.grid.with_stored({n: fields[n].stored.fetching(own.__getitem__) for n, own in given.items()})
    return job.work(partial(job.reading, grid, block, position), block, grid)


def _reduced(function: Any, merge: Any, piece: Piece, block: Block, grid: Grid) -> list[Any]:
    return folded(merge, itertools.starmap(function, piece()))


def _merged(merge: Any, groups: Sequence[list[Any]]) -> list[Any]:
    return folded(merge, itertools.chain(*groups))


def _listed(piece: Piece, block: Block, grid: Grid) -> list[Located]:
    return [(plain_batch(batch), origin._replace(cells=None)) for batch, origin in piece()]


def _scattered(dtypes: Mapping[str, np.dtype], piece: Piece, block: Block, grid: Grid) -> dict[str, Any]:
    shape = shape_of(tuple(block[dim] for dim in result_dims(grid)))
    arrays = {name: np.empty(shape, dtype) for name, dtype in dtypes.items()}
    scatter(piece, block, grid, arrays)
    return arrays


def _entry(column: str, arrays: Mapping[str, np.ndarray]) -> np.ndarray:
    return arrays[column]
