"""Bring the rows that share a key together, wherever they lie, on any engine.

Engines only move rows by a hash of the key. What a key is, and what becomes of its rows, is the same code
everywhere.
"""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from fastscore.columns.arrays import plain_batch
from fastscore.columns.hashing import hash_keys
from fastscore.columns.origin import Origin
from fastscore.columns.schemas import unused_name
from fastscore.columns.types import plain_schema
from fastscore.sources.arrow import Stream
from fastscore.sources.local import Derived, LocalSource, OpenStream
from fastscore.sources.piece import Piece
from fastscore.sources.source import Source
from fastscore.system.threads import ordered_map
from fastscore.tables import spill
from fastscore.tables.packing import choose_packing
from fastscore.tables.steps import BatchFunction

MAX_ROWS_PER_KEY = 5_000_000
IN_MEMORY_ROWS = 2_000_000
IN_MEMORY_BYTES = 128 << 20
BATCH_ROWS = 1 << 17


def regroup(
    source: Source,
    key: Sequence[str],
    columns: Sequence[str],
    function: BatchFunction,
    schema: pa.Schema,
    threads: int | None = None,
    *,
    takes_encoded: bool = False,
) -> Source:
    """What `function` makes of batches of `columns` that each hold all the rows of their keys.

    Those rows come in any order and in plain encodings, unless `takes_encoded` allows what
    `packing` unpacks. `function` returns batches of `schema`.
    """
    given = plain_schema(source.select(columns))
    if isinstance(source, LocalSource):
        apply = function if takes_encoded else lambda batch: function(plain_batch(batch))
        return Regrouped(source, schema, partial(_regroup_locally, source, tuple(key), given, apply, threads))
    hashed_schema = given.append(pa.field(unused_name("hash", given.names), pa.int64()))
    hashed: Any = source.map(given.names, partial(_with_hash, tuple(key)), hashed_schema)
    return hashed.exchange(partial(_whole_keys, function), schema)


class Regrouped(Stream, Derived):
    """Rows that are none of `inner`'s, so have no number in it."""

    def __init__(self, inner: LocalSource, schema: pa.Schema, open_stream: OpenStream) -> None:
        super().__init__(schema, open_stream)
        self._inner = inner

    def pieces(self, columns: Sequence[str], labels: Sequence[str] = ()) -> Iterator[Piece]:
        for piece in super().pieces(columns, labels):
            unnumbered = [(batch, origin._replace(row=None)) for batch, origin in piece.read()]
            yield Piece(partial(iter, unnumbered))


def _with_hash(key: Sequence[str], batch: pa.RecordBatch, origin: Origin) -> pa.RecordBatch:
    """The batch in plain encodings, followed by the hash of each row's key."""
    hashes = hash_keys([batch[name] for name in key])
    return plain_batch(batch).append_column(unused_name("hash", batch.schema.names), pa.array(hashes))


def _whole_keys(function: BatchFunction, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Apply `function` to batches that are sorted by their last column, cut anew where that changes."""
    return map(function, _cut_between_hashes(batches))


def _cut_between_hashes(
    batches: Iterable[pa.RecordBatch], count: Callable[[pa.RecordBatch], int] = len
) -> Iterator[pa.RecordBatch]:
    pending: list[pa.RecordBatch] = []  # rows of the last hash seen, which the next batch may continue
    waiting = 0
    for batch in filter(len, batches):
        hashes = batch.columns[-1].to_numpy()
        continued = np.searchsorted(hashes, pending[0].columns[-1][0].as_py(), "right") if pending else 0
        last_start = np.searchsorted(hashes, hashes[-1])
        if waiting + count(batch[:continued]) > MAX_ROWS_PER_KEY:
            raise ValueError(
                f"more than {MAX_ROWS_PER_KEY:,} rows share one key; is a column missing from key=?"
            )
        if last_start or (pending and not continued):
            yield _without_hash([*pending, batch[:last_start]])
            pending, waiting = [], 0
        pending.append(batch[last_start:])
        waiting += count(pending[-1])
    if pending:
        yield _without_hash(pending)


def _without_hash(batches: list[pa.RecordBatch]) -> pa.RecordBatch:
    return pa.concat_batches([batch.select(range(batch.num_columns - 1)) for batch in batches])


def _regroup_locally(
    source: LocalSource, key: Sequence[str], given: pa.Schema, function: BatchFunction, threads: int | None
) -> Iterator[pa.RecordBatch]:
    batches = (batch for piece in source.pieces(given.names, key) for batch, _ in piece.read() if len(batch))
    held: list[pa.RecordBatch] = []
    rows = size = 0
    for batch in batches:
        held.append(batch)
        rows, size = rows + len(batch), size + batch.nbytes
        if rows > IN_MEMORY_ROWS or size > IN_MEMORY_BYTES:
            break
    else:
        if held:
            yield function(pa.concat_batches([plain_batch(batch) for batch in held]))
        return

    packing = choose_packing(key, given, max(held, key=len))
    schema = packing.schema.append(pa.field("", pa.int32()))

    def pack(batch: pa.RecordBatch) -> pa.RecordBatch:
        batch = packing.pack(batch)
        hashes = hash_keys([batch[name] for name in key]).astype(np.int32)  # half sorts faster
        return batch.append_column("", pa.array(hashes))

    workers = spill.worker_count(threads)
    unpacked = itertools.chain((held.pop() for _ in range(len(held))), batches)
    packed = ordered_map(pack, unpacked, 1 if packing.needs_order else workers)
    sql = f"FROM long ORDER BY c{len(given)}"
    ordered = spill.query(sql, {"long": (schema, packed)}, schema, threads, BATCH_ROWS // packing.rows_each)
    whole = _cut_between_hashes(ordered, packing.count)
    yield from ordered_map(lambda batch: function(packing.unpack(batch)), whole, workers)
