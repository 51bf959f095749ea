"""A variable's values where they lie, and three ways to fetch some: directly, from a cache, from Dask."""

from __future__ import annotations

import functools
import itertools
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from fastscore.sources.grids.cuts import (
    Edges,
    Indexes,
    as_array,
    as_indexer,
    boxes,
    edges_among,
    grown,
    largest,
    uncut,
    view,
)

CACHE_BYTES = 32 << 20
_READ_AT_ONCE = 4 << 20  # bytes; decoding and unpacking take three times as much
_LEAST_CACHED = 1 << 20  # bytes; each call of the store costs as much as decoding some hundred kB

Chunk = tuple[int, ...]  # its number along each axis
Fetch = Callable[[Chunk], np.ndarray]


@dataclass(frozen=True, eq=False)
class Stored:
    """`values` are a NumPy array, a variable that is not yet read, or a range for an axis without labels."""

    values: Any
    dtype: np.dtype
    cuts: tuple[Edges, ...]  # into chunks
    is_chunked: bool = False
    fetch: Fetch | None = None  # gives whole chunks, in place of `values`

    @classmethod
    def of(cls, variable: xr.Variable) -> Stored:
        whole = tuple(map(uncut, variable.shape))
        if variable.chunks is not None:
            cuts = tuple(np.cumsum([0, *sizes]) for sizes in variable.chunks)
            return cls(variable, variable.dtype, cuts, True)
        if variable._in_memory:
            values = variable.values
            return cls(values, values.dtype, whole)
        sizes = variable.encoding.get("preferred_chunks") or {}
        if not sizes.keys() >= set(variable.dims):  # they keep their old names when a dimension is renamed
            if len(sizes) != variable.ndim:
                return cls(variable, variable.dtype, whole)
            sizes = dict(zip(variable.dims, sizes.values(), strict=True))
        cuts = tuple(np.append(np.arange(0, n, sizes[dim]), n) for dim, n in variable.sizes.items())
        return cls(variable, variable.dtype, cuts, True)

    @property
    def is_lazy(self) -> bool:
        return isinstance(self.values, xr.Variable)

    @property
    def is_dask(self) -> bool:
        return self.is_lazy and self.values.chunks is not None

    @property
    def chunk_bytes(self) -> int:
        return largest(self.cuts) * self.dtype.itemsize if self.is_chunked else 0

    def in_worthwhile_chunks(self) -> Stored:
        cuts = tuple(grown(self.cuts, _LEAST_CACHED // self.dtype.itemsize))
        return Stored(self.values, self.dtype, cuts, self.is_chunked)

    def cached(self) -> Stored:
        """With the latest chunks kept, for the other blocks that need them. Threads share them."""
        stored = self.in_worthwhile_chunks()

        @functools.lru_cache(max(2, CACHE_BYTES // max(stored.chunk_bytes, 1)))
        def entry(chunk: Chunk) -> tuple[threading.Lock, Callable[[], np.ndarray]]:
            box = tuple(slice(*edges[n : n + 2]) for edges, n in zip(stored.cuts, chunk, strict=True))
            return threading.Lock(), functools.cache(lambda: stored.values[box].values)

        def fetch(chunk: Chunk) -> np.ndarray:
            with lock:
                own_lock, read = entry(chunk)
            with own_lock:
                return read()

        lock = threading.Lock()
        return stored.fetching(fetch)

    def fetching(self, fetch: Fetch | None) -> Stored:
        return Stored(None, self.dtype, self.cuts, self.is_chunked, fetch)

    def chunks_with(self, wanted: Sequence[Indexes]) -> Iterator[Chunk]:
        """Those that `take` will fetch."""
        firsts = (
            [indexes[place] for place in edges_among(indexes, edges)[:-1]]
            for indexes, edges in zip(wanted, self.cuts, strict=True)
        )
        return itertools.product(*map(_chunk_numbers, self.cuts, firsts))

    def take(self, wanted: Sequence[Indexes]) -> np.ndarray:
        """The values at all combinations of the `wanted` positions. It is a view where it can be."""
        if isinstance(self.values, range):
            return as_array(wanted[0])
        if isinstance(self.values, np.ndarray):
            return _picked(self.values, [*map(as_indexer, wanted)])
        cuts = [*map(edges_among, wanted, self.cuts)]
        if self.fetch is None:
            cuts = grown(cuts, _READ_AT_ONCE // self.dtype.itemsize)
        if all(len(edges) == 2 for edges in cuts):
            return self._read(wanted)
        values = np.empty([*map(len, wanted)], self.dtype)
        for box in boxes(cuts):
            values[box] = self._read([indexes[side] for indexes, side in zip(wanted, box, strict=True)])
        return values

    def _read(self, wanted: Sequence[Indexes]) -> np.ndarray:
        if self.fetch is None:
            return self.values[tuple(map(as_indexer, wanted))].values
        (chunk,) = self.chunks_with(wanted)
        origins = (int(edges[number]) for edges, number in zip(self.cuts, chunk, strict=True))
        return _picked(np.asarray(self.fetch(chunk)), [*map(as_indexer, wanted, origins)])


def _chunk_numbers(edges: Edges, positions: Sequence[int]) -> list[int]:
    return (np.searchsorted(edges, positions, side="right") - 1).tolist()


def _picked(values: np.ndarray, indexers: Sequence[Any]) -> np.ndarray:
    values = view(values, (one if isinstance(one, slice) else slice(None) for one in indexers))
    for axis, indexes in enumerate(indexers):
        if not isinstance(indexes, slice):
            values = values[(slice(None),) * axis + (indexes,)]
    return values
