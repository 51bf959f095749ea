"""Bring the rows that share a key together: in memory, or sorted on disk by a hash of the key."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa

from fastscore.columns.arrays import plain_batch, size_in_bytes, widen
from fastscore.columns.hashing import hash_keys
from fastscore.columns.types import is_narrower
from fastscore.sources.disk import spill
from fastscore.sources.disk.packing import choose_packing
from fastscore.sources.source import BatchFunction
from fastscore.system.threads import ordered_map

MAX_ROWS_PER_KEY = 5_000_000
IN_MEMORY_ROWS = 2_000_000
IN_MEMORY_BYTES = 128 << 20
BATCH_ROWS = 1 << 17


def gather_batches(
    batches: Iterator[pa.RecordBatch],
    key: Sequence[str],
    given: pa.Schema,
    function: BatchFunction,
    threads: int | None,
) -> Iterator[pa.RecordBatch]:
    """What `function` makes of the same rows, in batches that each hold all the rows of their keys."""
    held: list[pa.RecordBatch] = []
    rows = size = 0
    batches = (_in_widths(batch, given) for batch in batches if len(batch))
    for batch in batches:
        held.append(batch)
        rows, size = rows + len(batch), size + sum(map(size_in_bytes, batch.columns))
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
    whole = cut_between_hashes(ordered, packing.count)
    yield from ordered_map(lambda batch: function(packing.unpack(batch)), whole, workers)


def _in_widths(batch: pa.RecordBatch, schema: pa.Schema) -> pa.RecordBatch:
    """Rows of several files meet in one batch, so their floats need one width."""
    pairs = zip(batch.columns, schema.types, strict=True)
    columns = [widen(column, kind) if is_narrower(column.type, kind) else column for column, kind in pairs]
    return pa.RecordBatch.from_arrays(columns, schema.names)


def cut_between_hashes(
    batches: Iterable[pa.RecordBatch], count: Callable[[pa.RecordBatch], int] = len
) -> Iterator[pa.RecordBatch]:
    """Batches that are sorted by their last column, a hash, cut anew where that changes and without it."""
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
