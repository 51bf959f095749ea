"""From the chunks of a summary's totals to its table, in the order of the keys and a column at a time."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
import pyarrow as pa

from fastscore.columns.keys import sort_order
from fastscore.summaries.layout import Layout
from fastscore.summaries.moments import CENTRE, OFFSET, SPREAD, TOTAL, VARIETY
from fastscore.summaries.totals import CROSSING, Totals


class SortedTotals:
    """The totals stay where they are. Only what is asked of them is put in order."""

    def __init__(self, chunks: Sequence[Totals]) -> None:
        keys = pa.concat_batches([chunk.keys for chunk in chunks])
        order = sort_order(keys) if keys.num_columns else np.zeros(1, np.int64)
        places = np.empty(len(order), np.int32)
        places[order] = np.arange(len(order), dtype=np.int32)
        self.chunks, self.groups = chunks, len(order)
        self.keys = keys.take(order) if keys.num_columns else keys
        self._places = np.split(places, np.cumsum([len(chunk) for chunk in chunks[:-1]], dtype=int))

    def gathered(self, figures: Callable[[Totals], np.ndarray], rows: range | None = None) -> np.ndarray:
        """The `figures` that a chunk gives for each of its groups, for all groups or for some `rows`."""
        result = None
        with np.errstate(all="ignore"):
            for chunk, places in zip(self.chunks, self._places, strict=True):
                values = figures(chunk)
                if rows is not None:
                    inside = (rows.start <= places) & (places < rows.stop)
                    values, places = values[inside], places[inside] - rows.start
                if result is None:
                    result = np.zeros(
                        (self.groups if rows is None else len(rows), *values.shape[1:]), values.dtype
                    )
                if values.any():  # a column of zeros, as most counts of invalid rows are, takes no memory
                    result[places] = values
        assert result is not None
        return result

    def table(self, layout: Layout) -> pa.Table:
        return pa.table([*self.keys.columns, *self._columns(layout)], names=layout.columns)

    def _columns(self, layout: Layout) -> Iterator[pa.Array]:
        yield from (pa.array(self.gathered(partial(count, field))) for field in range(CROSSING))
        is_empty = self.gathered(lambda totals: totals.weights[:, TOTAL] == 0)
        is_single = self.gathered(lambda totals: totals.weights[:, VARIETY] == 0)
        for score in layout.scores:
            if pooled := layout.pooled.get(score):
                means = (self.gathered(partial(_mean, layout.terms.index(term))) for term in pooled.terms)
                yield pa.array(np.where(is_empty, np.nan, pooled.value(*means)), from_pandas=True)
            else:
                yield pa.array(self.gathered(partial(_mean, layout.terms.index(score))), mask=is_empty)
                yield pa.array(self.gathered(partial(_deviation, layout.terms.index(score))), mask=is_single)
        if layout.bins:
            offsets = pa.array(np.concatenate([[0], np.cumsum(~is_empty)]) * layout.bins, pa.int32())
            shares = self.gathered(lambda totals: totals.histogram / totals.weights[:, TOTAL, None])
            shares = shares[~is_empty] if is_empty.any() else shares
            yield pa.ListArray.from_arrays(offsets, shares.ravel(), mask=pa.array(is_empty))


def count(field: int, totals: Totals) -> np.ndarray:
    return totals.counts[:, field]


def _mean(term: int, totals: Totals) -> np.ndarray:
    return totals.moments[:, term, CENTRE] + totals.moments[:, term, OFFSET]


def _deviation(term: int, totals: Totals) -> np.ndarray:
    return totals.moments[:, term, SPREAD] / np.sqrt(totals.weights[:, VARIETY])
