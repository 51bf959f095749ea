"""Cut rows into batches that are large enough to be cheap and small enough to stay in cache."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa

from fastscore.columns.arrays import size_in_bytes
from fastscore.columns.types import is_list

BATCH_ROWS = 262_144  # each batch holds the GIL for a third of a millisecond
BATCH_BYTES = 8 << 20  # bounds memory where rows are wide, as those of ensembles are

# glibc gives freed memory back to the system once it exceeds twice the largest block ever freed, so each
# batch would fault its arrays in anew: a quarter of all the time. Freeing one untouched block stops that.
np.empty(2 * BATCH_BYTES, np.uint8)


def batch_rows(total_bytes: int, rows: int) -> int:
    """The rows that a batch should hold, for data of this size."""
    return max(1, min(BATCH_ROWS, BATCH_BYTES * rows // max(total_bytes, 1)))


def resized(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """The same rows, with large batches sliced and only runs of small ones copied together."""
    small: list[pa.RecordBatch] = []
    filled = 0.0
    for batch in batches:
        if not batch.num_rows:
            continue
        size = batch_rows(_row_bytes(batch), batch.num_rows)
        is_small = batch.num_rows < size // 8
        if is_small:
            small.append(batch)
            filled += batch.num_rows / size
        if small and (filled >= 0.5 or not is_small):
            yield from _joined(small)
            small, filled = [], 0.0
        if not is_small:
            yield from (batch.slice(start, size) for start in range(0, batch.num_rows, size))
    yield from _joined(small)


def _row_bytes(batch: pa.RecordBatch) -> int:
    # `nbytes` would count a dictionary, or the text behind a view, that every batch shares.
    return sum(size_in_bytes(column) if is_list(column.type) else 8 * len(column) for column in batch.columns)


def _joined(batches: list[pa.RecordBatch]) -> list[pa.RecordBatch]:
    if len(batches) < 2:
        return batches
    try:
        return [pa.concat_batches(batches)]
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return batches  # dictionaries that Arrow cannot unite: they hold nulls, or outgrow their index type
