"""What a worker does with one partition. All of it pickles, and none of it holds a kernel or a pool."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa

from fastscore.columns.origin import Origin
from fastscore.sources.piece import Located
from fastscore.sources.source import Partial
from fastscore.system.threads import ordered_map

Step = Callable[[Iterator[Located]], Iterator[Any]]
Regrouping = Callable[[Iterator[pa.RecordBatch]], Iterator[pa.RecordBatch]]


@dataclass(frozen=True)
class Task:
    """Reads `columns` of a partition, and passes its batches through each step in turn."""

    columns: tuple[str, ...]
    steps: tuple[Step, ...] = ()

    def then(self, step: Callable[..., Iterator[Any]], *settings: Any) -> Task:
        return replace(self, steps=(*self.steps, functools.partial(step, *settings)))

    def run(self, batches: Iterable[pa.RecordBatch], partition: int) -> Iterator[Any]:
        items = _located(batches, f"partition {partition}")
        for step in self.steps:
            items = step(items)
        return items


def _located(batches: Iterable[pa.RecordBatch], place: str) -> Iterator[Located]:
    row = 0
    for batch in filter(len, batches):
        yield batch, Origin(place, row)
        row += len(batch)


def selected(columns: Sequence[str], items: Iterator[Located]) -> Iterator[Located]:
    return ((batch.select(columns), origin) for batch, origin in items)


def mapped(
    function: Callable[[pa.RecordBatch, Origin], Any], threads: int, items: Iterator[Located]
) -> Iterator[Located]:
    return ordered_map(lambda located: (function(*located), located[1]), items, threads)


def regrouped(function: Regrouping, items: Iterator[Located]) -> Iterator[Located]:
    return ((batch, Origin(row=None)) for batch in function(batch for batch, _ in items))


def reduced(merge: Callable[[Partial, Partial], Partial], items: Iterator[Located]) -> Iterator[Partial]:
    yield from folded(merge, (result for result, _ in items))


def folded(merge: Callable[[Partial, Partial], Partial], results: Iterable[Partial]) -> list[Partial]:
    """A list of the merged results, which is empty if there are none."""
    remaining = iter(results)
    return [functools.reduce(merge, remaining, first) for first in remaining]
