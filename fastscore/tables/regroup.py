"""Bring the rows that share a key together, wherever they lie, on any engine.

Engines only move rows by a hash of the key. What a key is, and what becomes of its rows, is the same code
everywhere.
"""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from fastscore.compilation import ordered_map, thread_count
from fastscore.scoring.keys import hash_keys
from fastscore.scoring.plan import Origin
from fastscore.sources.arrow import Stream
from fastscore.sources.local import LocalSource, OpenStream
from fastscore.sources.piece import Piece
from fastscore.sources.source import Source
from fastscore.tables import spill
from fastscore.tables.steps import BatchFunction
from fastscore.tables.values import plain_batch, plain_schema

MAX_ROWS_PER_KEY = 5_000_000
IN_MEMORY_ROWS = 2_000_000
IN_MEMORY_BYTES = 128 << 20


def regroup(
    source: Source,
    key: Sequence[str],
    columns: Sequence[str],
    function: BatchFunction,
    schema: pa.Schema,
    threads: int | None = None,
) -> Source:
    """What `function` makes of batches of `columns` that each hold all the rows of their keys.

    Those rows come in any order, and in plain encodings. `function` returns batches of `schema`.
    """
    given = plain_schema(source.select(columns))
    if isinstance(source, LocalSource):
        return Regrouped(source, schema, partial(_regroup_locally, source, key, given, function, threads))
    hashed: Any = source.map(given.names, partial(with_hash, tuple(key)), hashed_schema(given))
    return hashed.exchange(partial(whole_keys, function), schema)


class Regrouped(Stream):
    """Rows that are none of `inner`'s, yet come back as its kind of table."""

    def __init__(self, inner: LocalSource, schema: pa.Schema, open_stream: OpenStream) -> None:
        super().__init__(schema, open_stream)
        self._inner = inner

    def pieces(self, columns: Sequence[str], labels: Sequence[str] = ()) -> Iterator[Piece]:
        for piece in super().pieces(columns, labels):
            unnumbered = [(batch, origin._replace(row=None)) for batch, origin in piece.read()]
            yield Piece(partial(iter, unnumbered))

    def restore(self, schema: pa.Schema, open_stream: OpenStream) -> Any:
        return self._inner.restore(schema, open_stream)


def hashed_schema(schema: pa.Schema) -> pa.Schema:
    return schema.append(pa.field(unused_name("hash", schema.names), pa.int64()))


def unused_name(stem: str, names: Sequence[str]) -> str:
    """A name that none of `names` even starts with, in any letter case."""
    while any(name.casefold().startswith(stem) for name in names):
        stem += "_"
    return stem


def with_hash(key: Sequence[str], batch: pa.RecordBatch, origin: Origin | None = None) -> pa.RecordBatch:
    """The batch in plain encodings, followed by the hash of each row's key."""
    hashes = hash_keys([batch[name] for name in key])
    return plain_batch(batch).append_column(unused_name("hash", batch.schema.names), pa.array(hashes))


def whole_keys(function: BatchFunction, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Apply `function` to batches that are sorted by their last column, cut anew where that changes."""
    return map(function, _cut_between_hashes(batches))


def _cut_between_hashes(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    pending: list[pa.RecordBatch] = []  # rows of the last hash seen, which the next batch may continue
    for batch in filter(len, batches):
        hashes = batch.columns[-1].to_numpy()
        continued = np.searchsorted(hashes, pending[0].columns[-1][0].as_py(), "right") if pending else 0
        last_start = np.searchsorted(hashes, hashes[-1])
        if sum(map(len, pending)) + continued > MAX_ROWS_PER_KEY:
            raise too_many_rows()
        if last_start or (pending and not continued):
            yield _without_hash([*pending, batch[:last_start]])
            pending = []
        pending.append(batch[last_start:])
    if pending:
        yield _without_hash(pending)


def too_many_rows() -> ValueError:
    return ValueError(f"more than {MAX_ROWS_PER_KEY:,} rows share one key; is a column missing from key=?")


def _without_hash(batches: list[pa.RecordBatch]) -> pa.RecordBatch:
    return pa.concat_batches([batch.select(range(batch.num_columns - 1)) for batch in batches])


def _regroup_locally(
    source: LocalSource, key: Sequence[str], given: pa.Schema, function: BatchFunction, threads: int | None
) -> Iterator[pa.RecordBatch]:
    batches = _read(source, given.names, key)
    held: list[pa.RecordBatch] = []
    rows = size = 0
    for batch in batches:
        held.append(plain_batch(batch))
        rows, size = rows + len(batch), size + held[-1].nbytes
        if rows > IN_MEMORY_ROWS or size > IN_MEMORY_BYTES:
            break
    else:
        if rows:
            yield function(pa.concat_batches(held))
        return
    drained = (held.pop() for _ in range(len(held)))
    hashed = map(partial(with_hash, key), itertools.chain(drained, batches))
    schema = hashed_schema(given)
    ordered = spill.query(f"FROM long ORDER BY c{len(given)}", {"long": (schema, hashed)}, schema, threads)
    yield from ordered_map(function, _cut_between_hashes(ordered), thread_count(threads))


def _read(source: LocalSource, columns: Sequence[str], key: Sequence[str]) -> Iterator[pa.RecordBatch]:
    return (batch for piece in source.pieces(columns, key) for batch, _ in piece.read())
