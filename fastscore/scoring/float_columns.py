"""A list in each row from a batch's columns of floats, of which there may be thousands."""

import numpy as np
import pyarrow as pa

from fastscore.columns.precision import precision_of
from fastscore.scoring.feeds import ListFeed, Lists, Placed, Shape, even_rows, strided

_DTYPES = {pa.float32().id: np.float32, pa.float64().id: np.float64}
_WORTH_FINDING = 4096  # rows. Arrow copies a shorter column sooner than Python finds its address.


class FloatColumns(ListFeed):
    """One column for each item, all of one type."""

    def __init__(self, batch: pa.RecordBatch) -> None:
        self._batch, self.shape = batch, (len(batch),)
        self.dtype, self.precision = _DTYPES[batch[0].type.id], precision_of(batch[0])

    @classmethod
    def of(cls, batch: pa.RecordBatch) -> "FloatColumns | None":
        """None unless the columns are all float32 or all float64."""
        kinds = {kind.id for kind in batch.schema.types}
        return cls(batch) if len(kinds) == 1 and kinds <= _DTYPES.keys() else None

    @property
    def length(self) -> int:
        return self._batch.num_columns

    def block(self, shape: Shape, start: int, stop: int) -> Lists:
        rows = self._batch.slice(start, stop - start)
        return strided(rows.to_tensor(null_to_nan=True, row_major=False).to_numpy(), self.dtype)

    def in_place(self, shape: Shape, start: int, stop: int) -> Placed:
        """The items are all the memory between the columns, in which each has its offset."""
        rows, itemsize = stop - start, np.dtype(self.dtype).itemsize
        if rows < _WORTH_FINDING:
            return self.block(shape, start, stop)
        columns = [
            pa.array(column.to_numpy(zero_copy_only=False)) if column.null_count else column  # null is NaN
            for column in self._batch.slice(start, rows).columns
        ]
        addresses = np.array([column.buffers()[1].address + column.offset * itemsize for column in columns])
        places, misaligned = np.divmod(addresses - addresses.min(), itemsize)
        if misaligned.any():
            return self.block(shape, start, stop)
        memory = pa.foreign_buffer(int(addresses.min()), (int(places.max()) + rows) * itemsize, columns)
        return np.frombuffer(memory, self.dtype), *even_rows(rows, 1, self.length), places
