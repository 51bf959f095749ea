"""Change a source batch by batch, lazily, on any engine."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from fastscore.columns.arrays import plain
from fastscore.columns.origin import Origin
from fastscore.columns.schemas import select_fields
from fastscore.sources.local import Derived, LocalSource
from fastscore.sources.piece import Located, Piece
from fastscore.sources.source import Extension, Partial, Source

BatchFunction = Callable[[pa.RecordBatch], pa.RecordBatch]

_KEPT = "_fastscore_kept"


@dataclass(frozen=True)
class Amendment:
    """Adds or replaces the `changed` columns, which `function` makes from `columns`."""

    columns: tuple[str, ...]
    changed: pa.Schema
    function: BatchFunction
    stamp: str = ""  # changes with any other data that `function` holds

    def apply(self, batch: pa.RecordBatch, origin: Origin) -> Located:
        changed = self.function(batch)
        for field, column in zip(self.changed, changed.columns, strict=True):
            place = batch.schema.get_field_index(field.name)
            batch = (
                batch.append_column(field, column) if place < 0 else batch.set_column(place, field, column)
            )
        return batch, origin


@dataclass(frozen=True)
class Selection:
    """Keeps the rows for which `holds` is true."""

    columns: tuple[str, ...]
    holds: Callable[[pa.RecordBatch], pa.BooleanArray]
    stamp = ""
    changed = pa.schema([])

    def apply(self, batch: pa.RecordBatch, origin: Origin) -> Located:
        kept = self.holds(batch)
        if not kept.false_count:
            return batch, origin
        return keep_rows(batch, kept), origin._replace(
            kept=np.flatnonzero(kept.to_numpy(zero_copy_only=False))
        )


def keep_rows(batch: pa.RecordBatch, kept: pa.BooleanArray) -> pa.RecordBatch:
    def filtered(column: pa.Array) -> pa.Array:
        try:
            return column.filter(kept)
        except pa.ArrowNotImplementedError:  # views of text, as polars sends it
            if not pa.types.is_nested(column.type):
                return plain(column).filter(kept).cast(column.type)
            return pa.array(itertools.compress(column.to_pylist(), kept.to_pylist()), column.type)

    return pa.RecordBatch.from_arrays([filtered(column) for column in batch.columns], schema=batch.schema)


def with_step(source: Source, step: Amendment | Selection) -> Source:
    source.select(step.columns)
    return LocalView(source, step) if isinstance(source, LocalSource) else View(source, step)


class View(Source):
    """A source seen through a step, which runs in the same task as the work that follows it."""

    def __init__(self, inner: Any, step: Amendment | Selection) -> None:
        self._inner = inner
        self._step = step
        self._added = pa.schema([field for field in step.changed if field.name not in inner.schema.names])

    @property
    def schema(self) -> pa.Schema:
        changed = {field.name: field for field in self._step.changed}
        return pa.schema([*(changed.get(field.name, field) for field in self._inner.schema), *self._added])

    def select(self, columns: Iterable[str]) -> pa.Schema:
        names = list(columns)
        self._inner.select(self._inputs(names))
        return select_fields(self.schema, names)

    def _inputs(self, columns: Sequence[str]) -> list[str]:
        own = (name for name in columns if name not in self._added.names)
        return list(dict.fromkeys((*own, *self._step.columns)))

    def reduce(
        self,
        columns: Sequence[str],
        function: Callable[[pa.RecordBatch, Origin], Partial],
        merge: Callable[[Partial, Partial], Partial],
        *,
        labels: Sequence[str] = (),
        threads: int | None = None,
    ) -> Partial:
        after = partial(_after, self._step, tuple(dict.fromkeys(columns)), function)
        return self._inner.reduce(self._inputs(columns), after, merge, labels=labels, threads=threads)

    def map(
        self,
        columns: Sequence[str],
        function: Callable[[pa.RecordBatch, Origin], pa.RecordBatch],
        schema: pa.Schema,
    ) -> Source:
        return self._inner.map(
            self._inputs(columns), partial(_after, self._step, tuple(columns), function), schema
        )

    def extend(self, extension: Extension, *, threads: int | None = None) -> Any:
        if isinstance(self._step, Selection):
            return self._extend_fewer_rows(extension, threads)
        # Left to the inner source, so that a frame keeps its index and its own types.
        function = partial(_extend_after, self._step, tuple(self._added.names), extension)
        added = pa.schema([*self._added, *extension.added])
        both = replace(
            extension, columns=tuple(self._inputs(extension.columns)), added=added, function=function
        )
        return self._inner.extend(both, threads=threads)

    def _extend_fewer_rows(self, extension: Extension, threads: int | None) -> Any:
        # The engine drops the rows itself, so that those which remain keep their index.
        flagged = replace(
            extension,
            columns=tuple(self._inputs(extension.columns)),
            added=extension.added.append(pa.field(_KEPT, pa.bool_())),
            function=partial(_extend_kept, self._step, extension),
        )
        return self.only_flagged(self._inner.extend(flagged, threads=threads), _KEPT)

    def only_flagged(self, frame: Any, flag: str) -> Any:
        return self._inner.only_flagged(frame, flag)


class LocalView(Derived, View):
    @property
    def rows(self) -> int | None:
        return None if isinstance(self._step, Selection) else self._inner.rows

    def thread_bytes(self, columns: Sequence[str]) -> int:
        return self._inner.thread_bytes(self._inputs(columns))

    def pieces(self, columns: Sequence[str], labels: Sequence[str] = ()) -> Iterator[Piece]:
        def read(piece: Piece) -> Iterator[Located]:
            for located in piece.read():
                batch, origin = self._step.apply(*located)
                yield batch.select(columns), origin

        tested = [name for name in self._step.columns if name not in columns]
        encoded = (*labels, *tested) if isinstance(self._step, Selection) else labels
        for piece in self._inner.pieces(self._inputs(columns), encoded):
            part = piece.part and replace(piece.part, stamp=piece.part.stamp + self._step.stamp)
            yield Piece(partial(read, piece), part)

    extend = View.extend

    def _extend_fewer_rows(self, extension: Extension, threads: int | None) -> Any:
        root = self._inner
        while isinstance(root, View):
            root = root._inner
        if hasattr(root, "only_flagged"):  # a frame with an index
            return View._extend_fewer_rows(self, extension, threads)
        return LocalSource.extend(self, extension, threads=threads)


def _after(
    step: Amendment | Selection,
    columns: tuple[str, ...],
    function: Callable[[pa.RecordBatch, Origin], Partial],
    batch: pa.RecordBatch,
    origin: Origin,
) -> Partial:
    batch, origin = step.apply(batch, origin)
    return function(batch.select(columns), origin)


def _extend_after(
    step: Amendment, added: tuple[str, ...], extension: Extension, batch: pa.RecordBatch, origin: Origin
) -> pa.RecordBatch:
    batch, origin = step.apply(batch, origin)
    own = batch.select(added)
    arrays = [*own.columns, *extension.function(batch, origin).columns]
    return pa.RecordBatch.from_arrays(arrays, schema=pa.schema([*own.schema, *extension.added]))


def _extend_kept(step: Any, extension: Extension, batch: pa.RecordBatch, origin: Origin) -> pa.RecordBatch:
    """The new columns, null in the rows that the selection drops, and a flag on the others."""
    rows, origin = step.apply(batch, origin)
    kept = np.zeros(len(batch), bool)
    kept[slice(None) if origin.kept is None else origin.kept] = True
    added = extension.function(rows, origin).take(pa.array(kept.cumsum() - 1, mask=~kept))
    return added.append_column(_KEPT, pa.array(kept))
