"""What a worker does with one partition. All of it pickles, and none of it holds a kernel or a pool."""

import functools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from fastscore.columns.origin import Located, Origin
from fastscore.sources.disk.sorting import cut_between_hashes
from fastscore.sources.source import BatchFunction, Partial
from fastscore.system.threads import ordered_map

FAN_IN = 8  # results that one task of a reduction's tree merges


@dataclass(frozen=True)
class Task:
    """Gives what `work` makes of each batch of a partition's columns `reads`."""

    reads: pa.Schema
    gather: BatchFunction | None  # is first applied to whole keys, where the frame is sorted by their hash
    work: Callable[[pa.RecordBatch, Origin], Any]
    threads: int

    def run(self, batches: Iterable[pa.RecordBatch], partition: int) -> Iterator[Any]:
        located = _numbered(batches, f"partition {partition}")
        if self.gather:
            located = ((self.gather(rows), Origin(row=None)) for rows in cut_between_hashes(batches))
        return ordered_map(lambda one: self.work(*one), located, self.threads)


def _numbered(batches: Iterable[pa.RecordBatch], place: str) -> Iterator[Located]:
    row = 0
    for batch in filter(len, batches):
        yield batch, Origin(place, row)
        row += len(batch)


def folded(merge: Callable[[Partial, Partial], Partial], results: Iterable[Partial]) -> list[Partial]:
    """A list of the merged results, which is empty if there are none."""
    remaining = iter(results)
    return [functools.reduce(merge, remaining, first) for first in remaining]
